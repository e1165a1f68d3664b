"""An assignment: its spec, its data and draws, its reference and its handout."""
