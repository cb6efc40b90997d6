"""Hidden marks on rows and columns, which fail a write if the cells have shifted since the read.

Google has no conditional write, but developer metadata travels with its row or column, and no two
pieces may share an ID. So a batch removes each pin only where it was read, and then puts it there
again. A pin that has moved is not removed, its ID is still taken, and the whole batch is refused.
A deleted line takes its pin along, but that moves the pin on the tab's last line.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from operator_evals.sheets.google.cells import Json
from operator_evals.sheets.google.replies import GridData

_KEY = "operator-evals pin"


@dataclass(frozen=True, slots=True)
class Pin:
    dimension: str
    index: int
    id: int
    key: str


def pins_in(data: GridData) -> list[Pin]:
    return [
        Pin(dimension, index, found.metadata_id, found.metadata_key)
        for dimension, lines in (("ROWS", data.row_metadata), ("COLUMNS", data.column_metadata))
        for index, line in enumerate(lines)
        for found in line.developer_metadata
        if found.metadata_key.startswith(_KEY)
    ]


def pinned(pins: Sequence[Pin], dimension: str) -> set[int]:
    return {pin.index for pin in pins if pin.dimension == dimension}


def guard(sheet_id: int, pins: Sequence[Pin]) -> Iterator[Json]:
    """Requests that change nothing, and fail unless the pins are where they were."""
    for pin in pins:
        place = _place(sheet_id, pin.dimension, pin.index)
        exactly = {"metadataLocation": place, "locationMatchingStrategy": "EXACT_LOCATION"}
        yield unmark({"metadataId": pin.id, **exactly})
        yield mark(pin.key, place, pin.id)


def pin_columns(sheet_id: int, columns: Iterable[int], there: Sequence[Pin]) -> list[Json]:
    missing = set(columns) - pinned(there, "COLUMNS")
    return [mark(_KEY, _place(sheet_id, "COLUMNS", column)) for column in sorted(missing)]


def pin_rows(sheet_id: int, header: int, row_count: int) -> list[Json]:
    """The header and the last row, in place of the tab's earlier ones, which would pile up."""
    key = f"{_KEY} {sheet_id}"
    places = (_place(sheet_id, "ROWS", row) for row in sorted({header, row_count - 1}))
    return [unmark({"metadataKey": key}), *(mark(key, place) for place in places)]


def mark(key: str, location: Json, metadata_id: int | None = None) -> Json:
    """With no ID, Google chooses one."""
    new = {"metadataKey": key, "location": location, "visibility": "DOCUMENT"}
    chosen = {"metadataId": metadata_id} if metadata_id else {}
    return {"createDeveloperMetadata": {"developerMetadata": new | chosen}}


def unmark(lookup: Json) -> Json:
    return {"deleteDeveloperMetadata": {"dataFilter": {"developerMetadataLookup": lookup}}}


def _place(sheet_id: int, dimension: str, index: int) -> Json:
    ends = {"startIndex": index, "endIndex": index + 1}
    return {"dimensionRange": {"sheetId": sheet_id, "dimension": dimension, **ends}}
