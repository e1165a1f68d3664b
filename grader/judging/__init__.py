"""The key, kinds, tolerances and diagnoses. Everything here is pure: no I/O, and no student code."""
