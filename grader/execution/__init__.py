"""Runs notebooks in kernels, and takes their values out as inert data. It never holds a key."""
