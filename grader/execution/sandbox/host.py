"""The sandbox as an executor sees it: proved once, then a box for each kernel."""

import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from grader.errors import SandboxError
from grader.execution.sandbox import probe
from grader.execution.sandbox.box import Box
from grader.execution.sandbox.orders import Orders
from grader.execution.sandbox.yard import Yard
from grader.model.limits import Limits

_NEEDED_BY_PYTHON = ("LD_LIBRARY_PATH", "PYTHONHOME")


class Sandbox:
    def __init__(self, private_paths: Iterable[Path] = (), *, enabled: bool = True) -> None:
        """With `enabled=False` a box is only a fork, in a folder of its own."""
        self.enabled = enabled
        self._private_paths = tuple(private_paths)
        self._yard = Yard()
        self._proving = threading.Lock()
        self._proof: probe.Proof | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def private_folder(self) -> Path:
        """A temporary folder that no box can reach."""
        return self._yard.private

    def data_folder(self) -> Path:
        """A new folder, for files that boxes find in their working folders."""
        folder = self._yard.new_path("data")
        folder.mkdir(mode=0o700)
        return folder

    def environment(self) -> dict[str, str]:
        """The variables to start a warm process with. Whatever that process holds, a box can read."""
        programs = (Path(sys.executable).parent, "/usr/local/bin", "/usr/bin", "/bin")
        return {name: os.environ[name] for name in _NEEDED_BY_PYTHON if name in os.environ} | {
            "PATH": os.pathsep.join(map(str, programs)),
            "HOME": str(self.private_folder),
            "USER": "student",
            "LANG": "C.UTF-8",
            # joblib's workers need named semaphores. It gives the same results without them.
            "JOBLIB_MULTIPROCESSING": "0",
        }

    def probe(self) -> probe.Proof:
        """Try every guarantee against the real paths, once."""
        with self._proving:
            if self._proof is None:
                self._proof = probe.run(self._yard, self._private_paths, self.environment())
            return self._proof

    def prove(self) -> None:
        """Raise SandboxError, with advice, unless the sandbox is off or every guarantee holds."""
        if self.enabled and not (proof := self.probe()).ok:
            raise SandboxError(proof.refusal())

    def box(self, limits: Limits, data_folder: Path, *, own_threads: int = 0) -> Box:
        """`own_threads` are those that a kernel needs for itself, on top of the notebook's limit."""
        if not self.enabled:
            return Box(Orders(str(self._yard.new_path("box")), str(data_folder), None))
        self.prove()
        builder = self.probe().builder
        assert builder
        return builder.box(limits, data_folder, own_threads)

    def close(self) -> None:
        """Remove the folders. Close the boxes first."""
        self._yard.close()
