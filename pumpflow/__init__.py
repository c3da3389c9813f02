"""Fault diagnosis for fleets of hydraulic pumps and aero engines."""
