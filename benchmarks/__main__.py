"""`python -m benchmarks [NAME ...]` prints the figures as a Markdown table."""

import sys
from importlib import import_module

NAMES = ["eemd", "search", "reading", "ingest", "retraining", "fleet", "verdict", "reports", "end_to_end"]


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


print("| what | measured | must reach | goal | outcome | detail |\n|---|---|---|---|---|---|")
for name in sys.argv[1:] or NAMES:
    for figure in import_module(f"benchmarks.{name}").run():
        measured = f"{number(figure.value)} {figure.unit}"
        cells = [
            figure.what,
            measured,
            number(figure.must),
            number(figure.goal),
            figure.outcome,
            figure.detail,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
