"""The figures that the two papers print.

C. Wang, Z. Wang, J. Ma and H. Yuan, "Fault diagnosis for hydraulic pump based on EEMD-KPCA and LVQ",
Vibroengineering PROCEDIA 4 (2014), from page 188.

X. Jin, J. Feng, S. Du, G. Li and Y. Zhao, "Rotor fault classification technique and precision analysis with
kernel principal component analysis and multi-support vector machines" (2014).
"""

from pumpflow.settings.base import NORMAL

SLIPPER, VALVE_PLATE = "slipper loose", "valve plate wear"
PEDESTAL, OIL_TUBE, BLADE = "pedestal looseness", "oil tube crack", "turbine blade damage"

PUMP_RECALLS = {NORMAL: 1.0, SLIPPER: 1.0, VALVE_PLATE: 1.0}
"""Wang and others, section 3.4: all 30 test records were right."""

ENGINE_RECALLS = {NORMAL: 1.0, PEDESTAL: 0.9734, OIL_TUBE: 0.9823, BLADE: 0.9647}
"""Jin and others, table 3, KPCA-SVM."""

ENGINE_SENSORS = ("EGT", "FF", "WF", "EPR", "N1", "V1")
"""Exhaust gas temperature (°C), fuel flow (kg/h/daN), oil consumption (L/h), engine pressure ratio, the
low-pressure rotor's speed (r/min) and its vibration (in/s)."""

ENGINE_ROWS = {
    PEDESTAL: (
        (623, 0.533, 0.481, 1.928, 7352, 0.832),
        (630, 0.521, 0.483, 1.951, 7446, 0.757),
        (628, 0.514, 0.485, 1.935, 7273, 0.645),
        (620, 0.519, 0.484, 1.937, 7382, 0.636),
    ),
    OIL_TUBE: (
        (630, 0.547, 0.488, 1.914, 5640, 0.583),
        (629, 0.552, 0.491, 1.918, 5627, 0.624),
        (631, 0.539, 0.489, 1.909, 5633, 0.592),
        (629, 0.542, 0.490, 1.920, 5602, 0.595),
    ),
    BLADE: (
        (638, 0.530, 0.480, 1.930, 7753, 0.847),
        (641, 0.526, 0.475, 1.929, 7821, 0.853),
        (630, 0.528, 0.478, 1.929, 7816, 0.868),
        (640, 0.519, 0.471, 1.928, 7789, 0.816),
    ),
}
"""Jin and others, table 1: the only measured rows that they print. None is of a normal engine."""
