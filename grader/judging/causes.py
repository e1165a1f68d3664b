"""Why an answer is missing: the first thing that went wrong, and not the errors that followed from it."""

from dataclasses import dataclass

from grader.model.notebook import Notebook
from grader.model.runs import Run


@dataclass(frozen=True)
class Cause:
    cell: int | None
    diagnosis: str
    feedback: str
    needs_review: bool = False


def first_cause(path: str, notebook: Notebook, run: Run) -> Cause | None:
    """The failure that left `path` unset or stale, if there is one."""
    name = path.partition("[")[0].partition(".")[0]
    code = notebook.code()
    for cell, failure in sorted(run.failures.items()):
        if run.last(path) is None and name in code.get(cell, ""):
            return Cause(cell, "error", f"Cell {cell} failed with {failure.name}: {failure.message}")
    return None


def notebook_remarks(notebook: Notebook, run: Run) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Notes for the student, and flags for the TA, on the notebook as a whole."""
    return tuple(f"The grader does not have the package `{name}`." for name in run.missing_packages), ()
