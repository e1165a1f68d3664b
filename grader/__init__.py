"""An autograder for regression homework. Each function here does what the command of its name does."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from grader.errors import GraderError, InputError, SandboxError, SpecError

if TYPE_CHECKING:
    from grader.reports.models import ClassReport, QuestionReport, Report
    from grader.workflows.adjust import adjust, adjust_from, extend
    from grader.workflows.authoring.init import init
    from grader.workflows.authoring.new import new
    from grader.workflows.checking.check import check
    from grader.workflows.checking.live import check_live
    from grader.workflows.doctor import doctor
    from grader.workflows.export import export
    from grader.workflows.grade import grade
    from grader.workflows.releasing.release import release
    from grader.workflows.results import results
    from grader.workflows.verifying.verify import verify

# Kernels and `--help` import this package too, so nothing heavy loads until it is asked for.
_HOMES = {
    "grader.reports.models": ("ClassReport", "QuestionReport", "Report"),
    "grader.workflows.adjust": ("adjust", "adjust_from", "extend"),
    "grader.workflows.checking.check": ("check",),
    "grader.workflows.doctor": ("doctor",),
    "grader.workflows.export": ("export",),
    "grader.workflows.grade": ("grade",),
    "grader.workflows.authoring.init": ("init",),
    "grader.workflows.checking.live": ("check_live",),
    "grader.workflows.authoring.new": ("new",),
    "grader.workflows.releasing.release": ("release",),
    "grader.workflows.results": ("results",),
    "grader.workflows.verifying.verify": ("verify",),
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
    "check",
    "check_live",
    "doctor",
    "export",
    "extend",
    "grade",
    "init",
    "new",
    "release",
    "results",
    "verify",
]


def __getattr__(name: str) -> Any:
    # Students leave these calls in the notebooks that they hand in.
    if name in ("check", "check_live") and "GRADER_KERNEL" in os.environ:
        return lambda *_, **__: None
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'grader' has no attribute {name!r}")
