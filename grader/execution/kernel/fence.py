"""Makes the rest of a student's computer look absent to a pre-check, as it will be in grading.

It stops accidents, such as a full path to a file that is never handed in. It is no defence against intent.
"""

import errno
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path, PurePath
from typing import Any

from grader.execution.kernel.file_hooks import replace
from grader.execution.kernel.redirection import Redirection

_SYSTEM = (
    "/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sys", "/usr", "/nix", "/System", "/Library",
    "/private/etc", "/var/db/timezone", "/private/var/db/timezone",
)  # fmt: skip
_WITH_A_PATH = frozenset(
    ("open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rmdir", "os.truncate", "shutil.rmtree",
     "sqlite3.connect")
)  # fmt: skip
_HERE = (None, "", "localhost", "127.0.0.1", "::1")


def install(redirection: Redirection, data_folder: Path) -> None:
    """Call it in the kernel's working folder. It cannot be undone."""
    own = map(os.fspath, (Path.cwd(), data_folder, Path(__file__).parents[2]))
    python = (sys.prefix, sys.base_prefix, *sys.path)
    places = (*own, *python, *_SYSTEM, os.devnull, os.environ.get("SYSTEMROOT", ""))
    roots = {_normal(form) for place in places if place for form in (place, Path(place).resolve())}
    inside = tuple(root + os.sep for root in roots)
    on_the_way = {os.fspath(parent) for root in roots for parent in PurePath(root).parents}

    def beyond(path: Any) -> bool:
        return isinstance(path, str | bytes | os.PathLike) and not (_normal(path) + os.sep).startswith(inside)

    def unseen(path: Any) -> bool:
        return beyond(path) and _normal(path) not in on_the_way and beyond(redirection.to_inspect(path))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _WITH_A_PATH or event == "os.rename":
            for path in filter(beyond, arguments[: 2 if event == "os.rename" else 1]):
                _absent(path)
        elif event == "socket.getaddrinfo" and arguments[0] not in _HERE:
            raise OSError(errno.ENETUNREACH, "Grading has no network")

    sys.addaudithook(audit)
    # These have to answer as they do in grading, so that `if os.path.exists(...)` takes the same branch.
    _answer_instead("stat", unseen, _absent)
    _answer_instead("access", unseen, lambda path: False)
    enter = os.chdir
    _answer_instead("chdir", beyond, lambda path: enter(redirection.to_folder(path, missing=True)))


def _absent(path: Any) -> None:
    message = "It is not handed in with the notebook, so grading will not find it"
    raise FileNotFoundError(errno.ENOENT, message, os.fspath(path))


def _answer_instead(name: str, applies: Callable[[Any], bool], answer: Callable[[Any], Any]) -> None:
    original = getattr(os, name)

    @wraps(original)
    def hooked(path: Any, *args: Any, **options: Any) -> Any:
        return answer(path) if applies(path) else original(path, *args, **options)

    replace(os, name, hooked)


def _normal(path: Any) -> str:
    return os.path.normcase(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (resolving would call `stat`)
