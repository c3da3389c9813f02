from datetime import UTC, datetime

import pytest

from pumpflow.report.standing import Standing, UnitStatus, settled_verdict


@pytest.mark.parametrize(
    ("verdicts", "began", "last"),
    [
        ("n", 0, 0),
        ("nf", 1, 1),
        ("nnnf", 0, 2),
        ("nnff", 2, 3),
        ("nnfnf", 2, 4),
        ("fffn", 0, 2),
        ("ffnn", 2, 3),
        ("nfu", 2, 2),
        ("ffffun", 0, 3),
        ("ffffbn", 0, 3),
        ("ffffbb", 0, 3),
        ("nnnnb", 0, 3),
        ("nnnnbb", 4, 5),
        ("bb", 0, 1),
        ("nnnnfu", 5, 5),
        ("fnnffnff", 3, 7),
    ],
)
def test_a_verdict_stands_once_two_of_three_readings_give_it(verdicts, began, last):
    names = {"n": "normal", "f": "worn", "u": "unknown", "b": "bad data"}
    assert settled_verdict([names[letter] for letter in verdicts]) == (began, last)


@pytest.mark.parametrize(
    ("verdict", "agreeing", "latest", "silent", "level"),
    [
        ("worn", 2, "worn", True, "alarm"),
        ("unknown", 5, "unknown", False, "inspect"),
        ("worn", 1, "worn", False, "watch"),
        ("normal", 4, "worn", False, "watch"),
        ("bad data", 5, "bad data", False, "no data"),
        ("normal", 5, "normal", True, "no data"),
        ("normal", 5, "normal", False, "ok"),
    ],
)
def test_levels(verdict, agreeing, latest, silent, level):
    now = datetime.now(UTC)
    standing = Standing(verdict, 0.9, now, agreeing, 5, latest, now, 1.0, "", "", "a.wav", 0, "v1")
    assert UnitStatus("pumps", "P-1", 5, (), standing, silent).level == level


@pytest.mark.parametrize(("verdict", "agreeing", "level"), [("normal", 3, "watch"), ("worn", 1, "inspect")])
def test_two_odd_readings_are_never_ok(verdict, agreeing, level):
    now = datetime.now(UTC)
    standing = Standing(
        verdict, 0.9, now, agreeing, 5, verdict, now, 1.0, "", "", "a.wav", 0, "v1", abnormal=2
    )
    assert UnitStatus("pumps", "P-1", 5, (), standing, False).level == level


def test_a_fault_that_is_likelier_wrong_than_right_is_no_alarm():
    now = datetime.now(UTC)
    standing = Standing("worn", 0.3, now, 5, 5, "worn", now, 1.0, "", "", "a.wav", 0, "v1", abnormal=5)
    assert UnitStatus("pumps", "P-1", 5, (), standing, False).level == "inspect"
