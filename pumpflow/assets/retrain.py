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
            after=[names.features],
            kinds={"parquet"},
            version=versions.LEARNING,
            checks={
                "labels": "Every label matches a recording, none contradicts another, and no unit is left out."
            },
        )
    )
    def training_set(pumpflow_store: Store) -> dg.MaterializeResult:
        """The labelled readings of the whole fleet; where there are no labels, each unit's first readings."""
        from pumpflow.assets.model_results import describe_gathered
        from pumpflow.pipeline.retraining import gather

        return describe_gathered(gather(pumpflow_store.fleet(fleet)))

    @dg.asset(**names.asset("kpca", after=["training_set"], kinds={"scikitlearn"}, version=versions.LEARNING))
    def kpca(pumpflow_store: Store) -> dg.MaterializeResult:
        """The scaling and kernel principal components that the recipe chose, fitted to the training set."""
        from pumpflow.assets.model_results import describe_kpca
        from pumpflow.pipeline.retraining import retraining

        with retraining(pumpflow_store.fleet(fleet)) as steps:
            return describe_kpca(steps, steps.projections())

    @dg.asset(**names.asset("classifier", after=["kpca"], kinds={"scikitlearn"}, version=versions.LEARNING))
    def classifier(pumpflow_store: Store) -> dg.MaterializeResult:
        """The LVQ or LS-SVM on those components, with its calibration and its bounds of what is known."""
        from pumpflow.assets.model_results import describe_classifier
        from pumpflow.pipeline.retraining import retraining

        with retraining(pumpflow_store.fleet(fleet)) as steps:
            return describe_classifier(steps, steps.model())

    @dg.asset(
        **names.asset(
            "evaluation_report",
            after=["classifier", "training_set"],
            kinds={"html"},
            version=f"{versions.LEARNING}.{versions.REPORTS}",
            checks={
                "model_quality": "Macro-F1 on held-out data is at least 0.8, and no worse than the serving model's."
            },
        )
    )
    def evaluation_report(pumpflow_store: Store) -> dg.MaterializeResult:
        """A new model version, with its score on held-out data and its comparison with the serving model."""
        from pumpflow.assets.model_results import describe_evaluation
        from pumpflow.pipeline.reporting import write_evaluation_report
        from pumpflow.pipeline.retraining import retraining

        with retraining(pumpflow_store.fleet(fleet)) as steps:
            card = steps.version()
            return describe_evaluation(steps.store, card, write_evaluation_report(steps.store, card))

    @dg.asset(
        **names.asset(
            "serving_model", after=["evaluation_report"], kinds={"numpy"}, version=versions.LEARNING
        )
    )
    def serving_model(pumpflow_store: Store) -> dg.MaterializeResult:
        """The model version that gives the verdicts: the pinned one, else the newest that passed."""
        from pumpflow.assets.model_results import describe_serving
        from pumpflow.store.models import serve

        store = pumpflow_store.fleet(fleet)
        return describe_serving(store, serve(store))

    return [training_set, kpca, classifier, evaluation_report, serving_model]
