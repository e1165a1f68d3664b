"""The SQLite store of a class: attempts, draws, runs and marks by hand."""
