"""What changed between two outputs, word by word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Literal

MOST_WORDS = 3000
_WORD = re.compile(r"\S{1,60}\s{0,4}")
_CONTEXT = 14
_FEWEST_SHARED = 0.35

Change = Literal["same", "removed", "added", "skipped"]


@dataclass(frozen=True, slots=True)
class Comparison:
    """`is_cut` says that only the first `MOST_WORDS` of a longer text were compared."""

    pieces: Sequence[tuple[Change, str]]
    is_cut: bool

    @property
    def is_same(self) -> bool:
        return all(change in ("same", "skipped") for change, _ in self.pieces)


def compare(before: str, after: str) -> Comparison:
    """Texts with little in common are shown whole, since stray shared words would shred them."""
    old, new = (
        [word[0] for word in islice(_WORD.finditer(text + " "), MOST_WORDS + 1)]
        for text in (before, after)
    )
    is_cut = max(len(old), len(new)) > MOST_WORDS
    old, new = old[:MOST_WORDS], new[:MOST_WORDS]
    steps = align(old, new)
    if sum(change == "same" for change, _ in steps) < _FEWEST_SHARED * min(len(old), len(new)):
        return Comparison([("removed", "".join(old)), ("added", "".join(new))], is_cut)
    return Comparison(list(_pieces(steps)), is_cut)


def align(old: Sequence[str], new: Sequence[str]) -> list[tuple[Change, str]]:
    """The fewest words removed and added that turn one text into the other.

    This is the bit-parallel longest common subsequence, with an integer for each row of the
    table. difflib can take minutes over repetitive text, which is what a broken agent writes.
    """
    places: dict[str, int] = {}
    for at, word in enumerate(old):
        places[word.rstrip()] = places.get(word.rstrip(), 0) | 1 << at
    rows = [(1 << len(old)) - 1]
    for word in new:
        matches = rows[-1] & places.get(word.rstrip(), 0)
        rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & rows[0])
    steps: list[tuple[Change, str]] = []
    left, right = len(old), len(new)
    while left or right:
        if left and right and old[left - 1].rstrip() == new[right - 1].rstrip():
            left, right = left - 1, right - 1
            steps.append(("same", new[right]))
        elif left and rows[right] >> (left - 1) & 1:
            left -= 1
            steps.append(("removed", old[left]))
        else:
            right -= 1
            steps.append(("added", new[right]))
    return steps[::-1]


def _pieces(steps: Sequence[tuple[Change, str]]) -> Iterator[tuple[Change, str]]:
    for is_same, stretch in groupby(steps, lambda step: step[0] == "same"):
        words = list(stretch)
        if not is_same:
            changes: tuple[Change, ...] = ("removed", "added")
            for change in changes:
                if text := "".join(word for its, word in words if its == change):
                    yield change, text
        elif len(words) > 3 * _CONTEXT:
            yield "same", "".join(word for _, word in words[:_CONTEXT])
            yield "skipped", f"{len(words) - 2 * _CONTEXT:,} unchanged words"
            yield "same", "".join(word for _, word in words[-_CONTEXT:])
        else:
            yield "same", "".join(word for _, word in words)
