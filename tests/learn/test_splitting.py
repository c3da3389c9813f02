from dataclasses import replace

import numpy as np
import pytest

from pumpflow.learn.splitting import BLOCKS, NOTHING, RECORDINGS, UNITS, hold_out, make_folds, thin
from tests.learn.fleets import snapshots


@pytest.mark.parametrize(("units", "files", "level"), [(4, 2, UNITS), (1, 7, RECORDINGS)])
def test_groups_stay_whole_and_every_fold_trains_on_every_class(units, files, level):
    readings = snapshots(units=units, files=files, rows=4)
    folds, group = make_folds(readings), readings.unit + readings.file * (level == RECORDINGS)
    assert set(folds.level) == {level}
    for train, test in folds:
        assert not set(group[train]) & set(group[test])
        assert set(readings.label[train]) == set(readings.label[test]) == set(readings.label)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(group)))


def test_each_class_is_split_as_coarsely_as_it_allows():
    readings = snapshots(units=2, rows=10).take(np.r_[:10, 20:41])
    folds = make_folds(readings)
    assert folds.level.tolist() == [UNITS, BLOCKS, NOTHING]  # hot, normal, shaking
    assert folds.fold[:10].tolist() == [0] * 5 + [1] * 5
    assert all(30 in train for train, _ in folds)


def test_a_unit_with_two_labels_is_held_out_whole():
    readings = snapshots(("normal", "hot"), units=6, rows=3)
    readings = replace(readings, unit=np.array([name[-1] for name in readings.unit], object))
    for train, test in make_folds(readings):
        assert not set(readings.unit[train]) & set(readings.unit[test])


def test_folds_do_not_depend_on_the_order_of_rows():
    readings = snapshots(units=2, files=3, rows=4).take(np.r_[:4, 24:36, 48:72])
    order = np.random.default_rng(0).permutation(len(readings.row))
    np.testing.assert_array_equal(make_folds(readings.take(order)).fold, make_folds(readings).fold[order])


def test_hold_out_takes_half_of_the_candidates_by_whole_recordings():
    readings = snapshots(units=1, files=4, rows=5)
    candidates = readings.label != "hot"
    held = hold_out(readings, candidates)
    assert sorted(readings.label[held]) == ["normal"] * 10 + ["shaking"] * 10
    assert not set((readings.unit + readings.file)[held]) & set((readings.unit + readings.file)[~held])


def test_hold_out_takes_the_end_of_a_lone_recording():
    readings = snapshots(units=1, rows=7)
    assert np.flatnonzero(hold_out(readings, readings.label == "hot")).tolist() == [11, 12, 13]
    assert not hold_out(readings, readings.label == "none").any()


def test_thinning_spares_rare_classes_and_reaches_every_unit():
    readings = snapshots(("normal", "hot"), units=10, rows=100).take(np.arange(1010))
    kept = thin(readings, 100)
    assert ((kept.label == "hot").sum(), len(kept.label), len(set(kept.unit))) == (10, 100, 11)
    assert (np.diff(kept.reading) > 0).all()
