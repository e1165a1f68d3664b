"""A `[[question]]` of the spec."""

from typing import Annotated, Literal

from pydantic import Field

from grader.model.base import Model

Share = Annotated[float, Field(ge=0, le=1)]

Kind = Literal[
    "value", "choice", "count", "shape", "onehot_dim",
    "coefficients", "fit",
    "mse", "rmse", "mae", "sse", "fvu", "r2", "loglik", "loss",
    "function", "written",
]  # fmt: skip


class Mistake(Model):
    """A wrong answer that the author expects."""

    diagnosis: str
    """A stable name for it, in lower case with underscores."""
    value: str
    """An expression in the reference's namespace. For a function, one that gives the mistaken function."""
    feedback: str
    """What the student is told."""
    credit: Share = 0
    """The share of the question's points that it earns."""


class Question(Model):
    id: str
    """The question's name in reports. The default is the variable."""
    variable: str | None = None
    """A name, or a path such as `answers['Q1'][:2]` or `model.coef_`. A written answer needs none."""
    kind: Kind = "value"
    points: float = Field(default=1, ge=0, allow_inf_nan=False)
    title: str | None = None
    """A few words that reports show beside the id."""
    rtol: float | None = Field(default=None, gt=0, lt=1)
    """The relative tolerance, in place of the kind's own."""
    public: bool = False
    """Lets the pre-check judge an answer that no draw changes, which gives that answer away."""
    design: str | None = None
    """The design matrix, in the reference. On a metric, that of the held-out rows."""
    target: str | None = None
    """The values to predict, in the reference. On a metric, those of the held-out rows."""
    features: tuple[str, ...] | None = None
    """What feedback calls each column of the design."""
    matrix: str | None = None
    """For a `fit`: the variable that holds the student's own design matrix."""
    iterative: bool = False
    """For `coefficients`: they are found by an optimiser, so judge them by their predictions."""
    of: str | None = None
    """The id of the question whose model a metric or a loss scores."""
    options: tuple[str, ...] | None = None
    """For a `choice`: what may be chosen."""
    inputs: str | None = None
    """For a `function`: an expression in the reference that gives a list of argument tuples from `rng`."""
    judged_by: Literal["value", "batches", "initialisation"] = "value"
    """For a `function`: compare what it returns with the reference's, or test a property of it."""
    credit: dict[str, Share] = Field(default_factory=dict)
    """The share of the points for each diagnosis, in place of its default."""
    mistakes: tuple[Mistake, ...] = Field(default=(), alias="mistake")
