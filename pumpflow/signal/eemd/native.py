"""Compiles the EEMD kernel once, keeps its machine code on disk, and calls it.

Numba's own cache needs all of numba, and through it SciPy, imported before it gives a function back: most of
a second in every process. The kernel calls nothing and allocates nothing, so LLVM alone can load it.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from pumpflow.errors import PumpflowError
from pumpflow.signal.eemd.processor import CPU, FEATURES, WIDTH

_HERE = Path(__file__).parent
_SOURCES = ("native.py", "processor.py", "lanes.py", "envelopes.py", "sifting.py")
_SYMBOL = "pumpflow_ensemble"
# The arguments of sifting.ensemble, in order.
_SIZES, _DATA, _VECTOR_SCRATCH, _INTEGER_SCRATCH = 5, 3, 6, 3
_CACHE_LINE = 64


_loading = threading.Lock()


def sum_imfs(windows: NDArray[np.float32], noises: NDArray[np.float32], n_imfs: int, sifts: int) -> NDArray:
    """The trials' IMFs summed, as ``[window, imf, sample]``. Both arrays must be C-contiguous."""
    with _loading:
        ensemble, _ = _load()
    count, samples = windows.shape
    imfs = np.zeros((count, n_imfs, samples), np.float32)
    # Rows that straddle cache lines are slow, and so are arrays a multiple of 4 KiB apart.
    stride = (samples * WIDTH * 4 // 4096 + 1) * 4096 + 9 * _CACHE_LINE
    vectors = np.empty(_VECTOR_SCRATCH * stride + _CACHE_LINE, np.uint8)
    aligned = vectors.ctypes.data + -vectors.ctypes.data % _CACHE_LINE
    integers = np.empty((_INTEGER_SCRATCH, samples + 1), np.int32)
    ensemble(  # ctypes releases the GIL
        *(count, samples, noises.shape[1], n_imfs, sifts),
        *(array.ctypes.data for array in (windows, noises, imfs)),
        *range(aligned, aligned + _VECTOR_SCRATCH * stride, stride),
        *(row.ctypes.data for row in integers),
    )
    return imfs


@functools.cache
def _load() -> tuple[Callable[..., None], llvm.ExecutionEngine]:
    """The kernel, and the engine that owns its memory."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(cpu=CPU, features=FEATURES, opt=3, jit=True)
    code = _cached(lambda: _compile(machine))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    pointers = [ctypes.c_void_p] * (_DATA + _VECTOR_SCRATCH + _INTEGER_SCRATCH)
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * _SIZES, *pointers)
    return prototype(engine.get_function_address(_SYMBOL)), engine


def _compile(machine: llvm.TargetMachine) -> bytes:
    from numba import cfunc, config, types

    if config.DISABLE_JIT:  # type: ignore[attr-defined]  # numba sets its options at import
        raise PumpflowError("EEMD cannot be compiled while NUMBA_DISABLE_JIT is set")
    print("pumpflow: compiling the EEMD kernel for this processor (a few seconds, once)", file=sys.stderr)
    from pumpflow.signal.eemd.sifting import ensemble

    floats = [types.CPointer(types.float32)] * (_DATA + _VECTOR_SCRATCH)
    integers = [types.CPointer(types.int32)] * _INTEGER_SCRATCH
    signature = types.void(*[types.intp] * _SIZES, *floats, *integers)
    # With forceinline LLVM sees that nothing raises, and drops the wrapper's calls into numba's runtime.
    compiled = cfunc(signature, error_model="numpy", forceinline=True)(ensemble)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = _SYMBOL
    return machine.emit_object(module)


def _cached(make: Callable[[], bytes]) -> bytes:
    """The machine code, from the first folder that has it, or else made and kept in the first that takes it."""
    key = hashlib.sha256(f"{llvmlite.__version__} {llvm.get_process_triple()} {CPU} {FEATURES}".encode())
    for source in _SOURCES:
        key.update((_HERE / source).read_bytes())
    paths = [folder / f"eemd-{key.hexdigest()[:16]}.bin" for folder in _cache_folders()]
    for path in paths:
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            code, digest = stored[: -key.digest_size], stored[-key.digest_size :]
            if hashlib.sha256(code).digest() == digest:  # damaged code would crash the process
                return code
    code = make()
    for path in paths:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{path.name}.{os.getpid()}")
            partial.write_bytes(code + hashlib.sha256(code).digest())
            partial.replace(path)
            break
    return code


def _cache_folders() -> list[Path]:
    """Where numba would look. Never a shared temporary folder: whoever writes the file runs code here."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "pumpflow")]
    folders = [_HERE / "__pycache__"]
    with contextlib.suppress(RuntimeError):  # a container's user may have no home
        folders.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pumpflow"))
    return folders
