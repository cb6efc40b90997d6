"""From a path or a link to a workbook. Only the kind in use is imported."""

from pathlib import Path

from operator_evals.domain.settings import GoogleSettings
from operator_evals.domain.workbook import Workbook

DELIMITED = (".csv", ".tsv")
_SPREADSHEETS = (*DELIMITED, ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers", ".gsheet")


def is_link(sheet: str) -> bool:
    return sheet.lower().startswith(("https://", "http://", "docs.google.com/"))


def looks_like_a_sheet(text: str) -> bool:
    return is_link(text) or text.lower().endswith(_SPREADSHEETS)


def lasting_name(sheet: str, project: Path) -> str:
    """One name for every spelling of a workbook's address, which survives moving the project."""
    if is_link(sheet):
        from operator_evals.sheets.google.link import spreadsheet_id

        return f"https://docs.google.com/spreadsheets/d/{spreadsheet_id(sheet)}"
    path, project = Path(sheet).resolve(), project.resolve()
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()


def open_workbook(sheet: str, google: GoogleSettings, state: Path, *, patient: bool) -> Workbook:
    """Reads nothing yet. A workbook that is not `patient` does not wait out Google's limits."""
    if is_link(sheet):
        from operator_evals.sheets.google.workbook import GoogleWorkbook

        return GoogleWorkbook(sheet, google, state, patient=patient)
    if sheet.lower().endswith(DELIMITED):
        from operator_evals.sheets.delimited import DelimitedWorkbook

        return DelimitedWorkbook(Path(sheet), state / "backups")
    from operator_evals.sheets.excel.workbook import ExcelWorkbook

    return ExcelWorkbook(Path(sheet), state / "backups")
