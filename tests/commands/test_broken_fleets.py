"""A mistake in one fleet's settings stops no other fleet."""

import re
import shutil

import dagster as dg
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.settings.project import load_project, read_project
from tests.plant import UNITS

FANS = '[fleets.fans]\nkind = "vibration"\n'


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FANS + "windows = 1", "fleets.fans: unknown key 'windows'"),
        (FANS + 'schedule = "nightly"', "fleets.fans.schedule: 'nightly' is not a cron"),
        (FANS + 'timezone = "Mars/Olympus"', "fleets.fans.timezone: 'Mars/Olympus' is not"),
        (FANS + "machine.rpm = -5", "fleets.fans.machine.rpm"),
        (FANS + 'recordings = "nowhere://x"', "fleets.fans.recordings: nowhere://x"),
        (FANS + 'recordings = "s3:///x"', "fleets.fans.recordings: s3:///x: it names no bucket"),
        (FANS + 'recordings = "reports/fans"', "overlaps the recordings of fans"),
        ("[fleets.fans]", "fleets.fans.kind: Field required"),
        ("[fleets]\nfans = 3", "fleets.fans: Input should be"),
        (FANS.replace("fans", '"../x"'), "fleets.../x: String should match"),
        (FANS.replace("fans", "Pumps"), "fleets.Pumps: fleets' names must differ"),
    ],
)
def test_a_mistake_names_its_file_fleet_and_key_and_dagster_shows_it(pumps, table, message):
    project = load_project(pumps.configure(table).folder)
    ((name, mistake),) = project.mistakes.items()
    assert [fleet.name for fleet in project.fleets] == ["pumps"]
    assert mistake.startswith(f"{pumps.folder / 'pumpflow.toml'}: ")
    assert message in mistake
    with pytest.raises(PumpflowError, match=re.escape(message)):
        project.fleet(name)
    definitions = pumpflow.build_definitions(pumps.folder)
    specs = [each for each in definitions.assets if isinstance(each, dg.AssetSpec)]
    assert [spec.metadata["error"] for spec in specs] == [mistake]
    assert "pumps_new_data" in [sensor.name for sensor in definitions.sensors]


@pytest.mark.parametrize(
    "schedule", ["@daily", "0 0 L * *", "0 0 * * WED", "0 0 15W * *", "0 0 31 2 1", "* * * * * *", ""]
)
def test_the_settings_take_the_schedules_that_dagster_takes(pumps, schedule):
    mistakes = read_project(pumps.configure(f'schedule = "{schedule}"').folder).mistakes
    try:
        dg.ScheduleDefinition(job_name="job", cron_schedule=schedule)
    except dg.DagsterInvalidDefinitionError:
        assert mistakes
    else:
        assert not mistakes


@pytest.fixture
def two_fleets(trained):
    """`pumps` has just been judged and then gets a mistake. `fans` has one unit that is not ingested yet."""
    settings = "silent_after_days = 1e5\n{}\n" + FANS + "eemd.trials = 2"
    trained.configure(settings.format("")).update()
    assert sorted(unit.level for unit in trained.units().values()) == ["alarm", "alarm", "ok", "ok"]
    shutil.copytree(trained.path("P-1"), trained.folder / "fans/F-1")
    return trained, settings


def test_the_commands_go_on_and_the_broken_fleet_is_not_ok(two_fleets):
    plant, settings = two_fleets
    report = plant.store.fleet.reports / "health.csv"
    plant.configure(settings.format('timezone = "Mars"'))
    broken = {unit: "no data" if label == "normal" else "alarm" for unit, label in UNITS.items()}
    assert {line["unit"]: line["level"] for line in plant.lines("status")} == broken
    for command in ("run", "status", "history", "models"):
        result = plant.invoke(command)
        assert (result.exit_code, "fans" in result.stdout) == (1, True)
        assert "pumpflow.toml: fleets.pumps.timezone" in result.stderr
    assert plant.invoke("alerts").exit_code == plant.invoke("symptoms", "--csv").exit_code == 1
    assert set(pumpflow.read_status(plant.folder).unit) == {*UNITS, "F-1"}
    assert {line["unit"] for line in plant.lines("alerts")} >= {"P 3", "泵-4"}
    assert plant.invoke("status", "--fleet", "fans").exit_code == 0
    assert report.read_text("utf-8").count(",no data,") == 2
    assert "fleets.pumps.timezone" in report.with_suffix(".html").read_text("utf-8")
    with pytest.raises(PumpflowError, match=r"fleets\.pumps\.timezone"):
        plant.invoke("forget", "--unit", "P-1")

    assert plant.configure(settings.format("")).levels() == broken | {"P-1": "ok", "007": "ok"}


@pytest.mark.parametrize("sensor", ["pumps_new_data", "pumps_settings"])
def test_the_sensor_withdraws_ok_whether_or_not_the_definitions_were_reloaded(two_fleets, sensor):
    plant, settings = two_fleets
    report, before = plant.store.fleet.reports / "health.csv", pumpflow.build_definitions(plant.folder)
    plant.configure(settings.format("windows = 1"))
    definitions = before if sensor == "pumps_new_data" else pumpflow.build_definitions(plant.folder)
    with (
        dg.build_sensor_context(definitions=definitions, resources=definitions.resources) as context,
        pytest.raises(PumpflowError, match="unknown key 'windows'"),
    ):
        definitions.resolve_sensor_def(sensor).evaluate_tick(context)
    assert report.read_text("utf-8").count(",no data,") == 2
