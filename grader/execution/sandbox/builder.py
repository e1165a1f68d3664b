"""Turns a set of layers and an assignment's limits into the orders for each box."""

import itertools
import os
import secrets
import zlib
from pathlib import Path

from grader.execution.sandbox import offers, seccomp
from grader.execution.sandbox.box import Box
from grader.execution.sandbox.orders import Confinement, Layers, Orders
from grader.execution.sandbox.view import View, closed_to_others
from grader.execution.sandbox.yard import Yard
from grader.model.limits import Limits


def _open_to_group(data: Path, group: int) -> None:
    os.chown(data, -1, group)
    data.chmod(0o750)
    for path in data.rglob("*"):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o644)


class Builder:
    def __init__(self, yard: Yard, view: View, layers: Layers) -> None:
        self.yard = yard
        self.view = view
        self.layers = layers
        self._filter = seccomp.compile_filter(layers).hex()
        self._hidden = [str(path) for path in view.hidden]
        self._uids = offers.spare_uids() if layers.own_uid else range(1)
        # A random start keeps two graders on one host apart.
        self._turns = itertools.count(secrets.randbits(32))
        self.closed: list[Path] = []
        """The paths whose permissions stand between a box's own uid and what it needs."""
        if layers.own_uid:
            yard.admit_other_uids()
            needed = [*view.readable, *([] if layers.namespaces else [yard.path.parent])]
            self.closed = closed_to_others(needed, on_the_way=not layers.namespaces)
        # Permissions may be waived only where another layer decides which paths can be opened.
        self._pass_key = offers.pass_key() if self.closed and layers.guards_paths else 0

    def box(self, limits: Limits, data: Path, own_threads: int) -> Box:
        group = self._uids[zlib.crc32(bytes(data)) % len(self._uids)]
        if self.layers.own_uid:
            _open_to_group(data, group)
        confinement = Confinement(
            layers=self.layers,
            readable=[str(path) for path in (*self.view.readable, data)],
            hidden=self._hidden,
            links={str(link): str(target) for link, target in self.view.links.items()},
            seccomp=self._filter,
            uid=self._uids[next(self._turns) % len(self._uids)],
            gid=group,
            pass_key=self._pass_key,
            memory=limits.memory_mb << 20,
            disk=limits.disk_mb << 20,
            tasks=1 + own_threads + limits.processes,
        )
        return Box(Orders(str(self.yard.new_path("box")), str(data), confinement))
