"""One report as a table for a notebook's output, where the notebook's own styles apply."""

from grader.reports import page
from grader.reports.models import Report


def table(report: Report) -> str:
    return page.render("jupyter.html", report=report)
