"""Data flows one way, and nothing heavy is loaded before it is needed."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import pumpflow

LAYERS = ["settings", "readers", "signal", "learn", "health", "store", "report", "pipeline"]
FRONTS = [
    "assets",
    "resources",
    "automation",
    "definitions",
    "commands",
    "cli",
    "console",
    "diagnoser",
    "frames",
]


def imports_in(path):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_of(layer):
    return [
        name for path in (Path(pumpflow.__file__).parent / layer).rglob("*.py") for name in imports_in(path)
    ]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_knows_nothing_of_later_ones_or_of_dagster(layer):
    later = [f"pumpflow.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :] + FRONTS]
    forbidden = tuple(f"{name}." for name in [*later, "dagster", "dask", "distributed"])
    imports = list(imports_of(layer))
    assert imports
    assert [name for name in imports if f"{name}.".startswith(forbidden)] == []


def test_no_module_imports_itself_by_way_of_others():
    root = Path(pumpflow.__file__).parent
    paths = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in root.rglob("[!_]*.py")
    }
    graph = {
        module: {
            found for name in imports_in(path) for found in (name, name.rpartition(".")[0]) if found in paths
        }
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from pumpflow import eemd, IMFEnergy, KPCA, LSSVM, LVQ", {"dagster", "dask"}),
        ("from pumpflow import load_model", {"dagster", "dask", "sklearn", "pandas"}),
        ("import pumpflow.definitions", {"dask", "numba", "sklearn", "scipy", "pandas"}),
        ("import pumpflow.cli", {"dagster", "numpy", "pydantic"}),
    ],
)
def test_what_an_import_loads(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not unwanted.intersection(loaded.split())
