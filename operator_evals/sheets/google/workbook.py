"""A Google Sheet that people may be editing while we write."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from operator_evals.domain.errors import WorkbookBusy
from operator_evals.domain.settings import GoogleSettings
from operator_evals.domain.workbook import OURS, Edit, Plan
from operator_evals.sheets.google.batches import batches, missing_pins, stamp
from operator_evals.sheets.google.cells import Json
from operator_evals.sheets.google.link import gid
from operator_evals.sheets.google.pins import pin_columns, pin_rows, unmark
from operator_evals.sheets.google.protection import is_locked, where_results_go
from operator_evals.sheets.google.refusals import Protected, Rejected, protected
from operator_evals.sheets.google.replies import Spreadsheet
from operator_evals.sheets.google.service import Service
from operator_evals.sheets.google.snapshot import GoogleSnapshot

_MOST_ROUNDS = 10
_RESULT_COLUMNS = 4


class GoogleWorkbook:
    """`state` is our private folder, where a person's sign-in is kept.

    Unless `patient`, a call gives up within seconds instead of waiting out a quota or an outage.
    """

    def __init__(
        self,
        url: str,
        settings: GoogleSettings,
        state: Path,
        *,
        patient: bool = True,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._url = url.strip()
        self._service = Service(self._url, settings, state, patient, sleep)
        self._last_read: GoogleSnapshot | None = None

    @property
    def location(self) -> str:
        return self._url

    def read(self) -> GoogleSnapshot:
        self._last_read = self._snapshot(self._service.layout())
        return self._last_read

    def check_writable(self, tab: str) -> None:
        # Only a write shows that we may write. This one places the pins that results will need.
        pins = [*_likely_pins(self._last_read, tab)] if self._last_read else []
        layout = self._service.patiently(lambda: self._pin(pins))
        seen = self._last_read.fetched if self._last_read else {}
        for name, sheet in layout.grids.items():
            has_cases = name.lower() == tab.lower()
            grid = seen[name].grid if has_cases and name in seen else None
            if (has_cases or name.startswith(OURS)) and is_locked(sheet, grid):
                what = f'the tab "{name}", or the part of it where results go,'
                raise protected(layout.properties.title, self._service.account, what)

    def update(self, plan: Plan) -> None:
        """Plan and write, then read and plan again, until nothing is left to do.

        After a fault a write may have landed, or rows may have moved, so the work begins again
        from a fresh read. One too large for a batch can be cut short. Some rows of a long append
        may then be there, but its short appends and its pages are all still to come.
        """
        self._service.patiently(lambda: self._settle(plan))

    def _settle(self, plan: Plan) -> None:
        layout = self._service.layout()
        landed: Sequence[Edit] = ()
        with_pins, just_pinned = True, False
        refused: object = None
        for _ in range(_MOST_ROUNDS):
            snapshot = self._snapshot(layout)
            try:
                edits = list(plan(snapshot))
                # Asked again for just what landed: the sheet shows it in its own way, such as cut.
                if not edits or edits == landed:
                    return
                if with_pins and not just_pinned and (pins := [*missing_pins(edits, snapshot)]):
                    layout, just_pinned = self._pin(pins), True
                    continue
                layout = self._send(batches(edits, snapshot, with_pins=with_pins), layout)
                landed = edits
            except Protected:
                # It may be only a pin that lies on a protected row or column.
                if not with_pins:
                    raise
                with_pins, layout = False, self._service.layout()
            except Rejected:
                state = layout, [tab.pins for tab in snapshot.fetched.values()]
                if refused == state:
                    raise
                refused, layout = state, self._service.layout()
            just_pinned = False
        raise WorkbookBusy(
            f"{layout.properties.title}: the sheet kept changing while results were being "
            "written. Try again when nobody is sorting or moving its rows."
        )

    def _send(self, packed: Sequence[Sequence[object]], layout: Spreadsheet) -> Spreadsheet:
        service = self._service
        first, *others = packed
        layout = service.write([*stamp(layout), *first])
        for batch in others:
            # A long write waits out the quota where it is. Its stamp keeps a repeat from landing.
            layout = service.patiently(partial(service.write, [*stamp(layout), *batch]))
        return layout

    def _pin(self, pins: Sequence[Json]) -> Spreadsheet:
        """A pin that Google will not take, as on a protected row, must not keep results out."""
        nothing = unmark({"metadataKey": "operator-evals write check"})
        try:
            return self._service.write([nothing, *pins])
        except Protected, Rejected:
            return self._service.write([nothing])

    def _snapshot(self, layout: Spreadsheet) -> GoogleSnapshot:
        return GoogleSnapshot(self._service, layout, gid(self._url))


def _likely_pins(snapshot: GoogleSnapshot, cases_tab: str) -> Iterator[Json]:
    """A wrong guess costs the write two more requests."""
    for name, sheet in snapshot.layout.grids.items():
        tab, size = sheet.properties.sheet_id, sheet.properties.grid_properties
        if name.lower() == cases_tab.lower() and (seen := snapshot.fetched.get(name)):
            top, ours = where_results_go(seen.grid)
            columns = [*ours, *range(ours[0], ours[0] + _RESULT_COLUMNS), size.column_count]
            yield from pin_columns(tab, (min(c, size.column_count - 1) for c in columns), seen.pins)
            yield from pin_rows(tab, max(top - 1, 0), size.row_count)
        elif name.startswith(OURS):
            yield from pin_rows(tab, 0, size.row_count)
