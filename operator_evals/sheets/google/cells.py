"""Values and looks, as the Sheets API spells them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from operator_evals.domain.text import fit
from operator_evals.domain.workbook import COLOURS, HEADER_COLOURS, Look, Value

Json = dict[str, Any]

CELL_LIMIT = 50_000
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 (a sheet's times have no zone)


def stored(value: Value) -> Json:
    """The cell that holds the value. Text is never parsed, so `=1+1` and `007` stay as they are."""
    if value is None or value == "":
        return {}
    if isinstance(value, datetime):
        value = (value.replace(tzinfo=None) - _DAY_ZERO) / timedelta(days=1)
    if isinstance(value, str) or not math.isfinite(value):
        return {"userEnteredValue": {"stringValue": storable(str(value))}}
    return {"userEnteredValue": {"numberValue": value}}


def storable(text: str) -> str:
    """The text within a cell's limit, with `?` for any half of a surrogate pair."""
    return fit(text, CELL_LIMIT).encode("utf-8", "replace").decode("utf-8")


def runs(numbers: Iterable[int]) -> Iterator[range]:
    """1, 2, 3, 7 as 1 to 3, and 7."""
    present = set(numbers)
    starts = sorted(number for number in present if number - 1 not in present)
    ends = sorted(number + 1 for number in present if number + 1 not in present)
    return map(range, starts, ends, strict=True)


def _colour(rgb: str) -> Json:
    red, green, blue = (round(part / 255, 4) for part in bytes.fromhex(rgb))
    return {"rgbColor": {"red": red, "green": green, "blue": blue}}


def _painted(background: str, text: str, **font: object) -> Json:
    return {
        "backgroundColorStyle": _colour(background),
        "textFormat": {"foregroundColorStyle": _colour(text), **font},
    }


def _number(pattern: str, kind: str = "NUMBER") -> Json:
    return {"numberFormat": {"type": kind, "pattern": pattern}, **_TOP}


_TOP = {"verticalAlignment": "TOP"}
_WRAPPED = {"wrapStrategy": "WRAP", **_TOP}
FORMATS: Mapping[Look, Json] = {
    Look.TEXT: {"wrapStrategy": "CLIP", **_TOP},
    Look.WRAPPED: _WRAPPED,
    Look.RESULT: {"textFormat": {"bold": True}, "horizontalAlignment": "CENTER", **_TOP},
    Look.COUNT: _number("0"),
    Look.SECONDS: _number("0.00"),
    Look.MONEY: _number('"$"0.0000'),
    Look.TIME: {**_number("yyyy-mm-dd hh:mm", "DATE_TIME"), "horizontalAlignment": "LEFT"},
    Look.HEADER: {**_painted(*HEADER_COLOURS, bold=True), **_WRAPPED},
    Look.TITLE: {"textFormat": {"bold": True, "fontSize": 16}},
    Look.HEADING: {"textFormat": {"bold": True, "fontSize": 12}},
    Look.NOTE: {
        "textFormat": {"fontSize": 9, "foregroundColorStyle": _colour("6B7280")},
        **_WRAPPED,
    },
}
RESULT_FORMATS: Mapping[str, Json] = {str(word): _painted(*rgb) for word, rgb in COLOURS.items()}


def colour_rule(word: str, cell_format: Json | None, ranges: list[Json]) -> Json:
    condition = {"type": "TEXT_EQ", "values": [{"userEnteredValue": word}]}
    return {"ranges": ranges, "booleanRule": {"condition": condition, "format": cell_format or {}}}
