"""Choosing the readings that a model learns from, and fetching their features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pumpflow.digest import digest
from pumpflow.errors import PumpflowError
from pumpflow.health.sisters import Loudness, Sisters
from pumpflow.learn.dataset import Dataset
from pumpflow.pipeline.classifier import snapshot_dataset, stored_features, window_dataset, windows_of
from pumpflow.pipeline.diagnose.baselines import alone, current_baselines
from pumpflow.pipeline.entered import Entered, read_entered
from pumpflow.pipeline.readings import load_readings
from pumpflow.pipeline.retrain.orders import orders_of
from pumpflow.pipeline.specs import current_spec
from pumpflow.pipeline.survey import Survey
from pumpflow.readers.tabular.columns import listed
from pumpflow.settings.base import NORMAL
from pumpflow.settings.learning import Recipe
from pumpflow.settings.spec import Spec
from pumpflow.signal.features.extraction import feature_names, made_with
from pumpflow.signal.features.groups import tags_of
from pumpflow.store import tables
from pumpflow.store.files import read_document, write_document
from pumpflow.store.fleet import UnitFiles
from pumpflow.store.models import TrainingSet
from pumpflow.store.training import TRAINED_ON

_COLUMNS = [
    "point",
    "file",
    "recording",
    "row",
    "identity",
    "label",
    "vouched",
    "entered",
    "sound",
    "in_baseline",
    "departed",
    "stopped",
]


@dataclass(frozen=True)
class Chosen:
    readings: pd.DataFrame
    """A row a reading, by unit and time, with the columns of `TRAINED_ON`."""
    from_baselines: bool
    problems: list[str]
    left_out: dict[str, str]
    """The units that have nothing to learn from, each with its reason."""


def describe_training_set(survey: Survey) -> tuple[TrainingSet, pd.DataFrame]:
    """What a model would learn from now, and its readings. It waits for no unit."""
    fleet, spec = survey.store.fleet, current_spec(survey.store)
    if survey.error or spec is None:
        raise survey.error or PumpflowError(f"the fleet {fleet.name} has no ingested recording yet")
    inputs = survey.inputs  # before the reading, so that what arrives meanwhile counts as a change
    chosen = choose(survey, spec)
    in_orders = orders_of(survey, spec, chosen.readings)
    groups = tags_of(feature_names(spec)) + in_orders.tags
    described = TrainingSet(
        fingerprint=fingerprint(chosen.readings, spec, fleet.recipe, chosen.from_baselines, groups),
        spec=spec,
        recipe=fleet.recipe,
        from_baselines=chosen.from_baselines,
        readings=chosen.readings.label.value_counts().sort_index().to_dict(),
        units=chosen.readings.unit.nunique(),
        left_out=dict(sorted(chosen.left_out.items())),
        problems=tuple(chosen.problems),
        labels=survey.entered,
        inputs=inputs,
        meanings=in_orders.meanings,
    )
    return described, chosen.readings


def fingerprint(
    readings: pd.DataFrame, spec: Spec, recipe: Recipe, from_baselines: bool, groups: Sequence[str]
) -> str:
    """A new release alone does not change it, so an upgrade swaps no model behind the user's back."""
    rows = pd.util.hash_pandas_object(readings[["unit", "identity", "label"]], index=False).to_numpy()
    return digest(
        np.sort(rows).data, spec.key, recipe.model_dump_json(exclude_defaults=True), from_baselines, groups
    )


def is_unchanged(survey: Survey) -> bool:
    """Whether the training set is still the stored one. If so, that is noted, so that the next look is quick."""
    store = survey.store
    before = read_document(store.training_set, TrainingSet)
    try:
        now, _ = describe_training_set(survey)
    except PumpflowError:
        return False  # the job will meet it too, and report it
    if not before or (now.fingerprint, now.problems) != (before.fingerprint, before.problems):
        return False
    with store.lock("training"):
        if read_document(store.training_set, TrainingSet) == before:
            write_document(store.training_set, now)
    return True


