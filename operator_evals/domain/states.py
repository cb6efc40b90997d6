"""What differs between two states."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

ABSENT: Any = object()
"""Stands for a field that is not there, which is not the same as one that is null."""


class Difference(NamedTuple):
    """`path` is dotted, and empty where the states cannot be compared field by field."""

    path: str
    before: Any
    after: Any


def differences(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    """Each field that was added, removed or changed. A list changes as a whole."""
    if before is after:
        return
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            inner = f"{path}.{key}" if path else str(key)
            yield from differences(before.get(key, ABSENT), after.get(key, ABSENT), inner)
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield Difference(path, before, after)
