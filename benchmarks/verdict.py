"""How soon a user has an answer: the demo, `--help`, and a verdict from the command line and from Python."""

from collections.abc import Iterator

import soundfile

import pumpflow
from benchmarks.figures import Figure, best_of
from benchmarks.projects import command, scratch


def run() -> Iterator[Figure]:
    yield Figure("`pumpflow --help`", min(command("--help").seconds for _ in range(5)), "s", 0.4, 0.2)
    with scratch() as project:
        yield Figure("`pumpflow demo`", command("demo", project).seconds, "s", 60)
        files = sorted(project.glob("pumps/*/*.wav"))[::3]
        records = [soundfile.read(file)[0] for file in files]
        for recipe in ("paper", "auto"):
            settings = project / "pumpflow.toml"
            settings.write_text(settings.read_text().replace('"paper"', f'"{recipe}"'))
            command("run", project, "--fleet", "pumps")
            command("promote", project, "v1" if recipe == "paper" else "v2", "--fleet", "pumps")
            whole = min(command("diagnose", project, files[0], "--fleet", "pumps").seconds for _ in range(5))
            yield Figure(f"`pumpflow diagnose` of one file, whole process, `{recipe}`", whole, "s", 2.5, 1)
            model = pumpflow.load_model(project, "pumps")
            each = best_of(lambda model=model: [model.diagnose(record) for record in records]) / len(records)
            yield Figure(f"a verdict on a 0.5 s record from Python, `{recipe}`", each * 1e3, "ms", 10, 5)
