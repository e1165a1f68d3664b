import sys

import pytest

from grader.execution.local import LocalExecutor
from grader.model.runs import Call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

STAMP = "import os\nstamp = os.urandom(8).hex()"
SETUP = (
    "import random, numpy as np\nrows = open('data/ratings.csv').readlines()\nprint(len(rows))",
    "drawn = [random.random(), np.random.rand()]\nlen(drawn)",
)


@pytest.fixture(scope="module")
def unshared():
    with LocalExecutor(share=False, preload=False) as executor:
        yield executor


def is_shared(answers, setup, *cells):
    first, second = (answers(*cells, setup=setup, watch="stamp") for _ in range(2))
    return first == second


def test_the_setup_runs_once_for_notebooks_that_begin_with_it(answers):
    assert is_shared(answers, (STAMP,), " \n", STAMP.replace("\n", "  \n") + "\n\n", "pass")


def test_an_edited_setup_runs_in_the_notebooks_own_kernel(answers):
    assert not is_shared(answers, (STAMP,), f"{STAMP}\nmine = 1")


@pytest.mark.parametrize(
    "leftover",
    [
        "open('made.txt', 'w').close()",
        "handle = open('ratings.csv')",
        "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()",
        "here = os.path.abspath('ratings.csv')",
    ],
)
def test_a_setup_that_leaves_something_behind_is_not_shared(answers, leftover):
    setup = f"{STAMP}\n{leftover}"
    assert not is_shared(answers, (setup,), setup)


@pytest.mark.parametrize(
    ("setup", "cells"),
    [
        (SETUP, []),
        (
            SETUP,
            ["drawn += [random.random(), np.random.rand(), np.random.default_rng().random()]", "rows.pop()"],
        ),
        (SETUP, ["import os; os._exit(1)", "drawn = list({'a', 'b', 'c', 'd'})", "object().x", "f = len"]),
        (SETUP, ["import os\nopen(os.path.abspath('nothing'))", "[].index(object())", "Drawn2 = 1"]),
        (("rows = 1\n1 / 0", "drawn = 2"), ["print(rows)"]),
        (("import no_such_package", "import os; os._exit(1)"), ["rows = 1"]),
    ],
)
def test_a_run_and_its_transcript_are_the_same_with_sharing_on_and_off(execute, unshared, setup, cells):
    task = {"setup": setup, "watch": "rows drawn drawn2", "calls": {"f": Call(path="f", cases=(("ab",),))}}
    shared, alone = execute(*setup, *cells, **task), execute(*setup, *cells, on=unshared, **task)
    assert shared.run.history
    assert shared.run == alone.run
    assert shared.transcript.outputs.keys() == alone.transcript.outputs.keys()
    assert shared.transcript.outputs.get(1) == alone.transcript.outputs.get(1)


@pytest.mark.parametrize("shared", [True, False])
def test_what_the_setup_holds_counts_against_the_memory_limit_either_way(run, shared):
    setup = "import time\nheld = b'x' * (100 << 20)"
    cells = [setup, "more = b'x' * (30 << 20); time.sleep(0.2)", "most = b'x' * (60 << 20); time.sleep(1)"]
    failures = run(*cells, setup=(setup,) if shared else (), memory_mb=170).failures
    assert {number: failure.kind for number, failure in failures.items()} == {3: "memory"}


def test_one_notebook_changes_nothing_for_the_next(answers):
    answers(*SETUP, "rows.clear(); np.pi = 3; open('note', 'w').close()", setup=SETUP)
    after = "import os\na = len(rows), np.pi > 3, os.path.exists('note')"
    assert answers(*SETUP, after, setup=SETUP, watch="a") == {"a": (3, True, False)}
