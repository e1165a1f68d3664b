"""A gradebook of each released format, as SQL. These never change: later graders must open them whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import grader
from grader.gradebook.schema import MIGRATIONS
from tests.course import WRITTEN, Course, report_of, scores


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_stored_gradebook_keeps_its_scores_marks_and_draw(version, tmp_path):
    course = Course.make(tmp_path, WRITTEN)
    course.out.mkdir()
    with closing(sqlite3.connect(course.out / "gradebook.sqlite")) as database:
        database.executescript(Path(__file__).with_name(f"format-{version}.sql").read_text("utf-8"))
    stored, regraded = grader.results(course.out), grader.grade(course.assignment, [], course.out)
    for results in (stored, regraded):
        assert scores(results) == {"ada": 3.5, "bo": 2.5, "cy": None, "di": None}
        assert report_of(results, "ada").questions[2].adjustment.note == "Say why."
        assert report_of(results, "bo").questions[1].diagnosis == "rmse_for_mse"
    assert stored.reports[0].questions[0].value == regraded.reports[0].questions[0].value
