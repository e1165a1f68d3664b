"""What staff decided by hand. Marks are only ever added, so their history is kept."""

from dataclasses import astuple, dataclass
from datetime import datetime

from grader.gradebook.database import Database


@dataclass(frozen=True)
class Mark:
    student: str
    question: str
    points: float | None
    """None hands the question back to the judge."""
    note: str
    author: str
    made_at: str
    work: str | None
    """The digest of the work that its author saw."""


class MarkStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, mark: Mark) -> None:
        self._database.query("INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *astuple(mark))

    def in_force(self, student: str) -> dict[str, Mark]:
        """By question."""
        rows = self._database.query("SELECT * FROM marks WHERE student = ? ORDER BY id", student)
        latest = {row["question"]: Mark(*row[1:]) for row in rows}
        return {question: mark for question, mark in latest.items() if mark.points is not None}

    def extend(self, student: str, due: datetime) -> None:
        self._database.query("INSERT OR REPLACE INTO extensions VALUES (?, ?)", student, due.isoformat())

    def extension(self, student: str) -> datetime | None:
        due = self._database.value("SELECT due FROM extensions WHERE student = ?", student)
        return None if due is None else datetime.fromisoformat(due)
