"""Grades a class."""

from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from grader.assignment.assignment import Assignment
from grader.assignment.loading import load_assignment
from grader.errors import InputError
from grader.gradebook.book import FILE_NAME, Gradebook, open_gradebook
from grader.intake.finding import Wanted, find_submissions
from grader.intake.roster import read_roster
from grader.model.base import digest_of
from grader.model.runs import Executor
from grader.reports.models import ClassReport
from grader.workflows.executors import Machines
from grader.workflows.grading import FEW, Grading, current_draw
from grader.workflows.keys import cached_keys
from grader.workflows.results import Results
from grader.workflows.seats import seating
from grader.workflows.terms import Terms

AnyPath = str | Path
Progress = Callable[[int, int], None]
"""Is told how many submissions are done, and of how many."""

_BATCH = 50


def grade(
    assignment: AnyPath,
    paths: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    jobs: int | None = None,
    data: AnyPath | None = None,
    roster: AnyPath | None = None,
    sandbox: bool = True,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> ClassReport:
    """Grade notebooks, folders or LMS zips into the folder `out`. Called again, it resumes or regrades."""
    places = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    advice = "Give notebooks, folders of them or an LMS's zip."
    if missing := [place for place in places if not place.exists()]:
        raise InputError(f"{missing[0]} does not exist. {advice}")
    if not places and not (Path(out) / FILE_NAME).exists():
        raise InputError(f"{out} holds nothing to regrade. {advice}")
    # A mistyped name or a bad spec is refused before any folder is made.
    loaded = load_assignment(assignment, data=Path(data) if data else None)
    with open_gradebook(Path(out), create=True) as gradebook:
        loaded, terms = settle_terms(gradebook, loaded, data, roster)
        machines = Machines(jobs=jobs, sandbox=sandbox, private=tuple(places), scheduler=scheduler)
        return grade_into(gradebook, loaded, terms, places, machines, progress)


def settle_terms(
    gradebook: Gradebook, assignment: Assignment, data: AnyPath | None, roster: AnyPath | None
) -> tuple[Assignment, Terms]:
    """The data file and the roster that were given once hold until others are given."""
    before = gradebook.setting("terms", Terms)
    if before and before.assignment != assignment.name:
        raise InputError(
            f"{gradebook.folder} holds the results of `{before.assignment}`, not `{assignment.name}`. "
            "Give each assignment a folder of its own."
        )
    if data is None and before and before.data:
        if not before.data.exists():
            raise InputError(
                f"This class was graded on {before.data}, which is not there. Pass it with --data."
            )
        data = before.data
        assignment = load_assignment(assignment.folder, data=data)
    students = tuple(read_roster(Path(roster))) if roster else before.roster if before else ()
    terms = Terms.of(assignment, Path(data) if data else None, students)
    if before is None:
        gradebook.keep("terms", terms)
    return assignment, terms


def grade_into(
    gradebook: Gradebook,
    assignment: Assignment,
    terms: Terms,
    paths: Sequence[Path],
    machines: Machines,
    progress: Progress | None = None,
) -> ClassReport:
    with (
        closing(machines.executor(assignment, gradebook.folder)) as executor,
        closing(machines.for_references(assignment) or executor) as references,
        cached_keys(assignment, references) as keys,
    ):
        passed_over = take_in(gradebook, assignment, paths, executor) if paths else []
        grading = Grading(gradebook, keys, executor, sandbox=machines.sandbox)
        attempts = [attempt for attempt in gradebook.attempts.counting() if attempt.work]
        stale = [attempt for attempt in attempts if attempt.basis != grading.basis]
        results = Results(gradebook, grading.adopt(terms, {attempt.draw for attempt in stale}))
        done = 0
        with closing(grading.grade_all(stale, meanwhile=results.similar)) as finished:
            for group in finished:
                for attempt in group:
                    results.write(results.of_attempt(gradebook.attempts.get(attempt.id)))
                done += len(group)
                if progress:
                    progress(done, len(stale))
    report = results.write_all()
    return report.model_copy(
        update={"executed": grading.executed, "warnings": (*report.warnings, *passed_over)}
    )


def wanted_by(assignment: Assignment) -> Wanted:
    return Wanted.of(assignment.spec, assignment.name)


def take_in(
    gradebook: Gradebook, assignment: Assignment, paths: Sequence[Path], executor: Executor
) -> list[str]:
    """Store what was handed in, and return what the TA should know about it."""
    origin = digest_of(*sorted(str(path.resolve()) for path in paths))
    draw, given = current_draw(gradebook, assignment), []
    known = [attempt.submission.student for attempt in gradebook.attempts.counting()]
    with find_submissions(paths, wanted_by(assignment), skip=[gradebook.folder], known=known) as intake:
        if len(intake.entries) > len(known) + FEW:
            executor.warm()
        entries = iter(intake.entries)
        seated = seating(gradebook, [entry.student for entry in intake.entries])
        while batch := list(islice(entries, _BATCH)):
            # Read outside the transaction, which would hold up everybody who uses the service meanwhile.
            submissions = [seated(entry.read()) for entry in batch]
            with gradebook.database.transaction():
                given += [(s.student.id, gradebook.attempts.add(s, draw, origin).id) for s in submissions]
        counting = gradebook.attempts.counting_ids()
        return [
            *intake.warnings,
            *(
                f"{student}: a later attempt is already in the gradebook, and it is the one that counts."
                for student, attempt in given
                if attempt not in counting
            ),
        ]
