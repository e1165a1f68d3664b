import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from forker import Forker

from grader.errors import SandboxError
from grader.execution.sandbox import census
from grader.execution.sandbox.box import Ending
from grader.execution.sandbox.host import Sandbox
from grader.model.limits import Limits

WAIT = "os.write(report, b'+'); os.read(report, 1)"
PATIENCE = 60


@pytest.fixture(scope="module", params=[True, False], ids=["on", "off"])
def forker(request):
    with Sandbox(enabled=request.param) as sandbox, Forker(sandbox) as forker:
        yield forker


@pytest.fixture
def start(forker):
    return lambda code: forker.start(code, Limits(), forker.sandbox.data_folder())


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("os._exit(7)", Ending("exit", 7)),
        ("ctypes.string_at(0)", Ending("signal", signal.SIGSEGV)),
        ("os.abort()", Ending("signal", signal.SIGABRT)),
        ("os.kill(os.getpid(), 9)", Ending("signal", signal.SIGKILL)),
    ],
)
def test_the_handle_becomes_readable_and_says_how_the_kernel_ended(start, code, ending):
    with start(code) as (box, _):
        box.wait_started()
        assert select.select([box], [], [], PATIENCE)[0]
        assert box.ending() == ending


def test_an_interrupt_raises_keyboard_interrupt(start):
    with start(f"try:\n    {WAIT}\nexcept KeyboardInterrupt:\n    os._exit(3)") as (box, report):
        report.recv(1)
        assert box.ending() is None
        box.interrupt()
        assert box.ending(PATIENCE) == Ending("exit", 3)


def test_closing_ends_a_stopped_kernel_and_its_children_and_removes_its_files(start):
    code = """
for _ in range(1200):
    os.mkdir("d"); os.chdir("d")
in_children(3, list)
os.write(report, os.environ["HOME"].encode())
os.kill(0, signal.SIGSTOP)
"""
    with start(code) as (box, report):
        scratch = Path(report.recv(4096).decode())
        assert scratch.exists()
        box.close()
        report.setblocking(False)
        assert report.recv(1) == b""
    assert not scratch.exists()


def test_usage_counts_the_processor_time_of_children(start):
    code = f"def spin():\n    while time.process_time() < 0.15: pass\nin_children(2, spin); {WAIT}"
    with start(code) as (box, report):
        report.recv(1)
        assert box.usage().cpu_seconds >= 0.25


def test_usage_counts_time_spent_waiting_for_a_processor(start):
    with start(f"{WAIT}\nwhile True: pass") as (box, report):
        box.wait_started()
        report.recv(1)
        processors = os.sched_getaffinity(0)
        try:
            for pid in (0, box.pid):
                os.sched_setaffinity(pid, [min(processors)])
        except PermissionError:
            pytest.skip("root has no CAP_SYS_NICE here")
        else:
            before = box.usage().queued_seconds
            report.send(b"+")
            until = time.process_time() + 0.2
            while time.process_time() < until:
                pass
            assert box.usage().queued_seconds - before > 0.05
        finally:
            os.sched_setaffinity(0, processors)


def test_a_later_box_sees_the_data_as_it_was(forker):
    data = forker.sandbox.data_folder()
    (data / "large").write_bytes(bytes(2 << 20))
    (data / "small").write_bytes(b"1")
    code = """
os.write(report, json.dumps({path.name: path.stat().st_size for path in Path().iterdir()}).encode())
for name in ("large", "small", "new"):
    with suppress(OSError):
        Path(name).write_text("spoilt")
"""
    for _ in range(2):
        with forker.start(code, Limits(), data) as (box, report):
            box.ending(PATIENCE)
            assert report.recv(4096) in (b'{"large": 2097152, "small": 1}', b'{"small": 1, "large": 2097152}')


def test_a_box_that_cannot_be_set_up_runs_nothing_and_is_our_failure(forker):
    data = forker.sandbox.data_folder()
    os.mkfifo(data / "cannot-be-copied")
    with forker.start(WAIT, Limits(), data) as (box, report):
        with pytest.raises(SandboxError, match="could not start"):
            box.wait_started()
        assert box.ending().reason == "sandbox"
        assert report.recv(1) == b""


def test_the_loss_of_the_warden_is_our_failure_and_ends_the_box(start):
    with start(f"in_children(2, list); {WAIT}") as (box, report):
        box.wait_started()
        report.recv(1)
        warden = int(Path(f"/proc/{box.pid}/stat").read_text().rpartition(")")[2].split()[1])
        os.kill(warden, signal.SIGKILL)
        assert box.ending(PATIENCE).reason == "sandbox"
        report.settimeout(10)
        assert report.recv(1) == b""


GRADER = """
import sys
from forker import Forker
from grader.execution.sandbox import offers
from grader.execution.sandbox.host import Sandbox
from grader.model.limits import Limits

candidates = offers.candidates()[int(sys.argv[1]):]
offers.candidates = lambda: candidates
sandbox = Sandbox()
code = "Path('x').touch(); in_children(2, list); os.write(report, b'+'); time.sleep(60)"
with Forker(sandbox).start(code, Limits(), sandbox.data_folder()) as (box, report):
    box.wait_started()
    report.recv(1)
    print(box.pid, flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("layers_to_skip", [0, 1], ids=["with-namespaces", "without"])
def test_kill_9_of_the_grader_leaves_no_process_and_no_file(tmp_path, layers_to_skip):
    with subprocess.Popen(
        [sys.executable, "-c", GRADER, str(layers_to_skip)],
        cwd=Path(__file__).parent,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as grader:
        group = int(grader.stdout.readline())

        def members():
            return census.members(group)

        assert len(members()) == 3 and list(tmp_path.iterdir())
        os.killpg(grader.pid, signal.SIGKILL)
    assert eventually(lambda: not members() and not list(tmp_path.iterdir()))
