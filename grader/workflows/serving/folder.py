"""Keeps a served gradebook's reports at hand, and the files in its folder current."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from grader.errors import GraderError
from grader.gradebook.attempts import Attempt
from grader.gradebook.book import Gradebook
from grader.model.submission import Student
from grader.reports.similarity import SimilarPair
from grader.workflows.results import Result, Results
from grader.workflows.terms import Terms

_LONGEST_DELAY = 60
_PAUSE = 0.25

_log = logging.getLogger(__name__)


class LiveResults(Results):
    """Composes a report again only when something behind it has changed."""

    def __init__(self, gradebook: Gradebook) -> None:
        super().__init__(gradebook)
        self.pairs: tuple[SimilarPair, ...] = ()
        """As they were when the folder was last written."""
        self._known: dict[str, tuple[Terms, Attempt | Student, Result]] = {}
        self._lock = threading.RLock()

    def of_attempt(self, attempt: Attempt, later: Collection[str] = ()) -> Result:
        if later:
            return super().of_attempt(attempt, later)
        return self._recall(attempt.submission.student.id, attempt, partial(super().of_attempt, attempt))

    def of_absent(self, student: Student) -> Result:
        return self._recall(student.id, student, partial(super().of_absent, student))

    def _recall(self, student: str, source: Attempt | Student, compose: Callable[[], Result]) -> Result:
        with self._lock:
            terms, known = self.terms, self._known.get(student)
            if known is None or known[0] is not terms or known[1] != source:
                known = self._known[student] = terms, source, compose()
            return known[2]

    @contextmanager
    def deciding(self) -> Iterator[set[str]]:
        """A transaction for what staff decide by hand. Add to the set each student whom it touches."""
        # Composed beforehand, so that nobody waits for the gradebook meanwhile.
        self.everybody()
        touched: set[str] = set()
        with self._lock, self.gradebook.database.transaction():
            try:
                yield touched
            finally:
                for student in touched:
                    self._known.pop(student, None)

    def similar(self) -> tuple[SimilarPair, ...]:
        self.pairs = super().similar()
        return self.pairs


class Writer:
    """Writes the folder once the queue is quiet, or after a minute of a rush."""

    def __init__(self, results: Results, busy: Callable[[], bool]) -> None:
        self._results, self._busy = results, busy
        self._outdated, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_current, name="folder")
        self._thread.start()

    def outdated(self) -> None:
        self._outdated.set()

    def close(self) -> None:
        self._closing.set()
        self._outdated.set()
        self._thread.join()
        self._write()

    def _keep_current(self) -> None:
        while self._outdated.wait():
            latest = time.monotonic() + _LONGEST_DELAY
            while not self._closing.wait(_PAUSE) and self._busy() and time.monotonic() < latest:
                pass
            self._outdated.clear()
            if self._closing.is_set():
                return
            began = time.thread_time()
            self._write()
            # However quickly a TA marks, this takes a small share of the processor that pages need.
            self._closing.wait(3 * (time.thread_time() - began))

    def _write(self) -> None:
        try:
            self._results.write_all()
        except Exception as error:  # Nobody called for this, and the thread has to live on.
            _log.error(
                "The results folder is not up to date, though its gradebook is: %s",
                error,
                exc_info=not isinstance(error, GraderError),
            )