def choose(survey: Survey, spec: Spec) -> Chosen:
    """The labelled readings. Where none is labelled `normal`, the units' baselines stand in for those."""
    entered = read_entered(survey)
    problems = [problem for problem in entered.problems if problem.startswith("labels")]
    left_out = {name: "it is not ingested yet" for name in survey.units if name not in survey.ingested}
    frames, loudness = [], list[Loudness]()
    for name, unit in survey.ingested.items():
        with alone(unit, left_out):
            table, note = current_baselines(survey, entered, unit, columns=_COLUMNS)
            problems += note.problems
            loudness += note.loudness
            frames.append(
                _candidates(table.to_pandas(), entered, unit, spec, problems, left_out).assign(unit=name)
            )
    columns = TRAINED_ON.names
    if not frames:
        return Chosen(pd.DataFrame(columns=columns), True, problems, left_out)

    index = pd.concat(frames, ignore_index=True)
    # The readings of a false alarm are the oddest healthy ones, so they join the baselines and do not replace them.
    from_baselines = not ((index.label == NORMAL) & ~index.entered).any()
    if from_baselines:
        for loud in filter(Sisters(loudness).outdone_by, loudness):
            index["stands_in"] &= (index.unit != loud.unit) | (index.point != loud.point)
        index.loc[index.stands_in, "label"] = NORMAL
    index = _once(index[index.label != ""], problems)
    if from_baselines and len(index) < 2 and (index.label == NORMAL).all():
        index = index[:0]  # one reading cannot show how healthy readings vary
    return Chosen(index[columns].reset_index(drop=True), from_baselines, problems, left_out)


def _candidates(
    index: pd.DataFrame,
    entered: Entered,
    unit: UnitFiles,
    spec: Spec,
    problems: list[str],
    left_out: dict[str, str],
) -> pd.DataFrame:
    """A unit's usable readings that have a label that can be learnt, or can stand in for `normal`."""
    faulty = (index.label != "") & (index.label != NORMAL)
    # A baseline that holds a labelled fault is no picture of health, and nor is what follows the fault.
    index["stands_in"] = index.in_baseline & ~index.departed & ~faulty.groupby(index.point).cummax()
    usable, why = index.sound & ~index.stopped, "it has no usable recording"
    if spec.traits.has_waveforms:
        rows = tables.distinct(unit.features(spec), "recording", "made_with", "problem", "caveat", "channel")
        usable &= index.recording.isin(
            {sha256 for sha256, groups, *flaws in rows if groups == made_with(spec) and not any(flaws)}
        )
        why = next((caveat or problem for _, _, problem, caveat, _ in rows if caveat or problem), why)
    if not usable.any():
        left_out[unit.name] = why
        problems += [f"the labels of {unit.name} are not used: {why}"] * bool((index.label != "").any())

    unvouched = (index.label == NORMAL) & index.departed & ~index.vouched
    if unvouched.any():
        problems.append(
            f"{unit.name} is labelled normal with no end, but {unvouched.sum():,} of its readings depart from its "
            f"baseline, from {index.file[unvouched].iloc[0]} on. They are not learnt as healthy"
        )
    # A fault that is labelled on a whole unit shows at the points that departed, not at the others.
    shows = (faulty & index.departed).groupby(index.point).transform("any")
    names_files = any(line.recording for line in entered.labels.get(unit.name, ()))
    elsewhere = faulty & ~shows & shows.any() & ~index.entered & (not names_files)
    return index[usable & ~unvouched & ~elsewhere & ((index.label != "") | index.stands_in)]


def _once(index: pd.DataFrame, problems: list[str]) -> pd.DataFrame:
    """A reading that two units hold counts once, and not at all if its labels there differ."""
    copies = index[index.identity.duplicated(keep=False)]
    torn = copies[copies.groupby("identity").label.transform("nunique") > 1]
    if len(torn):
        places = listed(list((torn.unit + "/" + torn.file).unique()))
        problems.append(
            f"{torn.identity.nunique()} readings have copies under other labels, and are not used: {places}"
        )
    return index.drop(torn.index.union(copies.index[copies.identity.duplicated()]))


def fetch(survey: Survey, spec: Spec, chosen: pd.DataFrame) -> Iterator[Dataset]:
    """The features of the chosen readings, numbered as in `chosen`, a unit at a time."""
    fleet, in_orders = survey.store.fleet, orders_of(survey, spec, chosen).names
    for name, wanted in chosen.groupby("unit", sort=False):
        unit = survey.stored[str(name)]
        readings = load_readings(unit, fleet, Entered()).readings
        place = pd.Index(wanted.identity).get_indexer(readings.identity)
        if spec.traits.has_waveforms:
            parts = []
            for windows, reading in windows_of(readings, place >= 0, stored_features(unit, spec)):
                keep = windows.usable & (windows.caveat == "") & (windows.channel == "")
                parts.append(
                    window_dataset(readings, windows.take(keep), reading[keep], spec, unit.name, in_orders)
                )
        else:
            parts = [snapshot_dataset(readings, place >= 0, spec, survey.specs[0].layout, unit.name)]
        if parts:
            rows = Dataset.join(parts)
            rows = rows.take(np.argsort(place[rows.reading], kind="stable"))
            own = place[rows.reading]
            yield replace(
                rows, reading=wanted.index.to_numpy()[own], label=wanted.label.to_numpy(object)[own]
            )
