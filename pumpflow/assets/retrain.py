"""The assets that lead from a fleet's features to its serving model."""

import dagster as dg

from pumpflow import versions
from pumpflow.assets.naming import Names
from pumpflow.resources.store import Store


def retrain_assets(names: Names) -> list[dg.AssetsDefinition]:
    fleet = names.fleet.name

    @dg.asset(
        **names.asset(
            "training_set",
            after=[names.features, "baselines"],
            kinds={"parquet"},
            version=versions.LEARNING,
            checks={
                "labels": "Every label matches a recording, none contradicts another, and no unit is left out."
            },
        )
    )
    def training_set(pumpflow_store: Store) -> dg.MaterializeResult:
        """The labelled readings of the whole fleet; the baselines stand in where nothing is labelled normal."""
        from pumpflow.assets.model_results import describe_gathered
        from pumpflow.pipeline.retrain.steps import gather

        return describe_gathered(gather(pumpflow_store.fleet(fleet)))

    @dg.asset(**names.asset("kpca", after=["training_set"], kinds={"scikitlearn"}, version=versions.LEARNING))
    def kpca(pumpflow_store: Store) -> dg.MaterializeResult:
        """The scaling and kernel principal components that the recipe chose, fitted to the training set."""
        from pumpflow.assets.model_results import describe_kpca
        from pumpflow.pipeline.retrain.steps import retraining

        with retraining(pumpflow_store.fleet(fleet)) as steps:
            return describe_kpca(steps, steps.projections()) if steps.training_set.readings else _nothing()

    @dg.asset(**names.asset("classifier", after=["kpca"], kinds={"scikitlearn"}, version=versions.LEARNING))
    def classifier(pumpflow_store: Store) -> dg.MaterializeResult:
        """The LVQ or LS-SVM on those components, with its calibration and its bounds of what is known."""
        from pumpflow.assets.model_results import describe_classifier
        from pumpflow.pipeline.retrain.steps import retraining

        with retraining(pumpflow_store.fleet(fleet)) as steps:
            return describe_classifier(steps, steps.model()) if steps.training_set.readings else _nothing()

    @dg.asset(
        **names.asset(
            "model_version", after=["classifier", "training_set"], kinds={"numpy"}, version=versions.LEARNING
        )
    )
    def model_version(pumpflow_store: Store) -> dg.MaterializeResult:
        """The model in the record, with its score on held-out data and the tests of whether it is fit to serve."""
        from pumpflow.assets.model_results import describe_version
        from pumpflow.pipeline.retrain.steps import retraining

        with retraining(pumpflow_store.fleet(fleet)) as steps:
            return (
                describe_version(steps.store, steps.version()) if steps.training_set.readings else _nothing()
            )

    @dg.asset(
        **names.asset(
            "life_model", after=[names.features, "baselines"], kinds={"numpy"}, version=versions.LEARNING
        )
    )
    def life_model(pumpflow_store: Store) -> dg.MaterializeResult:
        """The model of remaining life, learnt from the failures in events.csv, with its score on held-out units."""
        from pumpflow.assets.model_results import describe_life
        from pumpflow.pipeline.retrain.life import update_life_model

        store = pumpflow_store.fleet(fleet)
        return describe_life(store, update_life_model(store))

    @dg.asset(
        **names.asset(
            "evaluation_report",
            after=["model_version", "classifier", "life_model"],
            kinds={"html"},
            version=versions.REPORTS,
            checks={
                "model_quality": "The newest model passed its tests, and its held-out macro-F1 is at least 0.8."
            },
        )
    )
    def evaluation_report(pumpflow_store: Store) -> dg.MaterializeResult:
        """A page on the newest model version: its score, whether it serves, and what it learnt from."""
        from pumpflow.assets.model_results import describe_evaluation
        from pumpflow.pipeline.reports.writing import write_evaluation_report
        from pumpflow.store.models import latest_card

        store = pumpflow_store.fleet(fleet)
        card = latest_card(store)
        return describe_evaluation(store, card, write_evaluation_report(store, card) if card else None)

    @dg.asset(
        **names.asset(
            "serving_model",
            after=["model_version", "evaluation_report"],
            kinds={"numpy"},
            version=versions.LEARNING,
        )
    )
    def serving_model(pumpflow_store: Store) -> dg.MaterializeResult:
        """The model version that gives the verdicts: the pinned one, else the newest that passed."""
        from pumpflow.assets.model_results import describe_serving
        from pumpflow.store.models import serve

        store = pumpflow_store.fleet(fleet)
        return describe_serving(store, serving) if (serving := serve(store)) else _nothing()

    return [training_set, kpca, classifier, model_version, life_model, evaluation_report, serving_model]


def _nothing() -> dg.MaterializeResult:
    return dg.MaterializeResult(metadata={"note": "there is no such model yet, so nothing was written"})
