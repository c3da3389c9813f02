"""Dagster resources: the store, and the Dask scheduler that does the work."""
