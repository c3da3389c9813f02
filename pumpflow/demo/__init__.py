"""Simulated pumps and engines at the two papers' set-ups, and the project that `pumpflow demo` writes.

Neither paper's data is public. Accuracy on these simulators shows that the steps work, and is no evidence
about real machines.
"""
