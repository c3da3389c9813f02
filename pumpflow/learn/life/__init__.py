"""Remaining life: learnt from lives that ended in failure, or extrapolated from a clear trend."""
