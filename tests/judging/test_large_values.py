"""Values near the bounds on what leaves a kernel."""

import pytest

from grader.errors import SpecError
from tests.course import MSE, SETUP, SPEC, THETA, Course, notebook_json, report_of

WIDE = """X = np.column_stack([np.ones(50_000), np.cos(np.outer(np.arange(50_000), np.arange(1, 90)))])
y = np.resize(rent, 50_000)
theta = np.linalg.solve(X.T @ X, X.T @ y)"""
REUSES_X = THETA.replace("theta", "other")
TOO_WIDE = "X = np.hstack([X, X])"


def course_with(root, *solution):
    course = Course.make(root)
    question = '[[question]]\nvariable = "theta"\nkind = "fit"\nmatrix = "X"\ndesign = "X"\ntarget = "y"\n'
    course.spec.write_text(SPEC.partition("[[question]]")[0] + question)
    cells = (f"# BEGIN SOLUTION\n{code}\n# END SOLUTION" for code in solution)
    (root / "reference" / "rents.ipynb").write_text(notebook_json(SETUP, *cells))
    return course


def test_a_large_matrix_earns_what_a_small_one_does_or_goes_to_review(tmp_path):
    course = course_with(tmp_path, WIDE)
    course.hand_in("reuses", WIDE, REUSES_X)
    course.hand_in("too-wide", f"{WIDE}\n{TOO_WIDE}")
    results = course.grade()
    (reuses,), (too_wide,) = (report_of(results, name).questions for name in ("reuses", "too-wide"))
    assert (reuses.score, reuses.diagnosis) == (0.75, "overwritten")
    assert (too_wide.score, too_wide.diagnosis, too_wide.needs_review) == (0, "not_kept", True)
    assert "`X` held after cell 2, because it has over 8,000,000 numbers" in too_wide.feedback


def test_a_reference_past_the_bound_is_refused_with_the_bound(tmp_path):
    course = course_with(tmp_path, WIDE.replace("(1, 90)", "(1, 170)"))
    course.hand_in("ada", WIDE)
    with pytest.raises(
        SpecError, match="could not keep the design `X`, because it has over 8,000,000 numbers"
    ):
        course.grade()


def test_a_value_that_was_not_kept_is_flagged_beside_partial_credit_or_an_error(tmp_path):
    course, huge = Course.make(tmp_path), "mse = np.zeros(9_000_000)"
    course.hand_in("partial", THETA, huge, f"{MSE} / 2")
    course.hand_in("failed", THETA, huge, "mse = 1 / 0")
    results = course.grade()
    partial, failed = (report_of(results, name).questions[1] for name in ("partial", "failed"))
    assert (partial.verdict, partial.diagnosis, failed.diagnosis) == ("partial", "half_mse", "error")
    for answer in (partial, failed):
        assert answer.needs_review
        assert "could not keep what `mse` held after cell 3" in answer.feedback
