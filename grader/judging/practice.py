"""The key that students get: enough to judge what depends on the target, and nothing else."""

from collections.abc import Collection

from grader.judging.forms import form_of
from grader.judging.key import Key
from grader.judging.numeric import number
from grader.judging.truth import Entry, Problem, Truth

_BY_ROWS = frozenset(
    {"sse_for_mse", "mse_for_sse", "sum_for_mae", "sse_over_variance", "mean_loglik", "degrees_of_freedom"}
)
"""Mistakes whose value, beside the right one, spells out the number of rows."""


def for_handout(key: Key) -> Key:
    """Whatever this key passes, the full one passes."""
    withheld = {
        entry.question.id
        for entry in key.entries
        if entry.question.id in key.constant and not entry.question.public
    }
    secrets = {number(entry.hidden.value) for entry in key.entries if entry.question.id in withheld}
    entries = []
    for entry in key.entries:
        question, truth = entry.question, entry.hidden
        # Fitted values, one for each row, would give away a count of those rows.
        counts_rows = truth.span is not None and truth.span.fitted.size in secrets
        # Expressions are the reference's code. Only whether there is one matters to the judge.
        blanked = {name: "_" for name in ("design", "target", "inputs") if getattr(question, name)}
        if question.design:
            blanked["design"] = f"_{[other.question.design for other in key.entries].index(question.design)}"
        bare = question.model_copy(update={**blanked, "predictions": None, "features": None, "mistakes": ()})
        if question.id in withheld or counts_rows:
            bare = bare.model_copy(update={"credit": {}})
            entries.append(Entry(question=bare, hidden=Truth(), form=form_of(question, truth.value)))
        else:
            public = entry.public and _reduced(entry.public, secrets)
            entries.append(Entry(question=bare, hidden=_reduced(truth, secrets), public=public))
    return key.model_copy(update={"entries": tuple(entries), "warnings": (), "untold": ()})


def _reduced(truth: Truth, secrets: Collection[float | None]) -> Truth:
    def summary(problem: Problem) -> Problem:
        rows = None if problem.rows in secrets else problem.rows
        return Problem(factor=problem.factor, rows=rows, target=problem.target if truth.span else None)

    changes = {"other_rows": tuple(map(summary, truth.other_rows))}
    reduced = truth.model_copy(update={**changes, "problem": truth.problem and summary(truth.problem)})
    if truth.span:
        # The number of the reference's coefficients is the dimension of its encoding.
        fitted = Problem(factor=None, rows=None, target=reduced.problem and reduced.problem.target)
        return reduced.model_copy(
            update={
                "value": truth.span.fitted,
                "model": None,
                "picks": (),
                "problem": fitted,
                "other_rows": (),
            }
        )
    if reduced.problem and reduced.problem.rows is None:
        kept = tuple(known for known in truth.mistakes if known.diagnosis not in _BY_ROWS)
        return reduced.model_copy(update={"mistakes": kept})
    return reduced
