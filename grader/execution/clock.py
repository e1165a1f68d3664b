"""The time that a notebook is charged."""

import time

from grader.execution.process import Process

_BRIEF_SECONDS = 0.01


class Clock:
    """Times one cell or call.

    It counts the time that the grader waited for the kernel or worked on its messages, less the time that
    the kernel waited for a processor. So neither a busy machine nor a suspended grader causes a timeout.
    A notebook can keep the processors busy itself, so it is never charged less than their time.
    """

    def __init__(self, process: Process) -> None:
        self._process = process
        self._waited = 0.0
        self._started = time.thread_time()
        self._baseline: tuple[float, float, float] | None = None

    def waited(self, seconds: float) -> None:
        self._waited += seconds

    def elapsed(self) -> float:
        return self._waited + time.thread_time() - self._started

    def charged(self) -> float:
        elapsed = self.elapsed()
        # Most cells end sooner than it would be worth asking the system about them.
        if elapsed < _BRIEF_SECONDS:
            return elapsed
        cpu, queued = self._process.usage()
        self._baseline = self._baseline or (elapsed, cpu, queued)
        before, cpu_before, queued_before = self._baseline
        return before + max(elapsed - before - (queued - queued_before), cpu - cpu_before)

    def patience(self) -> float:
        """How long to wait before looking at the clock again."""
        return min(0.1, max(_BRIEF_SECONDS, self.elapsed() / 2))
