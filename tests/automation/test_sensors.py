import shutil
import time

import dagster as dg
import pytest

import pumpflow
from pumpflow.automation import instance as instances
from pumpflow.automation import sensors
from pumpflow.automation.instance import open_instance
from pumpflow.automation.jobs import project_tag
from pumpflow.errors import PumpflowError
from pumpflow.pipeline import plan
from pumpflow.pipeline.retrain.steps import gather
from pumpflow.store.locks import run_lock
from tests.plant import UNITS


class Daemon:
    """Ticks a plant's sensor and schedule, and launches nothing."""

    def __init__(self, plant):
        self.plant, self.cursor, self.instance = plant, None, open_instance(plant.store.fleet.project)
        self.definitions = pumpflow.build_definitions(plant.folder)

    def tick(self):
        given = {"definitions": self.definitions, "resources": self.definitions.resources}
        with dg.build_sensor_context(
            cursor=self.cursor, instance_ref=self.instance.get_ref(), **given
        ) as context:
            self.result = self.definitions.resolve_sensor_def("pumps_new_data").evaluate_tick(context)
        self.cursor = self.result.cursor
        return [(run.job_name.removeprefix("pumps_"), run.partition_key) for run in self.result.run_requests]

    def scheduled(self):
        schedule = self.definitions.resolve_schedule_def("pumps_retraining")
        with dg.build_schedule_context(self.instance, resources=self.definitions.resources) as context:
            return bool(schedule.evaluate_tick(context).run_requests)

    def start(self, unit):
        tags = project_tag(self.plant.store.fleet.project) | {"dagster/partition": unit}
        return self.instance.add_run(
            dg.DagsterRun("pumps_ingest", tags=tags, status=dg.DagsterRunStatus.STARTED)
        )


@pytest.fixture
def daemon(trained):
    trained.update()
    return Daemon(trained)


def test_a_new_fleet_is_led_from_its_files_to_its_report(plant):
    daemon = Daemon(plant)
    assert daemon.tick() == [("ingest", unit) for unit in sorted(UNITS)]
    assert daemon.result.dynamic_partitions_requests[0].partition_keys == sorted(UNITS)
    plant.ingest()
    assert daemon.tick() == [("retrain", None), ("diagnose", None)]
    plant.retrain()
    assert daemon.tick() == [("diagnose", None)]
    plant.update()
    assert daemon.tick() == []


def test_new_data_is_diagnosed_at_once_and_trained_on_by_the_schedule(daemon):
    assert not daemon.scheduled()
    daemon.plant.record("P-9/2026-02-01.wav")
    daemon.plant.ingest()
    assert not daemon.scheduled()
    daemon.plant.record("P-1/2026-02-01.wav")
    daemon.plant.ingest()
    assert daemon.tick() == [("diagnose", None)]
    assert daemon.scheduled()


def test_changed_labels_and_removed_files_and_units_are_noticed(daemon):
    daemon.plant.label(UNITS | {"007": "worn"})
    assert daemon.tick() == [("retrain", None), ("diagnose", None)]
    daemon.plant.path("P-1/2026-01-01.wav").unlink()
    shutil.rmtree(daemon.plant.path("007"))
    assert daemon.tick() == [("ingest", "007"), ("ingest", "P-1")]


def test_a_failing_unit_is_retried_a_bounded_number_of_times(daemon, monkeypatch):
    daemon.plant.record("P-1/2026-02-01.wav")
    assert daemon.tick() == [("ingest", "P-1")]
    assert daemon.tick() == []
    monkeypatch.setattr(sensors, "RETRY_AFTER_S", (0, 0))
    assert [len(daemon.tick()) for _ in range(4)] == [1, 1, 0, 0]
    daemon.plant.record("P-1/2026-02-02.wav")
    assert daemon.tick() == [("ingest", "P-1")]


def test_a_live_run_holds_its_unit_and_a_dead_one_does_not(daemon):
    daemon.plant.record("P-1/2026-02-01.wav")
    run = daemon.start("P-1")
    lock = run_lock(daemon.plant.store.fleet.project, run.run_id)
    with lock.taken():
        assert daemon.tick() == []
    lock.path.touch()  # a run that dies leaves its lock's file behind
    assert daemon.tick() == [("ingest", "P-1")]
    assert daemon.instance.get_run_by_id(run.run_id).is_failure


def test_a_run_that_died_while_starting_is_given_up(daemon, monkeypatch):
    daemon.plant.record("P-1/2026-02-01.wav")
    daemon.start("P-1")
    assert daemon.tick() == []
    monkeypatch.setattr(instances, "START_UP_S", -time.time())
    assert daemon.tick() == [("ingest", "P-1")]


def test_an_unmounted_folder_is_stated_and_then_fails_the_tick(daemon):
    shutil.rmtree(daemon.plant.folder / "pumps")
    assert daemon.tick() == [("diagnose", None)]
    daemon.plant.diagnose()
    with pytest.raises(PumpflowError, match="mounted"):
        daemon.tick()


def test_a_retraining_that_was_cut_short_is_taken_up(daemon):
    daemon.plant.label(UNITS | {"007": "worn"})
    gather(daemon.plant.store)
    assert ("retrain", None) in daemon.tick()


def test_a_fleet_that_is_always_ingesting_still_learns_its_new_labels(daemon, monkeypatch):
    daemon.plant.label(UNITS | {"007": "worn"})
    daemon.start("P-1")
    assert daemon.tick() == [("diagnose", None)]
    monkeypatch.setattr(plan, "LABELS_WAIT_S", 0)
    assert daemon.tick() == [("retrain", None)]
