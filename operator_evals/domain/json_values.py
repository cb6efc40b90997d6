"""Any value in JSON's own types, so that it can be stored, compared and shown."""

import json
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from operator_evals.domain.comparisons import as_text

_MAX_DEPTH = 60
_SURROGATE = re.compile("[\ud800-\udfff]")


def decoded(value: Any) -> Any:
    """The object or list that a text spells in JSON. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return plain(json.loads(value, strict=False, parse_int=_whole_number))
        except ValueError, RecursionError:
            return value
    return value


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """The value in JSON's own types. What JSON or UTF-8 cannot hold becomes text."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", str.__str__(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() < 64 else str(Decimal(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "replace")
    if id(value) in within or len(within) >= _MAX_DEPTH:
        return "[nested too deeply]"
    return _plain_object(value, (*within, id(value)))


def _plain_object(value: Any, within: tuple[int, ...]) -> Any:
    if isinstance(value, Mapping):
        return {as_text(plain(key, within)): plain(item, within) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, within) for item in value]
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return plain(value.model_dump(), within)
        if fields := getattr(value, "__dataclass_fields__", None):
            return {name: plain(getattr(value, name, None), within) for name in fields}
    return plain(str(value))


def _whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) < 20 else digits
