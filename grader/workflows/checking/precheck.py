"""The pre-check: a notebook is run and judged on the handout's data and on a practice draw."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.assignment.dataset import Dataset
from grader.assignment.folders import cache_dir
from grader.assignment.sources import file_digest
from grader.errors import InputError
from grader.execution.environment import library_versions
from grader.files import write_whole
from grader.intake.wanted import Wanted
from grader.judging.judge import judge
from grader.judging.key import Key
from grader.judging.practice import for_handout
from grader.model.base import digest_of
from grader.model.draw import PUBLIC, Draw
from grader.model.judgement import Judged, Judgement
from grader.model.runs import Execution, Executor, Run, Stage, Transcript, Work
from grader.model.submission import Student, Submission
from grader.reports.checks import fails
from grader.reports.models import Report
from grader.workflows.checking.differences import third_party
from grader.workflows.checking.material import Material, outline, sha256
from grader.workflows.releasing import checker
from grader.workflows.scoring import compose
from grader.workflows.stages import stage_of

if TYPE_CHECKING:
    from grader.workflows.keys import Keys

ANYBODY = Student(id="you")


@dataclass(frozen=True)
class Checked:
    report: Report
    transcript: Transcript
    run: Run
    """Like the transcript, of the handout's data."""


@dataclass(frozen=True)
class PreCheck:
    material: Material
    data: Dataset | None
    helpers: dict[str, bytes]
    fenced: bool = False
    """For an executor without a sandbox."""

    @classmethod
    def of(cls, keys: "Keys") -> "PreCheck":
        """Raises SpecError if the key does not build."""
        assignment = keys.assignment
        # Not from the secret: this draw is public, and has to be the same from every clone.
        practice = keys.find_draw(int(digest_of("practice", assignment.name)[:15], 16))
        material = Material(
            assignment=assignment.name,
            spec=outline(assignment.spec),
            setup=assignment.setup,
            practice=practice,
            keys=(for_handout(keys.key(PUBLIC, beside=practice)), for_handout(keys.key(practice))),
            versions=library_versions(),
            modules=tuple(sorted(third_party(Work(notebook=assignment.handout, files=assignment.helpers)))),
            checker=checker.build(),
            helpers=tuple(sorted(assignment.helpers)),
        )
        return cls(material, assignment.data, assignment.helpers)

    @classmethod
    def load(cls, folder: Path, material: Material) -> "PreCheck":
        """Raises InputError unless the folder has the data and the helper files as they were released."""
        declared = material.spec.data
        data = Dataset(_as_released(folder, declared.file, material), declared) if declared else None
        helpers = {name: _as_released(folder, name, material).read_bytes() for name in material.helpers}
        return cls(material, data, helpers)

    @property
    def wanted(self) -> Wanted:
        return Wanted.of(self.material.spec, self.material.assignment)

    @property
    def stages(self) -> tuple[Stage, Stage]:
        return self.stage(PUBLIC), self.stage(self.material.practice)

    def stage(self, draw: Draw) -> Stage:
        stage = stage_of(draw, self.data, self.helpers, self.material.setup, self.material.spec.limits)
        return replace(stage, fenced=self.fenced)

    def check(
        self, work: Work, executor: Executor, submission: Submission | None = None, *, at_once: bool = True
    ) -> Checked:
        """Safe to call from many threads. Unless `at_once`, it holds one kernel at a time."""
        keys = self.material.keys

        def run(stage: Stage, key: Key) -> tuple[Execution, Judged]:
            execution = executor.run(stage, work, key.task)
            return execution, judge(key, execution.run, work.notebook)

        pool = ThreadPoolExecutor(2 if at_once else 1)
        try:
            (execution, public), (_, practice) = pool.map(run, self.stages, keys)
        finally:
            # After Ctrl-C the runs end only once the executor is closed, which is the caller's to do.
            pool.shutdown(wait=False, cancel_futures=True)
        questions = list(map(_on_both, public.questions, practice.questions))
        blank = [each for each in questions if each.id in self.material.written and fails(each)]
        reminders = (f"{each.id}: {each.feedback}" for each in blank)
        judged = Judged(
            questions=tuple(for_a_person(each) if each in blank else each for each in questions),
            notes=tuple(dict.fromkeys((*public.notes, *practice.notes, *reminders))),
            flags=tuple(dict.fromkeys((*public.flags, *practice.flags))),
            missing_packages=tuple(execution.run.missing_packages),
        )
        report = compose(self.material.spec, submission or Submission(student=ANYBODY), judged)
        return Checked(report, execution.transcript, execution.run)


def for_a_person(written: Judgement) -> Judgement:
    """A pre-check passes no verdict on prose, nor on its absence."""
    return Judgement(
        id=written.id, title=written.title, score=None, max_score=written.max_score, verdict="manual"
    )


def _on_both(public: Judgement, practice: Judgement) -> Judgement:
    """The worse of the two. Of equals the first, whose numbers the student has seen."""

    def merit(judgement: Judgement) -> tuple[bool, float]:
        return not fails(judgement), judgement.score or 0

    if merit(public) <= merit(practice):
        return public
    if not fails(practice):
        return practice
    return practice.model_copy(update={"feedback": f"On the practice draw: {practice.feedback}"})


def _as_released(folder: Path, name: str, material: Material) -> Path:
    path, digest = folder / name, material.files[name]
    if not path.is_file():
        raise InputError(
            f"{name} is not in {folder}. It came with the handout: put it back, under that name."
        )
    if file_digest(path) == digest:
        return path
    # Git and editors change these without being asked.
    unix = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    for mark in (b"", b"\xef\xbb\xbf"):
        for end in (b"\n", b"\r\n"):
            if sha256(content := mark + unix.replace(b"\n", end)) == digest:
                write_whole(restored := cache_dir() / "data" / digest, content, private=True)
                return restored
    raise InputError(
        f"{path} is not the file that came with this handout: it was edited, saved by another program or cut "
        "short. Grading uses the original, so download it again. Do any cleaning of data in the notebook."
    )
