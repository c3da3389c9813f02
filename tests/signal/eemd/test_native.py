import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pumpflow
from pumpflow.errors import PumpflowError
from pumpflow.signal.eemd import native
from pumpflow.signal.eemd.ensemble import eemd

FOUR_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from pumpflow.signal.eemd.ensemble import eemd

np.save("rows.npy", list(ThreadPoolExecutor(4).map(eemd, np.load("windows.npy"))))
"""


def test_threads_share_one_compilation_for_a_generic_processor_in_a_read_only_installation(tmp_path):
    package = tmp_path / "pumpflow"
    shutil.copytree(Path(pumpflow.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "signal/eemd/__pycache__").touch()  # a file in the folder's place stops root too
    windows = np.random.default_rng(0).normal(size=(4, 777))
    np.save(tmp_path / "windows.npy", windows)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_CPU_NAME": "generic", "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, "-c", FOUR_THREADS]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        assert not result.stdout
        return result.stderr, np.load(tmp_path / "rows.npy")

    announcement, compiled = run()
    assert announcement.count("compiling") == 1
    assert len(list((tmp_path / "cache" / "pumpflow").iterdir())) == 1
    # Rounding differs between processors, and now and then that moves one trial's extremum.
    difference = np.abs(compiled - eemd(windows))
    assert np.median(difference) < 1e-5
    assert difference.max() < 0.02

    announcement, cached = run()
    assert not announcement
    assert cached.tobytes() == compiled.tobytes()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert native._cached(lambda: b"first") == b"first"
    assert native._cached(lambda: b"second") == b"first"
    return tmp_path / "cache"


@pytest.mark.parametrize("kept_bytes", [0, 20, -1])
def test_damaged_code_is_made_again(cache, kept_bytes):
    (file,) = cache.glob("*/*")
    file.write_bytes(file.read_bytes()[:kept_bytes])
    assert native._cached(lambda: b"second") == b"second"
    assert native._cached(lambda: b"third") == b"second"


def test_another_processor_gets_its_own_code(cache, monkeypatch):
    monkeypatch.setattr(native, "FEATURES", "+other")
    assert native._cached(lambda: b"second") == b"second"


@pytest.mark.parametrize("source", ["lanes.py", "envelopes.py", "sifting.py", "native.py"])
def test_a_changed_source_gets_new_code(cache, tmp_path, monkeypatch, source):
    monkeypatch.setattr(native, "_HERE", shutil.copytree(native._HERE, tmp_path / "signal"))
    assert native._cached(lambda: b"second") == b"first"
    (native._HERE / source).write_text("changed")
    assert native._cached(lambda: b"second") == b"second"


def test_code_that_cannot_be_kept_is_still_used(cache):
    shutil.rmtree(cache)
    cache.touch()
    assert native._cached(lambda: b"second") == b"second"


def test_a_disabled_compiler_is_named(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    with pytest.raises(PumpflowError, match="NUMBA_DISABLE_JIT"):
        native._compile(machine=None)
