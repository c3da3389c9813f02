import random
from datetime import UTC, datetime, timedelta

import pytest

from pumpflow.readers.points import find_points

START = datetime(2026, 12, 20, tzinfo=UTC)
ALL, EARLY, LATE = range(20), range(10), range(10, 20)


def series(form, days=ALL, minutes=0, dated=True):
    """Files whose paths are `form` with the day's date as {d}, its time as {t} and its number as {n}."""
    times = {n: START + timedelta(days=n, minutes=minutes) for n in days}
    return [
        (form.format(d=f"{t:%Y-%m-%d}", t=t, n=n, rpm=1470 + n % 3 * 10), t if dated else None)
        for n, t in times.items()
    ]


def points_of(*groups, patterns=None):
    """The one point that each group's files get, whatever the order in which they are given."""
    files = [(file, i) for i, group in enumerate(groups) for file in group]
    random.Random(0).shuffle(files)
    found = find_points([file for file, _ in files], patterns or {})
    by_group = [
        {point for point, (_, i) in zip(found, files, strict=True) if i == g} for g in range(len(groups))
    ]
    assert all(len(points) == 1 for points in by_group), by_group
    return [points.pop() for points in by_group]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("@/{d}.wav", ["motor-DE", "motor-NDE", "pump-DE"]),
        ("{d}_@.wav", ["MIH", "MIV", "MOH"]),
        ("{d}_@.wav", ["P3", "P4"]),
        ("@_{d}.wav", ["bearing1", "bearing2"]),
        ("@/{n:03}.wav", ["DE", "NDE"]),
        ("@/{n}.wav", ["ch1", "ch2", "ch3"]),
        ("@/run{n}_{rpm}rpm.csv", ["point 1", "point 2"]),
        ("{t:%Y/%m/%d}/@.tdms", ["DE", "NDE"]),
        ("{t:%d %b %Y}/@_{n}.csv", ["acc1", "acc2"]),
        ("@/{t:%Y%m%d_%H%M%S}.wav", ["1", "2"]),
    ],
)
def test_remainders_side_by_side_are_points(form, names, dated):
    groups = [series(form.replace("@", name), minutes=3 * i, dated=dated) for i, name in enumerate(names)]
    assert points_of(*groups) == names


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    "forms",
    [
        ["{t:%Y}/{t:%m}/{t:%d}/a.wav"],
        ["{t:%Y}/{t:%B}/x{n}.wav"],
        ["load{n}.wav"],
        ["run{n:02}.csv"],
        ["pump_{n}.csv"],
        ["{d}_{rpm}rpm.wav"],
        ["{d}/load0.wav", "{d}/load1.wav"],
        ["{d}/pump_0800.wav", "{d}/pump_1600.wav"],
        ["motor-DE/{d}.wav", "Motor_de/{d}.CSV", "motorDE {d}.tdms"],
        ["ch1/{d}.wav", "CH_01/{d}.wav"],
        ["healthy/{n}.wav", "faulty/{n}.wav"],
        ["{d}.wav", "{d} - Copy (2).wav"],
    ],
)
def test_times_speeds_counters_and_spelling_make_no_point(forms, dated):
    assert set(points_of(*(series(form, dated=dated) for form in forms))) == {""}


@pytest.mark.parametrize(
    "groups",
    [
        [series("first.csv", [0]), series("second.csv", [1])],
        [series("first.csv", [0], dated=False), series("second.csv", [1], dated=False)],
        [series("archive/{d}.wav", EARLY), series("current/{d}.wav", LATE)],
        [series("pump_{d}.wav", EARLY), series("P101_{d}.wav", LATE)],
        [series("pump_{d}.wav", EARLY), series("P101_{d}.wav", [10])],
        [series("pump_{d}.wav", range(11)), series("P101_{d}.wav", LATE)],
        [series("a{n}.wav", EARLY, dated=False), series("b{n}.wav", LATE, dated=False)],
        [series("{d}.wav"), series("{d} bump test.wav", [5])],
        [series("{n}.wav", dated=False), series("bump.wav", [5], dated=False)],
        [[]],
    ],
)
def test_one_name_after_another_and_strays_make_no_point(groups):
    files = [file for group in groups for file in group]
    assert find_points(files, {}) == [""] * len(files)


@pytest.mark.parametrize("days", [LATE, [19], [18], [4, 5]])
@pytest.mark.parametrize(
    ("old", "new"), [(["DE"], "casing"), (["DE", "NDE"], "casing"), (["ch1"], "ch2"), (["P1", "P2"], "P3")]
)
def test_a_point_that_is_late_or_seldom_measured_is_its_own(old, new, days):
    groups = [series(f"{name}/{{d}}.wav") for name in old]
    assert points_of(*groups, series(f"{new}/{{d}}.wav", days, minutes=5)) == [*old, new]


def test_a_point_that_was_measured_once_is_kept_if_it_is_named_like_the_others():
    assert points_of(series("ch1_{d}.wav"), series("ch2_{d}.wav"), series("ch3_{d}.wav", [2]))[2] == "ch3"


def test_a_stray_joins_the_point_that_it_is_named_after():
    groups = series("DE/{d}.wav"), series("NDE/{d}.wav"), series("NDE/{d} bump test.wav", [3])
    assert points_of(*groups) == ["DE", "NDE", "NDE"]


def test_points_keep_their_history_when_their_folder_is_renamed():
    groups = [
        series(f"{site}/{point}/{{d}}.wav", days)
        for site, days in (("north", EARLY), ("south", LATE))
        for point in ("DE", "NDE")
    ]
    assert points_of(*groups) == ["south/DE", "south/NDE"] * 2


def test_a_new_point_does_not_inherit_from_one_that_ended():
    groups = series("motor-DE/{d}.wav", EARLY), series("motor-NDE/{d}.wav"), series("pump-DE/{d}.wav", LATE)
    assert points_of(*groups) == ["motor-DE", "motor-NDE", "pump-DE"]


def test_folders_are_points_though_no_name_in_them_recurs():
    groups = [[(f"{point}/{name}.csv", None) for name in ("first", "second")] for point in ("DE", "NDE")]
    assert points_of(*groups) == ["DE", "NDE"]


def test_patterns_outrank_the_rule():
    groups = series("a/{d}.wav"), series("b/{d}.wav"), series("{d}_X.wav", [3]), series("c/{d}.wav")
    patterns = {"drive": ["A/*", "b"], "fan": ["*_x.wav", "a/*"]}
    assert points_of(*groups, patterns=patterns) == ["drive", "drive", "fan", ""]


@pytest.mark.parametrize(("name", "points"), [("001.wav", ["DE", "NDE"]), ("data.wav", ["", ""])])
def test_the_first_round_in_sibling_folders(name, points):
    assert find_points([(f"DE/{name}", None), (f"NDE/{name}", None)], {}) == points
