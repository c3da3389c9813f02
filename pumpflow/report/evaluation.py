"""`evaluation.html`: what whoever signs off a model needs to know about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np

from pumpflow.health.thresholds import GOOD_SCORE
from pumpflow.learn.life.model import LifeEvaluation
from pumpflow.report import model_charts
from pumpflow.report.charts import Chart
from pumpflow.report.pages import render
from pumpflow.report.signal_charts import Waveform, imf_chart
from pumpflow.signal.features.groups import group_of, in_words

if TYPE_CHECKING:
    from pumpflow.learn.evaluation.validation import Evaluation

_POINTS = 240


@dataclass(frozen=True)
class Change:
    """A reading on which the new model and the one before it disagree."""

    unit: str
    file: str
    row: int
    time: datetime | None
    before: str
    after: str


@dataclass(frozen=True)
class Promotion:
    passed: bool
    reason: str
    serving: str | None
    """The version that serves once this one is decided."""
    pinned: bool
    against: str | None
    """The version that it was compared with."""
    changed: int
    changes: Sequence[Change]
    """The latest of those."""


@dataclass(frozen=True)
class Example:
    """A labelled recording, decomposed."""

    label: str
    source: str
    waveform: Waveform

    @property
    def chart(self) -> Chart:
        chart = imf_chart(self.waveform, _POINTS, f"Decomposition: {self.label}")
        return replace(chart, caption=f"One window of {self.source}, by EEMD.", width=260, zooms=False)


@dataclass(frozen=True)
class Review:
    fleet: str
    note: str
    zone: tzinfo
    now: datetime
    version: str
    created: datetime
    recipe: str
    snapshots: bool
    evaluation: "Evaluation"
    promotion: Promotion
    readings: Mapping[str, int]
    """The number of each label."""
    units: int
    left_out: Mapping[str, str]
    problems: Sequence[str]
    conditions: Sequence[str]
    fingerprint: str
    libraries: Mapping[str, str]
    examples: Sequence[Example]
    life: LifeEvaluation | None

    @property
    def is_weak(self) -> bool:
        return is_weak(self.readings, self.evaluation.score)


def is_weak(readings: Mapping[str, int], score: float | None) -> bool:
    """Whether a model has learnt to tell labels apart, and scores under the quality bar."""
    return len(readings) > 1 and (score or 0) < GOOD_SCORE


def evaluation_page(review: Review) -> str:
    return render("evaluation.html", review.zone, **review_values(review))


def review_values(review: Review) -> dict[str, Any]:
    """What the template `review.html` needs."""
    groups = defaultdict(list)
    for name in review.evaluation.features:
        groups[group_of(name)].append(in_words(name))
    return {
        "page": review,
        "charts": model_charts,
        "feature_groups": groups.values(),
        "mean_recall": _mean_recall,
        "good_score": GOOD_SCORE,
    }


def _mean_recall(recalls: np.ndarray) -> float | None:
    known = recalls[np.isfinite(recalls)]
    return float(known.mean()) if len(known) else None
