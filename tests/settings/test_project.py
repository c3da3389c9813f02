import re
from importlib.resources import files

import pytest

from pumpflow.errors import PumpflowError
from pumpflow.settings.project import load_project

PUMPS = '[fleets.pumps]\nkind = "vibration"\n'


def load(folder, text, encoding="utf-8"):
    (folder / "pumpflow.toml").write_text(text, encoding)
    return load_project(folder)


def test_kind_is_the_only_key_needed(tmp_path):
    fleet = load(tmp_path, PUMPS, "utf-8-sig").fleet()
    assert (fleet.recordings, fleet.recipe.recipe, fleet.settings.window_s) == (
        tmp_path / "pumps",
        "auto",
        0.5,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PUMPS + "windows = 1", r"fleets\.pumps: unknown key 'windows'; did you mean 'window_s'"),
        (PUMPS + "eemd.trails = 1", r"fleets\.pumps\.eemd: .* did you mean 'trials'"),
        (PUMPS.replace("fleets", "fleet"), "did you mean 'fleets'"),
        ("[fleets.pumps]", r"fleets\.pumps\.kind: Field required"),
        ("[fleets.pumps", "Expected"),
        (PUMPS + "window_s = -1", "greater than 0"),
        (PUMPS + 'conditions = ["N1"]', "snapshot fleets only"),
        ('store = "pumps/derived"\n' + PUMPS, "overlaps the recordings"),
        ('reports = "."\n' + PUMPS, "overlaps the recordings"),
        (PUMPS.replace("pumps", '"../x"'), "should match pattern"),
        (PUMPS + 'recordings = "nowhere://x"', "nowhere://x"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, text, message):
    with pytest.raises(PumpflowError, match=message):
        load(tmp_path, text)


def test_a_fleet_must_be_named_only_among_several(tmp_path):
    project = load(tmp_path, PUMPS + PUMPS.replace("pumps", "fans"))
    assert project.fleet("fans").name == "fans"
    with pytest.raises(PumpflowError, match="--fleet: pumps, fans"):
        project.fleet()


def test_the_templates_commented_keys_are_real(tmp_path):
    template = files("pumpflow.settings").joinpath("template.toml").read_text()
    project = load(tmp_path, re.sub(r"(?m)^# (?=\w+ = |\[)", "", template))
    assert project.fleet("engines").recipe.conditions
