"""Starting a workbook."""

from pathlib import Path

from operator_evals.domain.errors import WorkbookError
from operator_evals.sheets.excel.book import PLACEHOLDER
from operator_evals.sheets.excel.files import draft_path, reporting_file_errors
from operator_evals.sheets.excel.locks import our_turn


def create(path: Path) -> None:
    """Make a workbook whose blank tab gives way to the first that is added. Never overwrites."""
    import openpyxl

    book = openpyxl.Workbook()
    book.worksheets[0].title = PLACEHOLDER
    book.properties.creator = "operator-evals"
    with reporting_file_errors(path):
        file = path.resolve()
        file.parent.mkdir(parents=True, exist_ok=True)
        with our_turn(file), draft_path(file) as draft:
            book.save(draft)
            if file.exists():
                raise WorkbookError(f"{path}: this file exists already. Choose another name.")
            draft.replace(file)
