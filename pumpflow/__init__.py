"""Fault diagnosis for fleets of hydraulic pumps and aero engines.

Each name is imported when it is first used, so that using the estimators loads neither Dagster nor Dask.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pumpflow.definitions import build_definitions
    from pumpflow.diagnoser import Diagnosis, load_model
    from pumpflow.errors import PumpflowError
    from pumpflow.frames import (
        read_alerts,
        read_diagnoses,
        read_features,
        read_history,
        read_status,
        read_symptoms,
        read_trends,
    )
    from pumpflow.learn.estimators.kpca import KPCA
    from pumpflow.learn.estimators.lssvm import LSSVM
    from pumpflow.learn.estimators.lvq import LVQ
    from pumpflow.learn.estimators.search import LSSVMCV
    from pumpflow.notebook import unit_charts
    from pumpflow.signal.eemd.energy import IMFEnergy
    from pumpflow.signal.eemd.ensemble import eemd

_MODULES = {
    "build_definitions": "definitions",
    "Diagnosis": "diagnoser",
    "load_model": "diagnoser",
    "PumpflowError": "errors",
    "read_alerts": "frames",
    "read_diagnoses": "frames",
    "read_features": "frames",
    "read_history": "frames",
    "read_status": "frames",
    "read_symptoms": "frames",
    "read_trends": "frames",
    "KPCA": "learn.estimators.kpca",
    "LSSVM": "learn.estimators.lssvm",
    "LVQ": "learn.estimators.lvq",
    "LSSVMCV": "learn.estimators.search",
    "unit_charts": "notebook",
    "eemd": "signal.eemd.ensemble",
    "IMFEnergy": "signal.eemd.energy",
}
__all__ = [
    "KPCA",
    "LSSVM",
    "LSSVMCV",
    "LVQ",
    "Diagnosis",
    "IMFEnergy",
    "PumpflowError",
    "build_definitions",
    "eemd",
    "load_model",
    "read_alerts",
    "read_diagnoses",
    "read_features",
    "read_history",
    "read_status",
    "read_symptoms",
    "read_trends",
    "unit_charts",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pumpflow' has no attribute {name!r}")
    return getattr(import_module(f"pumpflow.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
