"""`python -m benchmarks.accuracy CASES` prints pumpflow's figures in docs/accuracy.md, which describes a case."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.projects import scratch

BEARING_PARTS = ("outer race", "inner race", "rolling element", "cage")
WARNINGS = ("inspect", "alarm")
HORIZON_DAYS = 125
MANY_FAULTS = 6
"""A case with this many faults is also run with each family of them, by a label's first word, left out."""


def ask(*arguments: object) -> str:
    command = [sys.executable, "-m", "pumpflow", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def table(*arguments: object) -> pd.DataFrame:
    return pd.DataFrame([json.loads(line) for line in ask(*arguments, "--json").splitlines()])


@contextmanager
def copy_of(project: Path) -> Iterator[Path]:
    with scratch() as folder:
        for source in (path for path in project.rglob("*") if path.is_file()):
            (target := folder / source.relative_to(project)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        yield folder


def diagnosed(case: Path, project: Path) -> pd.DataFrame:
    """The answers, each beside what pumpflow says of that file or row."""
    said = table("diagnose", project, *sorted((case / "test").iterdir()))
    return pd.read_csv(case / "answers.csv").merge(
        said.assign(file=said.file.map(lambda name: Path(name).name))
    )


def labelled(case: Path) -> Iterator[str]:
    for recipe in ("auto", "paper"):
        with copy_of(case / "train") as project:
            settings = project / "pumpflow.toml"
            settings.write_text(settings.read_text().replace("\nkind", f'\nrecipe = "{recipe}"\nkind'))
            ask("run", project)
            both = diagnosed(case, project)
        score = f1_score(both.label, both.best_match.astype(str), average="macro")
        yield f"`{recipe}`: macro-F1 {score:.4f}, {np.mean(both.verdict != both.best_match):.0%} withheld"
    faults = set(both.label) - {"normal"}
    for family in sorted({fault.split()[0] for fault in faults}) if len(faults) >= MANY_FAULTS else ():
        with copy_of(case / "train") as project:
            labels = pd.read_csv(path := next(project.glob("*/labels.csv")))
            labels[~labels.label.str.startswith(family)].to_csv(path, index=False)
            ask("run", project)
            both = diagnosed(case, project)
        new, known = (both.verdict[both.label.str.startswith(family) == side] for side in (True, False))
        yield (
            f"without {family}: its files are {np.mean(new == 'unknown'):.0%} unknown and "
            f"{np.mean(new == 'normal'):.0%} normal, the others {np.mean(known == 'unknown'):.0%} unknown"
        )


def signature(case: Path) -> Iterator[str]:
    with copy_of(case / "project") as project:
        both = diagnosed(case, project)
    parts = (
        [each["fault"] for each in symptoms if each["fault"] in BEARING_PARTS] for symptoms in both.symptoms
    )
    named, is_faulty = np.array([found[0] if found else "none" for found in parts]), both.fault != "none"
    right, speaks = named == both.fault, named != "none"
    yield (
        f"{sum(is_faulty & right)} of {sum(is_faulty)} right, {sum(is_faulty & speaks & ~right)} wrong; "
        f"{sum(~is_faulty & speaks)} of {sum(~is_faulty)} healthy accused"
    )


def after_a_run(case: Path, command: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    with copy_of(case / "project") as project:
        ask("run", project)
        return pd.read_csv(case / "answers.csv"), table(command, project)


def life(case: Path) -> Iterator[str]:
    answers, history = after_a_run(case, "history")
    clean, leads = 0, []
    for answer in answers.itertuples():
        own = history[history.unit == answer.unit].reset_index()
        quiet = own.index[~own.level.isin(WARNINGS)]
        for_good = quiet.max() + 1
        clean += for_good <= answer.warn_by and sum(quiet < answer.healthy_until) == answer.healthy_until
        leads.append(1 - for_good / len(own))
        if isinstance(answer.fault, str):
            first = [(s[0]["fault"], s[0]["channel"]) if s else None for s in own.symptoms[answer.warn_by :]]
            share = first.count((answer.fault, answer.channel)) / len(first)
            yield f"{answer.unit} warns for good from reading {for_good} of {len(own)}, and is named in {share:.0%}"
    yield f"{clean} of {len(answers)} lives clean; warned for {np.mean(leads):.1%} of a life"


def rows(case: Path) -> Iterator[str]:
    answers, history = after_a_run(case, "history")
    both = answers.merge(history, on=["unit", "row"])
    warned, anomalous = both.level.isin(WARNINGS), both.anomaly == 1
    false, missed = warned[~anomalous].mean(), (~warned[anomalous]).mean()
    yield f"F1 {f1_score(anomalous, warned):.3f}, {false:.1%} false, {missed:.1%} missed"


def remaining(case: Path) -> Iterator[str]:
    answers, status = after_a_run(case, "status")
    days = (
        answers.merge(status, on="unit")
        .filter(like="days")
        .astype(float)
        .fillna(np.inf)
        .clip(upper=HORIZON_DAYS)
    )
    near = days[days.days < HORIZON_DAYS]
    rmse = np.sqrt(np.mean((days.remaining_days - days.days) ** 2))
    covered = near.days.between(near.remaining_days_low, near.remaining_days_high).mean()
    yield f"RMSE {rmse:.2f} days, {covered:.0%} covered"


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (signature, life, rows, remaining)}
    print("| case | figures |\n|---|---|")
    for case in sorted(path.parent for folder in sys.argv[1:] for path in Path(folder).rglob("answers.csv")):
        score = labelled if (case / "train").exists() else kinds[case.name.partition("-")[0]]
        for figures in score(case):
            print(f"| {case.name} | {figures} |", flush=True)
