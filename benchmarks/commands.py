"""The commands for one assignment or a small class, from empty caches. Prints a Markdown table."""

import os
import shutil
import statistics
from functools import partial
from pathlib import Path

from benchmarks import peers, timing, workloads

SIZE = 20
ASSIGNMENTS = {
    "5,000 rows": workloads.small_pandas,
    "50,000 rows": partial(workloads.small_pandas, rows=50_000),
    "beer-regression": workloads.beer,
}


def seconds(*arguments: object, **options) -> str:
    return f"{timing.grader(*arguments, **options).seconds:.1f} s"


def measure(class_: workloads.Class, folder: Path) -> list[str]:
    assignment, course, handout = class_.load(), folder / "course", folder / "handout"
    handed_in = min(class_.inbox.iterdir())
    released = seconds("release", class_.assignment, "--out", handout, cwd=folder)
    notebook = shutil.copy(handed_in, handout)
    checked = timing.grader("check", notebook, cwd=handout, allowed=(0, 1)).seconds
    plain = peers.seconds_each(class_, 1, ("nbclient",))["nbclient"]
    call = f"import grader; grader.grade({class_.assignment!r}, 'class/inbox', 'api', jobs={timing.JOBS})"
    home = os.environ | {"GRADER_HOME": str(folder / "api-home")}
    graded = timing.grade(class_, folder / "out"), timing.python("-c", call, env=home, cwd=folder)
    solution = shutil.copy(assignment.reference_path, handout / "solution.ipynb")
    return [
        seconds("init", course),
        seconds("new", "mine", "--from", solution, cwd=course),
        seconds("verify", class_.assignment, cwd=folder),
        released,
        f"{checked:.1f} s",
        f"{plain:.1f} s",
        *(f"{each.seconds:.1f} s" for each in graded),
    ]


def main() -> None:
    columns = ("Assignment", "`init`", "`new`", "`verify`", "`release`", "`check`", "Plain nbclient")
    columns += (f"`grade`, {SIZE} submissions", "`grader.grade()`")
    timing.row(*columns)
    timing.row(*["---"] * len(columns))
    for name, make in ASSIGNMENTS.items():
        with timing.scratch() as folder:
            timing.row(name, *measure(make(folder / "class", SIZE, 0), folder))
    with timing.scratch():
        for command in ("--help", "doctor"):
            median = statistics.median(timing.grader(command).seconds for _ in range(9))
            print(f"grader {command}: {median:.2f} s")


if __name__ == "__main__":
    main()
