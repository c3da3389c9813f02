import numpy as np
import pandas as pd
import pytest

from pumpflow.errors import PumpflowError
from pumpflow.readers.labels import Labels, read_labels
from pumpflow.settings.reading import ReadOptions

READINGS = pd.DataFrame(
    {
        "unit": ["007", "007", "007", "Pümp 1", "7"],
        "file": ["b/late.WAV", "early.wav", "run[1].wav", "a.csv", "a.csv"],
        "time": np.array(["2024-03-31T23:00", "2024-03-01", "2024-04-01", "NaT", "2024-03-01"], "M8[us]"),
        "label": ["", "", "", "", "rub"],
    }
)
CLEAN = "unit,label,until\n007,normal,2024-03-31\nPümp 1,valve wear,\n"


@pytest.fixture
def assign(tmp_path):
    def run(content, **settings):
        path = tmp_path / "labels.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        labels, problems = read_labels(path, ReadOptions(**settings)).assign(READINGS)
        return labels.tolist(), problems

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace("\n", ";\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t"),
        'unit  label  until\n007 normal 2024-03-31\n"Pümp 1"   "valve wear"\n',
        "Teardown findings, by unit\n\n" + CLEAN + ",,\n\n",
        ",Until , LABEL,Unit,note\n0,31 Mar 2024,Normal ,007,x\n1,,Valve  Wear., pümp 1,\n2,,,7,\n",
    ],
)
def test_every_form_reads_as_the_clean_file(assign, content):
    assert assign(content) == (["normal", "normal", "", "valve wear", "rub"], [])


@pytest.mark.parametrize(
    ("recording", "rows"),
    [
        ("early.wav", [1]),
        ("early", [1]),
        ("late.wav", [0]),
        ("b\\late.wav", [0]),
        ("b/", [0]),
        ("*.wav", [0, 1, 2]),
        ("la*", [0]),
        ("run[1].wav", [2]),
    ],
)
def test_recordings_by_name_folder_or_glob(assign, recording, rows):
    labels, problems = assign(f"unit,recording,label\n007,{recording},wear\n")
    assert ([i for i, label in enumerate(labels) if label == "wear"], problems) == (rows, [])


def test_intervals_are_in_the_fleets_zone(assign):
    assert assign("unit,label,from\n007,wear,2024-04-01\n")[0][:3] == ["", "", "wear"]
    assert assign("unit,label,from\n007,wear,2024-04-01\n", timezone="Europe/Berlin")[0][:3] == [
        "wear",
        "",
        "wear",
    ]


def test_lines_that_match_nothing_are_reported(assign):
    labels, problems = assign(
        "unit,recording,label,until\n008,,a,\n\n007,x.wav,a,\n007,,a,2020-01-01\nPümp 1,,a,2030-01-01\n"
    )
    assert labels == ["", "", "", "", "rub"]
    assert [problem.split(" matches no recording")[0][-6:] for problem in problems] == [
        f"line {n}" for n in (2, 4, 5, 6)
    ]


def test_contradicted_readings_get_no_label(assign):
    labels, problems = assign(
        "unit,recording,label\n007,early.wav,wear\n007,,normal\n007,,normal\n7,,normal\n"
    )
    assert labels == ["normal", "", "normal", "", ""]
    assert "line 3 contradicts line 2" in problems[0]
    assert "line 5 contradicts the label column of a.csv" in problems[1]


def test_no_labels(assign):
    assert (
        Labels().assign(READINGS)[0].tolist()
        == assign("")[0]
        == assign("unit,label\n")[0]
        == list(READINGS.label)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("machine,state\n007,ok\n", "line 1: it needs a header"),
        ("unit,label,untill\n", "line 1: .*did you mean 'until'"),
        ("unit,label,from\n\n007,a,soon\n", "line 3: 'soon' is not a date"),
        ("unit,label,from\n007,a,01/02/2024\n", "line 2: .*date_order"),
        ("unit,label,from,until\n007,a,2024-02-01,2024-01-01\n", "line 2: until .* is before from"),
        ("unit,label\n007,Bad Data\n", "line 2: 'bad data' is a verdict"),
        ("unit,label\n,wear\n", "line 2: it names no unit"),
        ("unit,label\n007,wear, severe\n", "line 2: it has more cells"),
        ('unit,label\n007,"wear\n7,rub\n', "line 2: its quotes"),
    ],
)
def test_mistakes_name_file_line_and_cause(assign, content, cause):
    with pytest.raises(PumpflowError, match=rf"labels\.csv, {cause}"):
        assign(content)
