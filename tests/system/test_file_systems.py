"""The store, the reports and the recordings work behind any URL."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pumpflow.errors import PumpflowError
from pumpflow.pipeline.forgetting import forget
from pumpflow.pipeline.status import fleet_status
from pumpflow.settings.project import locate
from pumpflow.settings.reading import ReadOptions
from pumpflow.signal.inspection import inspect_file
from pumpflow.store.files import move_files, names_in, remove, write_bytes
from pumpflow.store.listing import list_unit
from pumpflow.store.stamps import stamp_of
from tests.plant import UNITS, Plant, snapshots
from tests.system.servers import free_port

everywhere = pytest.mark.parametrize("url", ["file", "memory", "s3", "ftp"], indirect=True)
NAMES = [
    "P1",
    "P2",
    "P[12]",
    "P-3 [spare]",
    "a",
    "a*b",
    "aab",
    "a?b#c",
    "a::b",
    "50%",
    "a%20b",
    "a b",
    "泵+4",
]


def at(url, folder):
    places = f'store = "{url}/store"\nreports = "{url}/reports"'
    return Plant(folder).configure(f'recordings = "{url}/in"\nkeep_imfs = 1', places)


def send(plant, name, label="normal"):
    write_bytes(plant.store.fleet.recordings / name, plant.record(name, label).read_bytes())


def all_under(folder):
    return [
        f"{name}/{inner}" if inner else name
        for name in names_in(folder)
        for inner in (all_under(folder / name) if "." not in name else [""])
    ]


@everywhere
def test_a_name_is_never_read_as_a_pattern(url):
    root = locate(url)
    for name in NAMES:
        write_bytes(root / name / f"{name}.txt", name.encode())
    assert names_in(root) == sorted(NAMES)
    assert [(root / name / f"{name}.txt").read_bytes().decode() for name in NAMES] == NAMES

    move_files(root / "a*b", root / "P?")
    assert all_under(root / "P?") == ["a*b.txt"]
    for name in ("P[12]", "a*b", "a::b", "P?", "never there"):
        remove(root / name)
    kept = sorted(set(NAMES) - {"P[12]", "a*b", "a::b"})
    assert all_under(root) == [f"{name}/{name}.txt" for name in kept]
    with pytest.raises(FileNotFoundError):
        (root / "P1" / "P[12].txt").read_bytes()


@pytest.mark.parametrize(
    "url",
    ["memory", *(pytest.param(each, marks=pytest.mark.services) for each in ("file", "s3", "ftp"))],
    indirect=True,
)
def test_a_fleet_with_awkward_names_and_an_overwrite_of_the_same_size(url, tmp_path):
    plant, labels = (
        at(url, tmp_path),
        {"P-3 [spare]": "normal", "a?b#c": "normal", "50%": "worn", "a*b": "worn"},
    )
    for unit, label in labels.items():
        for day in (1, 2, 3):
            send(plant, f"{unit}/2026-01-0{day}.wav", label)
    plant.label(labels)
    fleet = plant.store.fleet
    write_bytes(fleet.recordings / "labels.csv", plant.path("labels.csv").read_bytes())
    send(plant, "P[12]/week 1/2026-01-01.wav")
    plant.update()
    assert {unit: each.latest for unit, each in plant.units().items()} == labels | {"P[12]": "normal"}
    assert b"P-3 [spare]" in (fleet.reports / "health.html").read_bytes()
    assert [file.stamp for file in list_unit(fleet, "P[12]")] == [
        stamp_of(fleet.recordings / "P[12]/week 1/2026-01-01.wav")
    ]
    assert (plant.plan().ingests, plant.plan().diagnosis) == ([], None)

    send(plant, "P[12]/week 1/2026-01-01.wav", "worn")
    assert plant.update() == 2
    assert plant.units()["P[12]"].latest == "worn"
    assert [
        name for name in all_under(locate(url)) if name.endswith((".tmp", ".claim")) or "pending" in name
    ] == []


@pytest.mark.services
def test_the_life_of_a_format_1_store_on_s3(s3, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1.zip", tmp_path)
    s3.put_folder(tmp_path / "vibration/store", "store")
    s3.put_folder(tmp_path / "vibration/pumps", "in")
    plant = at(s3.url, tmp_path / "project")
    assert {unit: each.verdict for unit, each in plant.units().items()} == UNITS
    assert (s3.names("store/fleets"), len(s3.names("store/derived/pumps/imfs"))) == ([], 4)
    assert plant.update() == 0
    before = datetime.now(UTC)

    s3.copy("in/P 3/", "in/P[-]1/")
    for key in [*s3.names("in/P 3/"), "in/007/2026-01-01.wav"]:
        s3.delete(key)
    plant.update()
    units = plant.units()
    assert (units.keys() & {"P 3", "P[-]1"}, units["P[-]1"].verdict) == ({"P[-]1"}, "worn")
    assert (units["007"].recordings, units["007"].archived) == (2, 1)

    assert forget(plant.store, "P[-]1") == 2
    plant.update()
    assert {unit: each.recordings for unit, each in plant.units().items()} == {"P-1": 2, "007": 2, "泵-4": 2}
    assert {each.unit: each.verdict for each in fleet_status(plant.store, before)} == UNITS
    assert [key for key in s3.names() if key.endswith((".tmp", ".lock")) or "pending" in key] == []
    assert [path.name for path in plant.folder.iterdir()] == ["pumpflow.toml"]


def test_a_sensors_look_at_s3_costs_no_request_for_a_unit_or_a_folder(s3, tmp_path):
    plant = at(s3.url, tmp_path)
    for day in range(1, 13):
        send(plant, f"P-0/2026-01-{day:02}/a.wav")
    plant.ingest()
    for unit in range(1, 90):
        for folder in ("in", "store/derived/pumps/units", "store/derived/pumps/imfs"):
            s3.copy(f"{folder}/P-0/", f"{folder}/P-{unit}/")
    assert plant.plan().ingests == []  # this first look copies the manifests' notes

    s3.put("in/P-89/2026-02-01/a.wav", b"new")
    s3.delete("store/derived/pumps/units/P-7/measures.parquet")
    s3.put("store/derived/pumps/units/P-8/recordings.parquet", b"damaged")
    s3.requests.clear()
    due = plant.plan()
    assert [step.unit for step in due.ingests] == ["P-7", "P-89", "P-8"]
    assert due.diagnosis
    assert len(s3.requests) < 60


@pytest.mark.parametrize("url", ["s3", "ftp"], indirect=True)
def test_import_and_inspect_take_urls(url, tmp_path):
    plant = Plant(tmp_path).configure(f'recordings = "{url}/in"', kind="snapshot")
    export = snapshots("normal", 0).assign(engine=["E-1", "E-2"] * 20)
    write_bytes(locate(url) / "export.csv", export.to_csv(index=False).encode())
    assert plant.invoke("import", f"{url}/export.csv").exit_code == 0
    assert all_under(locate(url) / "in") == ["E-1/export.csv", "E-2/export.csv"]
    found = inspect_file(locate(f"{url}/in/E-1/export.csv"), "snapshot", ReadOptions(), 1)
    assert [channel.name for channel in found.channels] == ["EGT", "N1", "V1"]


def test_a_server_that_is_down_is_a_clear_error_without_the_password(tmp_path):
    port = free_port()
    plant = Plant(tmp_path).configure(f'recordings = "ftp://plant:secret@127.0.0.1:{port}/in"')
    with pytest.raises(
        PumpflowError, match=f"cannot list ftp://plant@127.0.0.1:{port}/in: Connection refused"
    ):
        raise plant.plan().survey.error
