"""From a plan's edits to the batches that carry them, each of which can land only once."""

from collections.abc import Sequence

import msgspec

from operator_evals.domain.workbook import Edit, EditTable, Grid
from operator_evals.sheets.google.cells import Json
from operator_evals.sheets.google.draft import Draft, Writes
from operator_evals.sheets.google.pages import replace_tab
from operator_evals.sheets.google.replies import Spreadsheet
from operator_evals.sheets.google.snapshot import Fetched, GoogleSnapshot
from operator_evals.sheets.google.tables import edit_table

# Google advises at most 2 MB. The rest is room for the stamp and the commas.
BATCH_BYTES = 1_990_000
STAMP_KEY = "operator-evals write"
STAMPS_KEPT = 20
_FIRST_STAMP = 1_700_000_000


def batches(edits: Sequence[Edit], snapshot: GoogleSnapshot) -> list[list[msgspec.Raw]]:
    """One batch where all fits. Otherwise appends and pages still go together, in the last."""
    writes = _writes(edits, snapshot)
    steps = [writes.first, *([block] for block in writes.values), writes.last]
    packed: list[list[msgspec.Raw]] = []
    room = 0
    for step in filter(None, steps):
        encoded = [msgspec.Raw(msgspec.json.encode(request)) for request in step]
        size = sum(map(len, encoded))
        if size > room:
            packed.append([])
            room = BATCH_BYTES
        packed[-1] += encoded
        room -= size
    return packed


def stamp(layout: Spreadsheet) -> list[Json]:
    """Requests that fail their batch if another batch of ours has landed since this layout.

    Google has no conditional write, but it refuses a second piece of hidden metadata with the same
    ID. So of a write that timed out and its replacement, or of two machines' writes, one lands.
    A few old stamps stay, to stop a write that is overtaken by several.
    """
    used = sorted(m.metadata_id for m in layout.developer_metadata if m.metadata_key == STAMP_KEY)
    new = {
        "metadataId": used[-1] + 1 if used else _FIRST_STAMP,
        "metadataKey": STAMP_KEY,
        "location": {"spreadsheet": True},
        "visibility": "DOCUMENT",
    }
    return [
        {"createDeveloperMetadata": {"developerMetadata": new}},
        *(unstamp({"metadataId": old}) for old in used[: 1 - STAMPS_KEPT]),
    ]


def unstamp(lookup: Json) -> Json:
    return {"deleteDeveloperMetadata": {"dataFilter": {"developerMetadataLookup": lookup}}}


def _writes(edits: Sequence[Edit], snapshot: GoogleSnapshot) -> Writes:
    writes = Writes()
    drafts: dict[str, Draft] = {}
    to_read: dict[str, int | None] = {}
    for edit in edits:
        name = edit.tab.lower()
        if name not in drafts:
            drafts[name] = Draft(edit.tab, snapshot.layout.named(edit.tab), writes)
        tab = drafts[name].sheet.properties.title
        if isinstance(edit, EditTable):
            so_far = to_read.get(tab, 0)
            header_is_enough = so_far is not None and not (edit.update or edit.row_height)
            to_read[tab] = max(so_far or 0, edit.header_row + 1) if header_is_enough else None
    # The plan has as a rule read these already, and then this costs no request.
    snapshot.prefetch(to_read)
    for edit in edits:
        draft = drafts[edit.tab.lower()]
        tab = draft.sheet.properties.title
        if isinstance(edit, EditTable):
            empty = Fetched(Grid(snapshot.book, tab, ()), heights=(), first_rows=None)
            edit_table(edit, draft, snapshot.fetched.get(tab, empty))
        else:
            replace_tab(edit, draft)
    return writes
