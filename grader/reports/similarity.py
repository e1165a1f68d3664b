"""Pairs of submissions that share unusual code. It is evidence for a person, and changes no score."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grader.model.base import Model
from grader.model.notebook import Notebook
from grader.reports.fingerprints import Fingerprinter, Hashes

LEAST_SHARED = 40
"""Fewer unusual fragments than this, about three lines' worth, are shared by chance."""
LEAST_SHARE = 0.6
MOST_CODE = 50_000
"""How many characters of a student's own cells are compared."""
_CLOSEST = 3
_SHOWN = 100
_OWNER_BITS = 20


class Excerpt(Model):
    cell: int
    source: str
    lines: frozenset[int]
    """Those that the other submission shares, from 1."""


class SimilarPair(Model):
    first: str
    second: str
    share: float
    """How much of one's unusual code the other has too, for the one that has less."""
    fragments: int
    passages: tuple[tuple[Excerpt, Excerpt], ...] = ()
    """Cells beside their counterparts. Only the closest pairs of a class have them."""


@dataclass(frozen=True)
class _Entry:
    student: str
    cells: dict[int, str]
    hashes: Hashes


def similar_pairs(
    notebooks: Iterable[tuple[str, Notebook]], handout: Notebook, groups: Iterable[Sequence[str]] = ()
) -> list[SimilarPair]:
    """Closest first. Each student's three closest are enough to tie a ring of any size together."""
    mates: defaultdict[str, set[str]] = defaultdict(set)
    for group in groups:
        for student in group:
            mates[student].update(group)
    fingerprinter = Fingerprinter(handout.code().values())
    entries = list(_entries(notebooks, handout, fingerprinter, mates))
    if len(entries) < 2:
        return []
    index = _Index([entry.hashes for entry in entries])
    unusual = np.zeros(len(entries), dtype=np.int64)
    candidates = []
    for owner, entry in enumerate(entries):
        hashes, holders = index.unusual(entry.hashes)
        unusual[owner] = len(hashes)
        shared = np.bincount(holders, minlength=owner)[:owner]
        shares = shared / np.maximum(np.minimum(unusual[:owner], len(hashes)), 1)
        close = [
            (float(shares[other]), int(shared[other]), int(other), owner)
            for other in np.flatnonzero((shared >= LEAST_SHARED) & (shares >= LEAST_SHARE))
            if entries[other].student not in mates[entry.student]
        ]
        candidates += sorted(close, reverse=True)[:_CLOSEST]
    candidates.sort(key=lambda candidate: (-candidate[0], -candidate[1]))
    return [
        SimilarPair(
            first=entries[first].student,
            second=entries[second].student,
            share=share,
            fragments=fragments,
            passages=tuple(_passages(entries[first], entries[second], index, fingerprinter))
            if rank < _SHOWN
            else (),
        )
        for rank, (share, fragments, first, second) in enumerate(candidates)
    ]


def most_holders(submissions: int) -> int:
    """Code that more submissions than this have is the class's common code."""
    return min(max(submissions // 5, 4), 20)


class _Index:
    """Who has each fragment: one sorted array of hashes, with the owner's number in their low bits."""

    def __init__(self, hashes: Sequence[Hashes]) -> None:
        self._most = most_holders(len(hashes))
        self._keys = np.concatenate([each << _OWNER_BITS | owner for owner, each in enumerate(hashes)])
        self._keys.sort()

    def unusual(self, hashes: Hashes) -> tuple[Hashes, NDArray[np.int64]]:
        """Those of them that few have, and an owner's number for every time that one has one."""
        starts = self._keys.searchsorted(hashes << _OWNER_BITS)
        counts = self._keys.searchsorted((hashes + 1) << _OWNER_BITS) - starts
        rare = counts <= self._most
        starts, counts = starts[rare], counts[rare]
        places = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        return hashes[rare], self._keys[places] % (1 << _OWNER_BITS)


def _entries(
    notebooks: Iterable[tuple[str, Notebook]],
    handout: Notebook,
    fingerprinter: Fingerprinter,
    mates: defaultdict[str, set[str]],
) -> Iterator[_Entry]:
    given = set(handout.code().values())
    seen: dict[str, dict[int, str]] = {}
    for student, notebook in notebooks:
        cells, room = {}, MOST_CODE
        for number, source in notebook.code().items():
            if source not in given and len(source) <= room:
                cells[number] = source
                room -= len(source)
        # A group counts once, or a large one would make its own code common.
        if all(seen.get(mate) != cells for mate in mates[student]):
            seen[student] = cells
            yield _Entry(student, cells, fingerprinter.distinct(cells.values()))


def _passages(
    first: _Entry, second: _Entry, index: _Index, fingerprinter: Fingerprinter
) -> Iterator[tuple[Excerpt, Excerpt]]:
    shared = set(index.unusual(np.intersect1d(first.hashes, second.hashes, assume_unique=True))[0].tolist())
    left, right = (
        {number: fingerprinter.lines(source, shared) for number, source in entry.cells.items()}
        for entry in (first, second)
    )
    homes = defaultdict(list)
    for number, found in right.items():
        for fragment in found:
            homes[fragment].append(number)
    for number, found in left.items():
        if found:
            other = int(np.bincount([home for fragment in found for home in homes[fragment]]).argmax())
            yield _excerpt(first, number, found), _excerpt(second, other, right[other])


def _excerpt(entry: _Entry, number: int, found: dict[int, set[int]]) -> Excerpt:
    return Excerpt(cell=number, source=entry.cells[number].rstrip(), lines=frozenset().union(*found.values()))
