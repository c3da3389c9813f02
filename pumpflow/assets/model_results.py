"""What the retraining assets tell Dagster."""

from pathlib import Path

import dagster as dg

from pumpflow.assets.metadata import check, columns, path, picture, table
from pumpflow.health.thresholds import GOOD_SCORE
from pumpflow.learn.ensemble.model import Model
from pumpflow.learn.ensemble.training import Projections
from pumpflow.learn.life.model import LifeModel
from pumpflow.learn.splitting import encode, thin
from pumpflow.pipeline.retrain import life
from pumpflow.pipeline.retrain.steps import Steps, read_evaluation
from pumpflow.report.model_charts import confusion_matrix, scatter
from pumpflow.store import models
from pumpflow.store.fleet import FleetStore
from pumpflow.store.models import Card, Serving

PICTURE_ROWS = 400


def describe_gathered(steps: Steps) -> dg.MaterializeResult:
    described = steps.training_set
    problems = [*described.problems, *(f"{unit}: {why}" for unit, why in described.left_out.items())]
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": sum(described.readings.values()),
            "units": described.units,
            "units_left_out": len(described.left_out),
            "readings": table(["label", "readings"], described.readings.items()),
            "path": path(steps.features),
            "dagster/column_schema": columns(steps.features) if described.readings else dg.TableSchema([]),
        },
        data_version=dg.DataVersion(described.fingerprint),
        check_results=[
            check("labels", not problems, problems=table(["problem"], zip(problems, strict=True)))
        ],
    )


def describe_kpca(steps: Steps, projections: Projections) -> dg.MaterializeResult:
    sample, weightiest = thin(steps.readings, PICTURE_ROWS), projections.views[0]
    classes, kinds = encode(sample.label)
    return dg.MaterializeResult(
        metadata={
            "components": len(weightiest.contributions),
            "contribution": float(weightiest.contributions.sum()),
            "features_used": len(projections.used),
            "chosen": table(["member"], zip(projections.chosen, strict=True)),
            "scatter": picture(scatter(classes, projections.transform(sample), kinds)),
            "path": path(steps.kpca),
        },
        data_version=dg.DataVersion(steps.training_set.fingerprint),
    )


def describe_classifier(steps: Steps, model: Model) -> dg.MaterializeResult:
    return dg.MaterializeResult(
        metadata={
            "classes": len(model.classes),
            "members": len(model.members),
            "path": path(steps.classifier),
        },
        data_version=dg.DataVersion(steps.training_set.fingerprint),
    )


def describe_version(store: FleetStore, card: Card) -> dg.MaterializeResult:
    decision = card.decision
    found: dict[str, str | bool] = {
        "version": card.version,
        "fit_to_serve": decision.passed,
        "reason": decision.reason,
    }
    return dg.MaterializeResult(
        metadata={**found, "path": path(store.models / card.version)},
        data_version=dg.DataVersion(card.version),
    )


def describe_life(store: FleetStore, model: LifeModel | None) -> dg.MaterializeResult:
    if model is None:
        return dg.MaterializeResult(
            metadata={"note": "events.csv records too few failures, so nothing was written"}
        )
    return dg.MaterializeResult(metadata={**vars(model.evaluation), "path": path(store.life / life.MODEL)})


def describe_evaluation(store: FleetStore, card: Card | None, report: Path | None) -> dg.MaterializeResult:
    if card is None or report is None:
        note = "there is no model version yet, so nothing was written"
        return dg.MaterializeResult(
            metadata={"note": note}, check_results=[check("model_quality", False, comparison=note)]
        )
    decision, found = card.decision, read_evaluation(store, card.version)
    figures = {
        "paper_macro_f1": found.paper_score,
        "baseline_macro_f1": found.baseline_score,
        "false_alarm_rate": found.false_alarms,
        "unknown_rate": found.withheld,
        "confusion": picture(confusion_matrix(found.classes, found.confusion))
        if found.confusion.size
        else None,
    }
    scored = {} if card.score is None else {"macro_f1": card.score}
    passed = decision.passed and (not card.training_set.has_labels or (card.score or 0) >= GOOD_SCORE)
    return dg.MaterializeResult(
        metadata={
            "version": card.version,
            **scored,
            "held_out": found.held_out or "nothing",
            **{name: value for name, value in figures.items() if value is not None},
            "changed_verdicts": decision.changed_verdicts,
            "path": path(report),
        },
        data_version=dg.DataVersion(card.version),
        check_results=[check("model_quality", passed, comparison=decision.reason, **scored)],
    )


def describe_serving(store: FleetStore, serving: Serving) -> dg.MaterializeResult:
    folder = store.models / serving.version
    return dg.MaterializeResult(
        metadata={
            "version": serving.version,
            "pinned": serving.pinned,
            "path": path(folder / models.MODEL),
            "card": path(folder / models.CARD),
            "trained_on": path(folder / models.TRAINED_ON),
            "training_set": models.read_card(store, serving.version).fingerprint,
        },
        data_version=dg.DataVersion(serving.version),
    )
