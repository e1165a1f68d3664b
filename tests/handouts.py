"""A released course with every kind of thing that a handout must keep to itself."""

import functools
import shutil
import tempfile
from pathlib import Path

from tests.course import ANSWER, MSE, SETUP, THETA, WRITTEN, Course, notebook_json

ROOMS = "rooms = 7000 + 919"
HALVE = "def halve(x):\n    return x / 2"
SOLVED = (THETA, MSE, ROOMS, HALVE, ANSWER)

MORE_SPEC = (
    """
[[question.mistake]]
diagnosis = "tripled"
value = "3 * private_error"
feedback = "This is three times too large."

[[question]]
variable = "rooms"
kind = "count"

[[question]]
variable = "halve"
kind = "function"
inputs = "private_inputs(rng)"
"""
    + WRITTEN
)
_HIDDEN = """# BEGIN HIDDEN
private_design, private_error = X, mse
def private_inputs(rng):
    return [(rng.normal(size=3),) for _ in range(3)]
# END HIDDEN"""


def make_course(root, more_spec=""):
    course = Course.make(root, MORE_SPEC + more_spec)
    course.edit_spec('design = "X"', 'design = "private_design"')
    solutions = (f"# BEGIN SOLUTION\n{code}\n# END SOLUTION" for code in SOLVED[:-1])
    cells = (SETUP, *solutions, _HIDDEN, "**Answer (why):** *Write your answer here.*")
    (root / "reference" / "rents.ipynb").write_text(notebook_json(*cells))
    return course


@functools.cache
def released():
    """A course and its handout's folder, made once and not to be changed."""
    import grader

    holder = tempfile.TemporaryDirectory(prefix="handout-")
    course = make_course(Path(holder.name, "course"))
    grader.release(course.assignment, Path(holder.name, "handout"))
    return course, Path(holder.name, "handout"), holder


def copy_handout(folder):
    return shutil.copytree(released()[1], folder)


def write_notebook(folder, *cells, name="mine.ipynb"):
    (folder / name).write_text(notebook_json(SETUP, *cells))
    return folder / name


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def verdicts(report):
    return {question.id: question.verdict for question in report.questions}
