"""The checks of `grader verify`, and the runs that they share."""
