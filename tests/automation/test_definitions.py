import dagster as dg
import pytest

import pumpflow
from pumpflow.automation.instance import open_instance
from pumpflow.errors import PumpflowError
from tests.plant import UNITS, assert_same_results

FLEET_ASSETS = [
    "baselines",
    "training_set",
    "kpca",
    "classifier",
    "model_version",
    "evaluation_report",
    "serving_model",
    "diagnoses",
    "health_report",
]


@pytest.fixture
def definitions(tmp_path):
    text = '[fleets.pumps]\nkind = "vibration"\nschedule = "30 4 * * 1"\ntimezone = "Europe/Berlin"\n'
    (tmp_path / "pumpflow.toml").write_text(text + '[fleets.test-cell]\nkind = "snapshot"\n')
    return pumpflow.build_definitions(tmp_path)


@pytest.mark.parametrize(
    ("fleet", "by_unit"),
    [
        ("pumps", ["raw_recordings", "imfs", "energy_features"]),
        ("test-cell", ["raw_recordings", "sensor_features"]),
    ],
)
def test_lineage_leads_from_the_raw_files_to_the_report(definitions, fleet, by_unit):
    graph = definitions.resolve_asset_graph()
    chain = [graph.get(dg.AssetKey([fleet, name])) for name in by_unit + FLEET_ASSETS]
    assert [node.is_partitioned for node in chain] == [True] * len(by_unit) + [False] * len(FLEET_ASSETS)
    assert all(node.description and node.kinds and node.code_version for node in chain)
    assert all(chain[n].key in chain[n + 1].parent_keys for n in range(len(chain) - 1))


def test_automation_is_on_by_default(definitions):
    schedule = definitions.resolve_schedule_def("pumps_retraining")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 4 * * 1", "Europe/Berlin")
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    assert (
        definitions.resolve_sensor_def("test_cell_new_data").default_status == dg.DefaultSensorStatus.RUNNING
    )


def test_the_definitions_merge_into_another_deployment(definitions):
    @dg.asset(deps=[["pumps", "diagnoses"]])
    def work_orders(store: dg.ResourceParam[str]): ...

    merged = dg.Definitions.merge(dg.Definitions([work_orders], resources={"store": "theirs"}), definitions)
    dg.Definitions.validate_loadable(merged)
    assert merged.resolve_asset_graph().get(dg.AssetKey(["pumps", "diagnoses"])).child_keys >= {
        work_orders.key
    }


def test_a_bad_schedule_names_its_setting(plant):
    with pytest.raises(PumpflowError, match=r"fleets\.pumps\.schedule"):
        pumpflow.build_definitions(plant.configure('schedule = "nightly"').folder)


def test_run_goes_through_dagster_and_its_checks(plant, undisturbed):
    plant.path("P-1/2026-03-01.wav").write_bytes(b"x")
    result = plant.invoke("run")
    assert result.exit_code == 0
    assert "quarantined: P-1/2026-03-01.wav" in result.stderr
    assert_same_results(plant, undisturbed)
    assert plant.invoke("run").stdout == result.stdout
    with open_instance(plant.store.fleet.project) as instance:
        runs = instance.get_runs(ascending=True)
        assert not instance.telemetry_enabled
        assert instance.get_materialized_partitions(dg.AssetKey(["pumps", "imfs"])) == set(UNITS)
        events = dg.DagsterEventType.ASSET_CHECK_EVALUATION
        checks = [
            e.dagster_event.event_specific_data for run in runs for e in instance.all_logs(run.run_id, events)
        ]
    assert [run.job_name for run in runs] == ["pumps_ingest"] * 4 + ["pumps_retrain", "pumps_diagnose"]
    assert all(run.is_success for run in runs)
    assert {check.check_name for check in checks if check.passed} == {
        "data_quality",
        "completeness",
        "labels",
        "model_quality",
    }
    assert {check.check_name for check in checks if not check.passed} == {"data_quality", "no_silent_units"}


def test_run_backfills_one_unit_over_a_span(plant):
    assert (
        plant.invoke("run", "--unit", "007", "--since", "2026-01-02", "--until", "2026-01-03").exit_code == 0
    )
    assert plant.diagnoses()[["unit", "file"]].values.tolist() == [
        ["007", "2026-01-02.wav"],
        ["007", "2026-01-03.wav"],
    ]
    with pytest.raises(PumpflowError, match="no unit 'P-77'"):
        plant.invoke("run", "--unit", "P-77")
