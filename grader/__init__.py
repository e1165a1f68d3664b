"""An autograder for regression homework. Each function here does what the command of its name does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from grader.errors import GraderError, InputError, SandboxError, SpecError

if TYPE_CHECKING:
    from grader.reports.models import ClassReport, QuestionReport, Report
    from grader.workflows.adjust import adjust, adjust_from, extend
    from grader.workflows.doctor import doctor
    from grader.workflows.export import export
    from grader.workflows.grade import grade
    from grader.workflows.results import results

# Kernels and `--help` import this package too, so nothing heavy loads until it is asked for.
_HOMES = {
    "grader.reports.models": ("ClassReport", "QuestionReport", "Report"),
    "grader.workflows.adjust": ("adjust", "adjust_from", "extend"),
    "grader.workflows.doctor": ("doctor",),
    "grader.workflows.export": ("export",),
    "grader.workflows.grade": ("grade",),
    "grader.workflows.results": ("results",),
}

__all__ = [
    "ClassReport",
    "GraderError",
    "InputError",
    "QuestionReport",
    "Report",
    "SandboxError",
    "SpecError",
    "adjust",
    "adjust_from",
    "doctor",
    "export",
    "extend",
    "grade",
    "results",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'grader' has no attribute {name!r}")
