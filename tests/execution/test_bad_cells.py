import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="the limits need the sandbox")

SWALLOWS_THE_INTERRUPT = "import time\nwhile True:\n    try: time.sleep(9)\n    except BaseException: pass"


@pytest.mark.parametrize(
    ("cell", "kind", "limits"),
    [
        ("1 / 0", "exception", {}),
        ("print 'two'", "syntax", {}),
        ("  x = 1\n y = 2", "syntax", {}),
        ("return 1", "syntax", {}),
        ("x = '\0'", "syntax", {}),
        ("input('name?')", "input", {}),
        ("import sys; sys.exit(1)", "exit", {}),
        ("exit()", "exit", {}),
        ("raise KeyboardInterrupt", "exception", {}),
        ("def f(): f()\nf()", "exception", {}),
        ("%no_such_magic", "exception", {}),
        ("while True: pass", "timeout", {"cell_seconds": 0.5}),
        ("import time; time.sleep(600)", "timeout", {"cell_seconds": 0.5}),
        (SWALLOWS_THE_INTERRUPT, "timeout", {"cell_seconds": 0.5}),
        ("import os; os._exit(0)", "died", {}),
        ("import ctypes; ctypes.string_at(0)", "died", {}),
        ("import os; os.closerange(3, 100)", "died", {}),
        pytest.param("import os; os.kill(os.getpid(), 9)", "died", {}, marks=linux),
        pytest.param("x = bytearray(2**31)", "memory", {"memory_mb": 100}, marks=linux),
        pytest.param(
            "x = []\nfor _ in range(1000): x.append(b'x' * 2**20)", "memory", {"memory_mb": 100}, marks=linux
        ),
        pytest.param("open('big', 'wb').write(bytes(2**23))", "limit", {"disk_mb": 2}, marks=linux),
    ],
)
def test_a_bad_cell_costs_only_what_depends_on_it(run, cell, kind, limits):
    after = "room = b'x' * 2**25\nafter = before + 1"
    result = run("before = 1", f"{cell}\nlost = 0", after, watch="before lost after", **limits)
    assert {number: failure.kind for number, failure in result.failures.items()} == {2: kind}
    assert {path: (it[-1].cell, it[-1].value) for path, it in result.history.items()} == {
        "before": (1, 1),
        "after": (3, 2),
    }


def test_what_a_cell_set_before_it_failed_or_was_interrupted_is_kept(run):
    result = run("a = 1\n1 / 0", "b = 2\nwhile True: pass", watch="a b", cell_seconds=0.5)
    assert (result.last("a").value, result.last("b").value) == (1, 2)
    assert result.failures[2].line == 2


def test_a_failure_names_the_error_and_the_line_of_its_own_cell(run):
    failures = run(
        "def f():\n    return nowhere", "\n\nx = 1\nf()", "%%time\nx = 1\nx = (", "%%time\n\n[][0]"
    ).failures
    assert (failures[2].name, failures[2].line) == ("NameError", 4)
    assert failures[2].message == "name 'nowhere' is not defined"
    assert (failures[3].kind, failures[3].line) == ("syntax", 3)
    assert (failures[4].name, failures[4].line) == ("IndexError", 3)


def test_a_flood_of_output_costs_nothing_and_leaves_room_for_later_cells(execute):
    flood = "for _ in range(200): print('x' * 2**20)\nfor _ in range(50): display('y' * 10**6)\nn = 1"
    execution = execute(flood, "1 / 0", "print('later')", watch="n", output_mb=1)
    assert execution.run.last("n").value == 1
    assert list(execution.run.failures) == [2]
    assert len(json.dumps(execution.transcript.outputs)) < 2**20 + 10_000
    assert execution.transcript.outputs[2][0]["ename"] == "ZeroDivisionError"
    assert execution.transcript.outputs[3][0]["text"] == "later\n"


def test_the_fourth_death_ends_the_notebook(run):
    die = "import os; os._exit(1)"
    result = run(die, "a = 1", die, die, "b = 2", die, "c = 3", watch="a b c")
    assert [failure.kind for failure in result.failures.values()] == ["died"] * 4 + ["not_run"]
    assert list(result.history) == ["a", "b"]


def test_a_notebook_has_a_deadline_as_a_whole(run):
    endless = "import time; time.sleep(600)"
    result = run("a = 1", endless, endless, "b = 2", watch="a b", cell_seconds=1, notebook_seconds=1.8)
    assert {at: it.kind for at, it in result.failures.items()} == {2: "timeout", 3: "timeout", 4: "not_run"}
    assert list(result.history) == ["a"]


def test_a_replay_that_meets_the_deadline_keeps_the_earlier_answers(run):
    slow = "import os, time; time.sleep(1.2)"
    result = run(slow, "a = 1", "os._exit(1)", "b = 2", watch="a b", notebook_seconds=2)
    assert result.last("a").value == 1
    assert {at: it.kind for at, it in result.failures.items()} == {3: "died", 4: "not_run"}


def pin(processes, cores):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.cpu_affinity(cores)


@linux
def test_waiting_for_a_busy_processor_is_not_charged(run):
    cores = sorted(os.sched_getaffinity(0))
    spin = "import time\nprint(flush=True)\nend = time.time() + 30\nwhile time.time() < end: pass"
    work = "t, wall = time.process_time(), time.time()\nwhile time.process_time() < t + 0.4: pass"
    run("pass")
    # A kernel may not choose its processor, so it inherits one from the process that it is forked from.
    warm = psutil.Process().children(recursive=True)
    # Linux may share a processor between sessions first, and only then between their processes.
    command = [sys.executable, "-S", "-c", spin]
    rivals = [psutil.Popen(command, stdout=subprocess.PIPE, start_new_session=True) for _ in range(3)]
    try:
        pin([*warm, *rivals], cores[:1])
        for rival in rivals:
            with rival.stdout:
                rival.stdout.readline()
        result = run(f"import time\n{work}\nwall = time.time() - wall", watch="wall", cell_seconds=0.7)
    finally:
        pin(warm, cores)
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert result.failures == {}
    assert result.last("wall").value > 0.7


@linux
def test_a_notebook_cannot_gain_time_by_keeping_the_processors_busy_itself(run):
    spin = (
        "import os, time\nend = time.time() + 60\nfor _ in range(2): os.fork()\nwhile time.time() < end: pass"
    )
    result = run(spin, "after = 1", watch="after", cell_seconds=0.5)
    assert result.failures[1].kind == "timeout"
    assert result.last("after").value == 1
