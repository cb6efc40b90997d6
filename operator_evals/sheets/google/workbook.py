"""A Google Sheet that people may be editing while we write."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from operator_evals.domain.errors import WorkbookBusy
from operator_evals.domain.settings import GoogleSettings
from operator_evals.domain.workbook import OURS, Edit, Plan
from operator_evals.sheets.google.batches import batches, stamp, unstamp
from operator_evals.sheets.google.link import gid
from operator_evals.sheets.google.protection import is_locked
from operator_evals.sheets.google.refusals import Rejected, protected
from operator_evals.sheets.google.replies import Spreadsheet
from operator_evals.sheets.google.service import Service
from operator_evals.sheets.google.snapshot import GoogleSnapshot

_MOST_ROUNDS = 8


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
        # Only a write shows that we may write. This one removes something that is never there.
        nothing = unstamp({"metadataKey": "operator-evals write check"})
        layout = self._service.patiently(lambda: self._service.write([nothing]))
        seen = self._last_read.fetched if self._last_read else {}
        for name, sheet in layout.grids.items():
            has_cases = name.lower() == tab.lower()
            grid = seen[name].grid if has_cases and name in seen else None
            if (has_cases or name.startswith(OURS)) and is_locked(sheet, grid):
                what = f'the tab "{name}", or the part of it where results go,'
                raise protected(layout.properties.title, self._service.account, what)

    def update(self, plan: Plan) -> None:
        """Plan and write, then read and plan again, until nothing is left to do.

        A write is never sent twice: after a fault, it may have landed or rows may have moved, so
        the work begins again from a fresh read. One too large for a batch can be cut short, but
        its appended rows and pages are then all still to come.
        """
        self._service.patiently(lambda: self._settle(plan))

    def _settle(self, plan: Plan) -> None:
        layout = self._service.layout()
        landed: Sequence[Edit] = ()
        for _ in range(_MOST_ROUNDS):
            snapshot = self._snapshot(layout)
            try:
                edits = list(plan(snapshot))
                # Asked again for just what landed: the sheet shows it in its own way, such as cut.
                if not edits or edits == landed:
                    return
                for batch in batches(edits, snapshot):
                    layout = self._service.write([*stamp(layout), *batch])
                landed = edits
            except Rejected:
                expected, layout = layout, self._service.layout()
                if layout == expected:
                    raise
        raise WorkbookBusy(
            f"{layout.properties.title}: the sheet kept changing while results were being "
            "written. Try again when nobody is sorting or moving its rows."
        )

    def _snapshot(self, layout: Spreadsheet) -> GoogleSnapshot:
        return GoogleSnapshot(self._service, layout, gid(self._url))
