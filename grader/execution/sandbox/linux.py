"""The system calls that Python's `os` lacks."""

import ctypes
import os

from grader.execution.sandbox.syscalls import NUMBERS

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(function: str, name: str, arguments: tuple[int | bytes | None, ...]) -> int:
    # A bare int would go as 32 bits, and leave the upper half of a variadic argument undefined.
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*words)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library. Raises OSError if it fails."""
    return _checked(function, function, arguments)


def syscall(name: str, *arguments: int | bytes | None) -> int:
    """Make a system call that the C library may have no function for."""
    return _checked("syscall", name, (NUMBERS[name], *arguments))


def prctl(option: int, first: int = 0, second: int = 0) -> int:
    return call("prctl", option, first, second, 0, 0)
