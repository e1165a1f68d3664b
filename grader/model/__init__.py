"""The plain data that passes between the layers: notebooks, values, runs and submissions."""
