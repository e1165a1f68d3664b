"""Where notebooks run."""

from dataclasses import dataclass
from pathlib import Path

from grader.assignment.assignment import Assignment
from grader.execution.local import LocalExecutor
from grader.model.runs import Executor


@dataclass(frozen=True)
class Machines:
    jobs: int | None = None
    sandbox: bool = True
    private: tuple[Path, ...] = ()
    """What submissions must not read, beside the assignment's own secrets and the results."""
    nice: int = 0
    """How far the kernels on this machine give way to other processes."""

    def executor(self, assignment: Assignment, *results: Path) -> Executor:
        return LocalExecutor(
            jobs=self.jobs,
            sandbox=self.sandbox,
            private_paths=[*assignment.private_paths, *results, *self.private],
            memory_mb=assignment.spec.limits.memory_mb,
            nice=self.nice,
        )
