"""The manual's commands, examples and settings work as printed."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import pumpflow
from pumpflow.cli import app
from pumpflow.settings.keys import FleetSettings, ProjectSettings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def invoke(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_demo_and_then_every_command_and_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = invoke("demo")
    right, tested = zip(*(map(int, pair) for pair in re.findall(r"(\d+) of (\d+)", printed)), strict=True)
    assert tested == (10,) * 3 + (40,) * 4
    assert sum(right) >= 0.9 * sum(tested)
    assert "simulated" in printed
    alerts = pumpflow.read_alerts("pumpflow-demo", closed=True).set_index("unit")
    told = alerts.loc[["FP-2", "FP-3", "GT-1"], ["state", "fault"]].to_numpy().tolist()
    assert told == [["closed", "outer race"], ["open", "spalled bearing"], ["open", "sensor"]]
    status = pumpflow.read_status("pumpflow-demo").set_index("unit")
    assert status.level["FP-2"] == "ok"
    assert status.remaining_days_low["GT-4"] < 25 < status.remaining_days_high["GT-4"]
    assert invoke("demo") == printed
    assert pumpflow.load_model("pumpflow-demo", "pumps").spec.recipe == "paper"
    rows = pd.read_csv("pumpflow-demo/engines/E-1/snapshots.csv").drop(columns="label")
    rows.assign(engine="E-9").to_csv("export.txt", index=False)
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).splitlines():
            words = shlex.split(line, comments=True)
            if words[:1] == ["pumpflow"] and words[1] not in ("ui", "serve"):  # those run until stopped
                if words[1:] == ["run", "plant"]:  # the README has the user copy recordings in first
                    shutil.copytree("pumpflow-demo/pumps", "plant/pumps")
                invoke(*(str(path) for word in words[1:] for path in sorted(Path().glob(word)) or [word]))
        scope = {}
        for code in blocks(page, "python"):
            exec(compile(code, page.name, "exec"), scope)


@each_page
def test_the_settings_shown_are_valid(page):
    for table in map(tomllib.loads, blocks(page, "toml")):
        ProjectSettings(**table)


def test_every_setting_is_documented():
    documented = set(re.findall(r"(?m)^\| `(\w+)`", (ROOT / "docs/settings.md").read_text("utf-8")))
    assert documented == {*ProjectSettings.model_fields, *FleetSettings.model_fields}


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
