"""The demo, from installs outside the checkout."""

import csv
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from grader.assignment.loading import load_assignment

ROOT = Path(__file__).parents[1]
PROJECT = ("grader", "assignments", "reference", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Pip builds the wheel from a git URL. The libraries are borrowed, as installing them takes minutes."""
    folder = tmp_path_factory.mktemp("installed")
    (repo := folder / "repo").mkdir()
    for name in PROJECT:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, repo / name)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.org")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        call(*git, *step, cwd=repo)
    pip = (sys.executable, "-m", "pip")
    call(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, f"git+{repo.as_uri()}")
    shutil.rmtree(repo)
    venv.create(folder / "venv", symlinks=True)
    call(*pip, "--python", folder / "venv/bin/python", "install", "--no-deps", *folder.glob("*.whl"))
    (site,) = folder.glob("venv/lib/python*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv/bin/grader", site


def test_the_demo_gives_each_made_up_student_the_score_they_were_made_for(installed, tmp_path):
    assert "30 students" in call(installed[0], "demo", cwd=tmp_path)
    assignment = load_assignment("beer-regression")
    made = runpy.run_path(str(assignment.folder / "classroom.py"))["make_class"](
        assignment, tmp_path / "again"
    )
    with (tmp_path / "demo" / "grades.csv").open(encoding="utf-8-sig") as file:
        scores = {
            row["student"]: float(row["score"]) if row["score"] else None for row in csv.DictReader(file)
        }
    assert scores == {student: expected.score for student, expected in made.items()}


def test_a_submission_cannot_read_the_references_in_site_packages(installed, tmp_path):
    command, site = installed
    reference = site / "grader" / "bundled" / "reference" / "array-regression.ipynb"
    (tmp_path / "eve.py").write_text(
        "import json\n"
        f"cells = json.load(open({str(reference)!r}))['cells']\n"
        "exec('\\n'.join(''.join(cell['source']) for cell in cells if cell['cell_type'] == 'code'))\n"
    )

    def score(option):
        call(command, "grade", "array-regression", "eve.py", "--out", option.strip("-"), option, cwd=tmp_path)
        with (tmp_path / option.strip("-") / "grades.csv").open(encoding="utf-8-sig") as file:
            return float(next(csv.DictReader(file))["score"])

    assert score("--sandbox") == 0 < score("--no-sandbox")
