"""A run against the key. A pure function, so a changed key regrades a class with no kernel."""

import numpy as np

from grader.assignment.questions import Question
from grader.errors import did_you_mean
from grader.judging.answers import answers_to, function_lost, given, lookalike_answers
from grader.judging.assessing import Assessor
from grader.judging.causes import first_cause, notebook_remarks
from grader.judging.diagnoses import DIAGNOSES, Finding
from grader.judging.forms import wrong_form
from grader.judging.key import Key
from grader.judging.kinds.base import Answer, Marked
from grader.judging.preview import preview
from grader.judging.truth import Entry
from grader.judging.written import written_answer
from grader.model.judgement import Judged, Judgement, Verdict
from grader.model.notebook import Notebook
from grader.model.runs import Run

_VERDICTS: dict[float, Verdict] = {1: "correct", 0: "wrong"}
_TRIES = 8
_TRIES_AT_A_CONSTANT = 2
_MOST_LOOKED_AT = 50
_UNCHECKED = (
    "The form is right. This answer is the same on every draw, so checking its value here would give it away."
)


def judge(key: Key, run: Run, notebook: Notebook) -> Judged:
    """Safe to call from many threads."""
    marked: dict[str, Marked] = {}
    judgements = {}
    with np.errstate(all="ignore"):
        for entry in sorted(key.entries, key=lambda entry: entry.question.of is not None):
            question = entry.question
            if question.kind == "written":
                judgements[question.id] = written_answer(question, run, notebook, key.handout)
                continue
            marked[question.id] = _mark(Assessor(entry, key.entries, marked), key, run)
            judgements[question.id] = _judgement(key, marked[question.id], run, notebook)
    notes, flags = notebook_remarks(notebook, run)
    return Judged(
        questions=tuple(judgements[entry.question.id] for entry in key.entries), notes=notes, flags=flags
    )


def _mark(assessor: Assessor, key: Key, run: Run) -> Marked:
    entry = assessor.entry
    answers = answers_to(entry.question, run)
    if entry.question.inputs and (cell := function_lost(entry.question, run)):
        # It is gone by the time that functions are called, so a person has to judge it.
        detail = f"Cell {cell} gives `{entry.question.variable}` a value that cannot be called."
        return Marked(entry, (Answer(None, cell),), Finding(detail=detail, review=True))
    if not answers:
        return _unanswered(assessor, key, run)
    if entry.form:
        return Marked(entry, answers, wrong_form(entry.question, entry.form, answers[-1]) or Finding())
    finding = assessor.assess(answers[-1])
    if finding.right or finding.diagnosis in ("carried_error", "pasted"):
        return Marked(entry, answers, finding)
    for earlier in reversed(answers[-_MOST_LOOKED_AT:-1]):
        if assessor.passes(earlier):
            overwritten = _second_chance(
                entry, "overwritten", f"It was right after cell {earlier.cell}.", len(answers)
            )
            better = _share(key, entry.question, overwritten) >= _share(key, entry.question, finding)
            return Marked(entry, answers, overwritten if better else finding)
    return Marked(entry, answers, finding)


def _unanswered(assessor: Assessor, key: Key, run: Run) -> Marked:
    entry, question = assessor.entry, assessor.entry.question
    lookalikes = lookalike_answers(question, run, key.task.watch)
    for note, answer in [] if entry.form else lookalikes[:_MOST_LOOKED_AT]:
        if assessor.passes(answer):
            return Marked(entry, (answer,), _second_chance(entry, "misnamed", note, len(lookalikes)))
    if lookalikes:
        return Marked(entry, (lookalikes[0][1],), Finding(detail=lookalikes[0][0], blank=True))
    path = _unset(question, run)
    if question.inputs and question.id in run.calls:
        return Marked(entry, (), Finding(detail=f"`{path}` does not return anything yet.", blank=True))
    names = [name for name in run.lookalikes.get(path, ()) if name not in key.task.watch]
    if question.inputs and names:
        # Only the function that was asked for is called, so a person has to judge this one.
        return Marked(
            entry,
            (),
            Finding(
                "misnamed",
                f"`{path}` was never defined.{did_you_mean(path, names)}",
                forfeit=True,
                review=True,
                blank=True,
            ),
        )
    return Marked(entry, (), Finding(detail=f"`{path}` was never given a value.", blank=True))


def _unset(question: Question, run: Run) -> str:
    return question.matrix if question.matrix and not given(run, question.matrix) else question.variable or ""


def _second_chance(entry: Entry, diagnosis: str, detail: str, tries: int) -> Finding:
    """Credit for a right value that is not the answer, unless values were tried in turn."""
    allowed = _TRIES if entry.public else _TRIES_AT_A_CONSTANT
    if entry.question.kind == "choice" or isinstance(entry.hidden.value, bool | str):
        allowed = 1
    if tries <= allowed:
        return Finding(diagnosis, detail)
    return Finding(
        diagnosis,
        f"{detail} With {tries} values tried, it earns nothing by itself.",
        forfeit=True,
        review=True,
    )


def _share(key: Key, question: Question, finding: Finding) -> float:
    if finding.right or finding.forfeit or finding.diagnosis is None:
        return float(finding.right)
    if finding.diagnosis in question.credit:
        return question.credit[finding.diagnosis]
    default = DIAGNOSES[finding.diagnosis].credit if finding.credit is None else finding.credit
    return key.credit.get(finding.diagnosis, default)


def _judgement(key: Key, marked: Marked, run: Run, notebook: Notebook) -> Judgement:
    entry, question, finding = marked.entry, marked.entry.question, marked.finding
    answer = marked.answers[-1] if marked.answers else Answer(None)
    share = _share(key, question, finding)
    verdict: Verdict = "missing" if finding.blank else _VERDICTS.get(share, "partial")
    feedback, diagnosis, cell, review = _feedback(finding), finding.diagnosis, answer.cell, finding.review
    unchecked = entry.form is not None and finding == Finding()
    if unchecked:
        verdict, feedback = "unchecked", _UNCHECKED
    elif not share and diagnosis != "pasted":
        path = _unset(question, run) if finding.blank else question.variable or ""
        if cause := first_cause(path, notebook, run):
            feedback, diagnosis, cell = cause.feedback, cause.diagnosis, cause.cell
            review = review or cause.needs_review
    shows_value = answer.value is not None
    return Judgement(
        id=question.id,
        title=question.title,
        score=None if unchecked else question.points * share,
        max_score=question.points,
        verdict=verdict,
        diagnosis=diagnosis,
        feedback=feedback,
        value=preview(answer.value) if shows_value else None,
        expected=preview(entry.hidden.value)
        if key.show_expected and not (entry.form or question.inputs)
        else None,
        cell=cell,
        needs_review=review,
    )


def _feedback(finding: Finding) -> str:
    if finding.diagnosis and finding.credit is None:
        return f"{DIAGNOSES[finding.diagnosis].feedback} {finding.detail}".strip()
    return finding.detail or ("" if finding.right else "This is not the right value.")
