import subprocess
import sys

import pytest

from pumpflow.readers.matching import Names

FILES = Names(["DE/a.wav", "NDE/a.wav", "DE/b.wav", "old [2]/c.wav"])


def test_case_and_spacing_matter_only_between_names_that_need_them():
    units = Names(["P 101", "p2", "P2 "])
    assert [units.exactly(name) for name in ("p  101", "p2", "P2", "P3")] == ["P 101", "p2", None, None]


@pytest.mark.parametrize(
    ("pattern", "matches", "one"),
    [
        (".\\de\\A.wav", {"DE/a.wav"}, "DE/a.wav"),
        ("b", {"DE/b.wav"}, "DE/b.wav"),
        ("a.wav", {"DE/a.wav", "NDE/a.wav"}, None),
        ("NDE/", {"NDE/a.wav"}, None),
        ("b*", {"DE/b.wav"}, None),
        ("old [2]", {"old [2]/c.wav"}, None),
        ("z", set(), None),
    ],
)
def test_recordings_by_path_folder_name_or_glob(pattern, matches, one):
    assert (FILES.matching(pattern), FILES.one(pattern)) == (matches, one)


def test_names_and_points_need_no_numpy():
    code = "import sys, pumpflow.readers.matching, pumpflow.readers.points; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
