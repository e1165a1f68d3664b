"""Runs notebooks on a Dask cluster. `executor` is what the workflows call."""
