"""Starting a workbook."""

from io import BytesIO
from pathlib import Path

from operator_evals.domain.errors import WorkbookError
from operator_evals.sheets.excel.book import PLACEHOLDER
from operator_evals.sheets.excel.files import reporting_file_errors


def create(path: Path) -> None:
    """Make a workbook whose one blank tab gives way to the first that is added. Never overwrites."""
    import openpyxl

    book = openpyxl.Workbook()
    book.worksheets[0].title = PLACEHOLDER
    book.properties.creator = "operator-evals"
    content = BytesIO()
    book.save(content)
    with reporting_file_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise WorkbookError(f"{path}: this file exists already. Choose another name.") from None
        try:
            path.write_bytes(content.getvalue())
        except OSError:
            path.unlink()
            raise
