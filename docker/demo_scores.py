"""Holds the scores in ./demo against those that the demo's class was written to earn."""

import runpy
import sys
import tempfile
from pathlib import Path

import grader
from grader.assignment.loading import load_assignment

assignment = load_assignment("beer-regression")
with tempfile.TemporaryDirectory() as folder:
    expected = runpy.run_path(str(assignment.folder / "classroom.py"))["make_class"](assignment, Path(folder))
scores = {report.student: report.raw_score for report in grader.results("demo").reports}
if wrong := [
    f"{student}: {scores.get(student, 'no report')}, not {each.score}"
    for student, each in expected.items()
    if scores.get(student, "no report") != each.score
]:
    sys.exit("\n".join(wrong))
print(f"All {len(expected)} scores are as expected.")
