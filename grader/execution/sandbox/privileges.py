"""The uid and rlimit layers: who a box runs as, and how much one of its processes may take."""

import os
import resource
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from grader.execution.sandbox import linux
from grader.execution.sandbox.census import status_of
from grader.execution.sandbox.orders import Confinement

_SET_DUMPABLE, _SET_SECUREBITS, _SET_NO_NEW_PRIVS, _AMBIENT = 4, 28, 38, 47
_KEEP_CAPABILITIES_ACROSS_SETUID, _RAISE = 4, 2
_CAPABILITIES_VERSION = 0x20080522

_STACK = 8 << 20
_RESERVED_BY_LIBRARIES = 128 << 20
_DESCRIPTORS = 512


def prepare(confinement: Confinement) -> None:
    """What the warden and the box both need, before the one forks the other."""
    if confinement.pass_key:
        linux.prctl(_SET_SECUREBITS, _KEEP_CAPABILITIES_ACROSS_SETUID)


def drop(confinement: Confinement) -> None:
    if confinement.layers.own_uid:
        os.setgroups([])
        os.setresgid(*[confinement.gid] * 3)
        os.setresuid(*[confinement.uid] * 3)
    key = confinement.pass_key
    linux.syscall("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), struct.pack("3I12x", key, key, key))
    if key:
        linux.prctl(_AMBIENT, _RAISE, key.bit_length() - 1)
    linux.prctl(_SET_NO_NEW_PRIVS, 1)
    # A change of uid closes /proc/self, to the process itself and to its warden.
    linux.prctl(_SET_DUMPABLE, 1)


def limit(confinement: Confinement) -> None:
    # RLIMIT_DATA counts what is reserved, touched or not. It turns a hopeless request into a MemoryError,
    # and is generous so that it raises no false one. The warden holds the box to the limit itself.
    reserved = status_of(os.getpid()).get("VmData", 0) + confinement.tasks * _STACK + _RESERVED_BY_LIBRARIES
    limits = {
        resource.RLIMIT_DATA: reserved + confinement.memory,
        resource.RLIMIT_FSIZE: confinement.disk,
        resource.RLIMIT_NOFILE: _DESCRIPTORS,
        resource.RLIMIT_SIGPENDING: 1024,
        resource.RLIMIT_MEMLOCK: 0,
        # To Linux, 1 means that no core goes even to a program such as systemd-coredump.
        resource.RLIMIT_CORE: 1,
    }
    if confinement.layers.counts_tasks:
        # A user namespace also holds the warden and the namespace's first process.
        limits[resource.RLIMIT_NPROC] = confinement.tasks + (0 if confinement.layers.own_uid else 2)
    for kind, wanted in limits.items():
        most = resource.getrlimit(kind)[1]
        value = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
        resource.setrlimit(kind, (value, value))


@contextmanager
def looking_as_box(confinement: Confinement) -> Iterator[None]:
    """Root in a container lacks CAP_SYS_PTRACE, and may read a process's details only under its uid."""
    if not confinement.layers.own_uid:
        yield
        return
    gid, uid = linux.call("setfsgid", confinement.gid), linux.call("setfsuid", confinement.uid)
    try:
        yield
    finally:
        linux.call("setfsuid", uid)
        linux.call("setfsgid", gid)
