"""The handout as a notebook file."""

import json
from collections.abc import Sequence
from typing import Any

from grader.assignment.assignment import Assignment
from grader.assignment.markers import has_solution
from grader.errors import SpecError
from grader.model.notebook import Cell, Notebook


def handout_bytes(
    assignment: Assignment, *, introduction: Sequence[Cell] = (), closing: Sequence[Cell] = ()
) -> bytes:
    """The handout, with `introduction` under its opening text and `closing` at its end."""
    if not has_solution(assignment.reference.notebook):
        raise SpecError(
            f"{assignment.reference_path}: no solution is marked, so the handout would give everything away. "
            "Put each one between `# BEGIN SOLUTION` and `# END SOLUTION`."
        )
    cells = assignment.handout.cells
    opening = 1 if cells and cells[0].kind == "markdown" else 0
    return notebook_bytes(Notebook(cells=(*cells[:opening], *introduction, *cells[opening:], *closing)))


def notebook_bytes(notebook: Notebook) -> bytes:
    """An nbformat 4.5 file with no outputs. The same cells always give the same bytes."""
    document = {
        "cells": [_cell_json(cell, number) for number, cell in enumerate(notebook.cells, start=1)],
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return (json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def _cell_json(cell: Cell, number: int) -> dict[str, Any]:
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if cell.kind == "code" else {}
    source = cell.source.splitlines(keepends=True)
    return {"cell_type": cell.kind, "id": f"cell-{number}", "metadata": {}, "source": source, **unrun}
