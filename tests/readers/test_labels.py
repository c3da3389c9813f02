import numpy as np
import pytest

from pumpflow.errors import PumpflowError
from pumpflow.readers.labels import Labels, label_readings, read_labels
from pumpflow.readers.tabular.cells import tidy_label
from pumpflow.settings.reading import ReadOptions

UNITS = np.array(["007", "007", "007", "Pümp 1", "7"], object)
FILES = np.array(["b/late.WAV", "early.wav", "run[1].wav", "a.csv", "a.csv"], object)
TIMES = np.array(["2024-03-31T23:00", "2024-03-01", "2024-04-01", "NaT", "2024-03-01"], "M8[us]")
OWN = np.array(["", "", "", "", "rub"], object)
CLEAN = "unit,label,until\n007,normal,2024-03-31\nPümp 1,valve wear,\n"


@pytest.fixture
def labels_of(tmp_path):
    def run(content, **settings):
        path = tmp_path / "labels.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(path, ReadOptions(**settings))

    return run


@pytest.fixture
def assign(labels_of):
    """The labels of the readings above, and the problems in the order of their lines."""

    def run(content, **settings):
        by_unit, problems = labels_of(content, **settings).of(set(UNITS))
        labels = OWN.copy()
        for unit, lines in by_unit.items():
            rows = unit == UNITS
            labelled = label_readings(lines, FILES[rows], TIMES[rows], OWN[rows])
            labels[rows] = labelled.label
            problems += labelled.problems
        return labels.tolist(), sorted(problems)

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
        "unit,recording,label,until\n007,early.wav,wear\n007,,normal,2025-01-01\n007,,normal\n7,,wear\n"
    )
    assert labels == ["normal", "", "normal", "", ""]
    assert "line 3 contradicts line 2" in problems[0]
    assert "line 5 contradicts the label column of a.csv" in problems[1]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        # Days 1 to 6. N is vouched for, n is normal with no end, w is wear, r is rub and - has no label.
        (["normal"], "nnnnnn"),
        (["normal,,,2024-03-02"], "NN----"),
        (["normal,DE"], "n-n-n-"),
        (["normal,DE/1*"], "n-----"),
        (["normal,3.wav", "normal"], "nnNnnn"),
        (["normal", "wear,,2024-03-04"], "nnnwww"),
        (["wear,,2024-03-04", "normal"], "nnnwww"),
        (["normal", "wear"], "wwwwww"),
        (["normal,,2024-03-02", "wear,,2024-03-01,2024-03-03"], "wwwnnn"),
        (["normal,,2024-03-05", "wear,,2024-03-02"], "-wwwnn"),
        (["wear", "rub,,2024-03-03,2024-03-04"], "wwrr--"),
        (["wear,,2024-03-01", "normal,,2024-03-03", "wear,,2024-03-05"], "wwnnww"),
        (["wear,,2024-03-01", "rub,DE,2024-03-03"], "wwrwrw"),
        (["wear,NDE,2024-03-01", "rub,DE,2024-03-03"], "-wrwrw"),
    ],
)
def test_open_ended_lines(labels_of, lines, expected):
    labels = labels_of("unit,label,recording,from,until\n" + "".join(f"P1,{line}\n" for line in lines))
    days = np.array([4, 1, 6, 2, 5, 3])
    files = np.array([f"{'DE' if day % 2 else 'NDE'}/{day}.wav" for day in days], object)
    times = np.datetime64("2024-02-29T12", "us") + days.astype("m8[D]")
    found = label_readings(labels.lines, files, times, np.full(6, "", object))
    letters = [
        "N" if sure else label[:1] or "-" for label, sure in zip(found.label, found.vouched, strict=True)
    ]
    assert ("".join(letters[i] for i in np.argsort(days)), found.problems) == (expected, [])


def test_a_files_own_labels_are_vouched_for_and_outrank_an_open_normal(labels_of):
    own = np.array(["normal", "rub", ""], object)
    found = label_readings(labels_of("unit,label\nP1,OK\n").lines, FILES[:3], TIMES[:3], own)
    assert (found.label.tolist(), found.vouched.tolist()) == (
        ["normal", "rub", "normal"],
        [True, False, False],
    )
    assert label_readings((), FILES[:3], TIMES[:3], own).vouched.tolist() == [True, False, False]


def test_lines_follow_a_renamed_unit(labels_of):
    by_unit, problems = labels_of("unit,label\nold,wear\nNew,rub\nP9,rub\n").of({"old": "new", "new": "new"})
    assert {unit: [line.number for line in lines] for unit, lines in by_unit.items()} == {"new": [2, 3]}
    assert problems == ["labels.csv line 4 matches no recording: the unit 'P9' has none"]


def test_no_labels(labels_of):
    assert labels_of("") == labels_of("unit,label\n") == Labels()


def test_words_for_a_healthy_machine_mean_normal():
    healthy = "OK|o.k.|good|Healthy|no fault|No_Faults found|fine|none|baseline|nominal|NOR|i.O.|i. O.|正常"
    healthy += "|normal operation|healthy pump|Pump is OK|fault-free|non-faulty|Normal (baseline)|all good!"
    assert {tidy_label(text) for text in healthy.split("|")} == {"normal"}
    others = (
        "not ok|nok|n.i.o|abnormal|not normal|unhealthy|no good|0|1|io|normal wear|ok?|no flow|pump|不正常"
    )
    assert [tidy_label(text) for text in others.split("|")] == others.split("|")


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
