"""Imitates a kind of host, then runs a script on it: `python hosts.py HOST FOLDER PYTHON SCRIPT...`.

Every mount is made in a namespace of this process's own, so nothing changes for the rest of the machine.
"""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path
from typing import NamedTuple

USER = 54321
CANNOT_IMITATE = 77


class Host(NamedTuple):
    root: bool
    namespaces: bool = True
    landlock: int = 99
    """The newest ABI that it offers."""


HOSTS = {
    "root": Host(root=True),
    "root-in-docker": Host(root=True, namespaces=False),
    "root-with-only-a-uid": Host(root=True, namespaces=False, landlock=0),
    "root-without-landlock": Host(root=True, landlock=0),
    "user": Host(root=False),
    "user-in-docker": Host(root=False, namespaces=False),
    "user-with-first-landlock": Host(root=False, namespaces=False, landlock=1),
    "user-without-landlock": Host(root=False, landlock=0),
    "user-with-nothing": Host(root=False, namespaces=False, landlock=0),
}
COMMON_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock", "/dev/mqueue")
DOCKER_CAPABILITIES = (0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31)

libc = ctypes.CDLL(None, use_errno=True)


def call(name, *arguments):
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = getattr(libc, name)(*words)
    if result == -1:
        raise OSError(ctypes.get_errno(), name)
    return result


def cover(folder, mode, needed):
    """Put an empty folder over this one, with the needed paths showing through."""
    held = {path: os.open(path, os.O_PATH) for path in needed if folder in path.parents}
    call("mount", b"test", bytes(folder), b"tmpfs", 0, f"mode={mode}".encode())
    for path, descriptor in held.items():
        path.mkdir(parents=True, exist_ok=True)
        call("mount", f"/proc/self/fd/{descriptor}".encode(), bytes(path), None, 0x5000, None)


def rearrange(folder):
    """Let any uid reach Python, and give this host its own /tmp and the like."""
    call("unshare", 0x20000)
    call("mount", None, b"/", None, 0x44000, None)
    needed = {
        Path(path).resolve() for path in (sys.base_prefix, sys.prefix, Path(__file__).parents[3], folder)
    }
    for common in map(Path, COMMON_FOLDERS):
        if common.is_dir():
            cover(common, "1777", needed)
    for parent in sorted({parent for path in needed for parent in path.parents}):
        if not parent.stat().st_mode & 1:
            cover(parent, "755", needed)


def refuse(numbers):
    program = struct.pack("HBBI", 0x20, 0, 0, 0)
    for number, error in numbers.items():
        program += struct.pack("HBBIHBBI", 0x15, 0, 1, number, 0x06, 0, 0, 0x50000 | error)
    program += struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000)
    held = ctypes.create_string_buffer(program)
    call("prctl", 38, 1, 0, 0, 0)
    call("prctl", 22, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(held)), 0, 0)


def become(host, folder):
    os.umask(0o022)
    if os.geteuid() == 0:
        if not host.root or not (host.namespaces or host.landlock):
            rearrange(folder)
        if not host.root:
            for path in (Path(folder), *Path(folder).iterdir()):
                os.chown(path, USER, USER)
            os.setgroups([])
            os.setgid(USER)
            os.setuid(USER)
        elif not host.namespaces:
            for capability in set(range(38)) - set(DOCKER_CAPABILITIES):
                call("prctl", 24, capability, 0, 0, 0)
    elif host.root:
        raise PermissionError("the tests are not running as root")
    unshare = {"x86_64": 272, "aarch64": 97}[os.uname().machine]
    refuse(
        ({} if host.namespaces else {unshare: errno.EPERM}) | ({} if host.landlock else {444: errno.ENOSYS})
    )


if __name__ == "__main__":
    name, folder, *command = sys.argv[1:]
    try:
        become(HOSTS[name], folder)
    except PermissionError as error:
        print(error)
        sys.exit(CANNOT_IMITATE)
    os.chdir(folder)
    os.execv(command[0], command)
