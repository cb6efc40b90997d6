"""An Excel file behind the workbook seam."""

from collections.abc import Sequence
from pathlib import Path

from operator_evals.domain.errors import WorkbookBusy
from operator_evals.domain.workbook import OURS, Edit, Plan, Snapshot
from operator_evals.sheets.excel import files
from operator_evals.sheets.excel.book import Book
from operator_evals.sheets.excel.editing import apply
from operator_evals.sheets.excel.locks import check_closed, our_turn
from operator_evals.sheets.excel.package import reporting_damage
from operator_evals.sheets.excel.reading import ExcelSnapshot
from operator_evals.sheets.excel.sheet import Sheet

_ATTEMPTS = 5


class ExcelWorkbook:
    """`backups` is the folder that keeps the last few versions of each workbook."""

    def __init__(self, path: Path, backups: Path) -> None:
        self._path = path
        self._backups = backups

    @property
    def location(self) -> str:
        return str(self._path)

    def read(self) -> Snapshot:
        return ExcelSnapshot(self._path.name, files.read_file(self._path))

    def check_writable(self, tab: str) -> None:
        with reporting_damage(self._path.name):
            book = Book(self._path.name, files.read_file(self._path))
            files.check_replaceable(self._path)
            book.check_can_be_changed()
            if book.find(tab):
                Sheet(book, book.tab(tab)).check_can_be_changed()
            if not any(other.name.lower().startswith(OURS.lower()) for other in book.tabs):
                book.check_tabs_can_be_added()

    def update(self, plan: Plan) -> None:
        content = files.read_file(self._path)
        edits = plan(ExcelSnapshot(self._path.name, content))
        if not edits:
            return
        with files.reporting_file_errors(self._path):
            check_closed(self._path)
            files.check_replaceable(self._path)
            with our_turn(self._path.resolve()):
                for _ in range(_ATTEMPTS):
                    if not files.still_holds(self._path, content):
                        content = files.read_file(self._path)
                        edits = plan(ExcelSnapshot(self._path.name, content))
                    if not edits or self._save(content, edits):
                        return
        raise WorkbookBusy(
            f"{self._path.name} keeps changing while results are being saved. "
            "Try again when nobody is working in it."
        )

    def _save(self, content: bytes, edits: Sequence[Edit]) -> bool:
        """False, with nothing changed, if the file no longer has this content."""
        file = self._path.resolve()
        with reporting_damage(self._path.name):
            book = Book(self._path.name, content)
            apply(book, edits)
            with files.draft_path(file) as draft:
                files.write_draft(draft, book, file)
                backup = files.back_up(file, content, self._backups)
                try:
                    check_closed(self._path)
                    if not files.still_holds(file, content):
                        return False
                    draft.replace(file)
                finally:
                    # Attempts that fail must not push the real backups out.
                    if draft.exists():
                        backup.unlink()
        files.drop_old_backups(backup)
        return True
