"""Traces a missing answer back to its cause. `finding` is what the judge calls."""
