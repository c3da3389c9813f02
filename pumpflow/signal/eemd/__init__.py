"""Ensemble empirical mode decomposition: `ensemble.py` is the way in, and the rest is its compiled kernel."""
