"""`assignment.toml` as models."""

from datetime import datetime

from pydantic import Field

from grader.assignment.questions import Question, Share
from grader.model.base import Model
from grader.model.limits import Limits


class Data(Model):
    file: str
    """The name under which notebooks find the data. The file stands beside the spec, or is generated."""
    target: str | None = None
    """The column that draws change. Without it, grading uses the file as it is."""
    generator: str | None = None
    """A Python file beside the spec, whose `generate()` returns the data file's bytes."""


class Deadline(Model):
    due: datetime
    """With an offset, or a local time in `timezone`."""
    timezone: str | None = None
    """A name such as `America/Los_Angeles`. LMS times that have no zone are read in it too."""
    grace_minutes: float = Field(default=0, ge=0, allow_inf_nan=False)
    penalty_per_day: Share = 0
    """The share of the maximum score that each started day costs."""
    extensions: dict[str, datetime] = Field(default_factory=dict)
    """A due time of their own, by student, LMS id or email."""


class Spec(Model):
    title: str
    data: Data | None = None
    limits: Limits = Field(default_factory=Limits)
    deadline: Deadline | None = None
    show_expected: bool = False
    """Whether feedback shows the expected values."""
    credit: dict[str, Share] = Field(default_factory=dict)
    """The share of the points for each diagnosis, in every question."""
    questions: tuple[Question, ...] = Field(alias="question", min_length=1)

    @property
    def max_score(self) -> float:
        return sum(question.points for question in self.questions)
