"""The names under which students keep a data file."""

import re
from typing import Literal, TypeAlias

Packing: TypeAlias = Literal["plain", "gz", "zip"]

_PACKED = re.compile(r"\.(gz|zip)$", re.IGNORECASE)
_COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.|$)")


def last_part(path: str) -> str:
    """The file's name in a path of any system."""
    return path[max(path.rfind("/"), path.rfind("\\")) + 1 :]


def packing_of(name: str) -> Packing:
    return "gz" if name.lower().endswith(".gz") else "zip" if name.lower().endswith(".zip") else "plain"


def unpacked(name: str) -> str:
    return _PACKED.sub("", name)


def identity(name: str) -> str:
    """The same for `beer.json`, `Beer.json.gz` and `beer (1).json`."""
    return _COPY_NUMBER.sub("", unpacked(name)).casefold()
