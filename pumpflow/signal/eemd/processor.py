"""The processor that the kernel is compiled for."""

import contextlib
import os

import llvmlite.binding as llvm


def _processor() -> tuple[str, str]:
    """LLVM's name for the processor to compile for, and its features. Numba's variables override the host's."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), ""
    if not name:
        name = llvm.get_host_cpu_name()
        with contextlib.suppress(RuntimeError):  # on some platforms LLVM knows the name alone
            features = llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


CPU, FEATURES = _processor()
WIDTH = 16 if "+avx512f" in FEATURES else 8
"""The trials that are sifted at once."""
