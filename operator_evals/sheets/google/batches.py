"""From a plan's edits to the batches that carry them, each of which can land only once."""

from collections.abc import Iterator, Sequence

import msgspec

from operator_evals.domain.workbook import Edit, EditTable, Grid
from operator_evals.sheets.google.cells import Json
from operator_evals.sheets.google.draft import Draft, Writes
from operator_evals.sheets.google.pages import replace_tab
from operator_evals.sheets.google.pins import guard, mark, pin_columns, pin_rows, pinned, unmark
from operator_evals.sheets.google.replies import Spreadsheet
from operator_evals.sheets.google.snapshot import Fetched, GoogleSnapshot
from operator_evals.sheets.google.tables import edit_table

# Google advises at most 2 MB. The rest is room for the stamp and the commas.
BATCH_BYTES = 1_980_000
STAMP_KEY = "operator-evals write"
STAMPS_KEPT = 20
_FIRST_STAMP = 1_700_000_000


def batches(
    edits: Sequence[Edit], snapshot: GoogleSnapshot, *, with_pins: bool
) -> list[list[msgspec.Raw]]:
    """One batch where all fits. With pins, each is refused if rows or columns have shifted."""
    writes = _writes(edits, snapshot, with_pins)
    guards = _encoded(writes.guards)
    steps = [
        writes.first,
        *([block] for block in writes.values),
        writes.last,
        *([request] for request in writes.finish),
    ]
    packed: list[list[msgspec.Raw]] = []
    room = 0
    for encoded in map(_encoded, filter(None, steps)):
        size = sum(map(len, encoded))
        if size > room:
            packed.append([*guards])
            room = BATCH_BYTES - sum(map(len, guards))
        packed[-1] += encoded
        room -= size
    return packed


def _encoded(requests: Sequence[Json]) -> list[msgspec.Raw]:
    return [msgspec.Raw(msgspec.json.encode(request)) for request in requests]


def stamp(layout: Spreadsheet) -> list[Json]:
    """Requests that fail their batch if another batch of ours has landed since this layout.

    Google has no conditional write, but it refuses a second piece of hidden metadata with the same
    ID. So of a write that timed out and its replacement, or of two machines' writes, one lands.
    A few old stamps stay, to stop a write that is overtaken by several.
    """
    used = sorted(m.metadata_id for m in layout.developer_metadata if m.metadata_key == STAMP_KEY)
    return [
        mark(STAMP_KEY, {"spreadsheet": True}, used[-1] + 1 if used else _FIRST_STAMP),
        *(unmark({"metadataId": old}) for old in used[: 1 - STAMPS_KEPT]),
    ]


def missing_pins(edits: Sequence[Edit], snapshot: GoogleSnapshot) -> Iterator[Json]:
    """The pins that must be placed, and the tabs read again, before these edits are safe."""
    _fetch(edits, snapshot)
    for edit in edits:
        if isinstance(edit, EditTable) and (sheet := snapshot.layout.named(edit.tab)):
            tab, size = sheet.properties.sheet_id, sheet.properties.grid_properties
            seen = snapshot.fetched[sheet.properties.title]
            if not seen.grid.rows:
                continue
            there, last = seen.pins, size.column_count - 1
            yield from pin_columns(tab, [*(at for at in edit.columns if at < last), last], there)
            if edit.update and size.row_count - 1 not in pinned(there, "ROWS"):
                yield from pin_rows(tab, edit.header_row, size.row_count)


def _fetch(edits: Sequence[Edit], snapshot: GoogleSnapshot) -> None:
    """The plan has as a rule read these tabs already, and then this costs no request."""
    to_read: dict[str, int | None] = {}
    for edit in edits:
        if isinstance(edit, EditTable) and (sheet := snapshot.layout.named(edit.tab)):
            tab = sheet.properties.title
            so_far = to_read.get(tab, 0)
            header_is_enough = so_far is not None and not (edit.update or edit.row_height)
            to_read[tab] = max(so_far or 0, edit.header_row + 1) if header_is_enough else None
    snapshot.prefetch(to_read)


def _writes(edits: Sequence[Edit], snapshot: GoogleSnapshot, with_pins: bool) -> Writes:
    _fetch(edits, snapshot)
    writes = Writes()
    drafts: dict[str, Draft] = {}
    for edit in edits:
        name = edit.tab.lower()
        is_first = name not in drafts
        if is_first:
            drafts[name] = Draft(edit.tab, snapshot.layout.named(edit.tab), writes)
        draft = drafts[name]
        if not isinstance(edit, EditTable):
            replace_tab(edit, draft)
            continue
        tab = draft.sheet.properties.title
        seen = snapshot.fetched.get(tab) or Fetched(Grid(snapshot.book, tab, ()))
        edit_table(edit, draft, seen)
        if is_first and with_pins:
            writes.guards += guard(draft.id, seen.pins)
            # Pinning what this write adds spares the next one two requests.
            writes.finish += pin_columns(draft.id, [*edit.columns, draft.columns - 1], seen.pins)
            writes.finish += pin_rows(draft.id, edit.header_row, draft.rows)
    return writes
