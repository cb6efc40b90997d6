"""The parts of Google's replies that we ask for. Google leaves out whatever is zero or empty."""

import sys
from typing import Any

from msgspec import Struct

NO_END = sys.maxsize

LAYOUT_FIELDS = (
    "properties/title,developerMetadata(metadataId,metadataKey),"
    "sheets(properties(sheetId,title,sheetType,gridProperties(rowCount,columnCount)),merges,"
    "conditionalFormats,basicFilter,tables(tableId,range),"
    "protectedRanges(range,unprotectedRanges,warningOnly,requestingUserCanEdit))"
)
# values:batchGet is leaner, but cannot tell a formula or an error from text that looks like one.
CELL_FIELDS = (
    "sheets(properties/sheetId,data("
    "rowMetadata(pixelSize,developerMetadata(metadataId,metadataKey)),"
    "columnMetadata(pixelSize,developerMetadata(metadataId,metadataKey)),"
    "rowData/values(formattedValue,userEnteredValue,effectiveValue/errorValue/type)))"
)


class Reply(Struct, rename="camel", frozen=True, gc=False):
    pass


class Range(Reply, frozen=True):
    """The ends are not included."""

    start_row_index: int = 0
    end_row_index: int = NO_END
    start_column_index: int = 0
    end_column_index: int = NO_END

    def has_row(self, row: int) -> bool:
        return self.start_row_index <= row < self.end_row_index

    def has_column(self, column: int) -> bool:
        return self.start_column_index <= column < self.end_column_index


class Condition(Reply, frozen=True):
    type: str = ""
    values: tuple[dict[str, Any], ...] = ()


class BooleanRule(Reply, frozen=True):
    condition: Condition = Condition()
    format: dict[str, Any] | None = None


class Rule(Reply, frozen=True):
    ranges: tuple[Range, ...] = ()
    boolean_rule: BooleanRule = BooleanRule()


class Filter(Reply, frozen=True):
    range: Range = Range()
    filter_specs: tuple[dict[str, Any], ...] = ()
    table_id: str = ""


class Table(Reply, frozen=True):
    table_id: str
    range: Range


class Protection(Reply, frozen=True):
    range: Range = Range()
    unprotected_ranges: tuple[Range, ...] = ()
    warning_only: bool = False
    requesting_user_can_edit: bool = False


class Fault(Reply, frozen=True):
    type: str = ""


class Content(Reply, frozen=True):
    formula_value: str = ""
    error_value: Fault | None = None


class CellData(Reply, frozen=True):
    """A cell that shows something though nothing was entered is filled by another's formula."""

    formatted_value: str = ""
    user_entered_value: Content | None = None
    effective_value: Content = Content()


class RowData(Reply, frozen=True):
    values: tuple[CellData, ...] = ()


class Metadata(Reply, frozen=True):
    metadata_id: int = 0
    metadata_key: str = ""


class Line(Reply, frozen=True):
    """A row or a column."""

    pixel_size: int = 0
    developer_metadata: tuple[Metadata, ...] = ()


class GridData(Reply, frozen=True):
    row_data: tuple[RowData, ...] = ()
    row_metadata: tuple[Line, ...] = ()
    column_metadata: tuple[Line, ...] = ()


class Size(Reply, frozen=True):
    row_count: int = 0
    column_count: int = 0


class Properties(Reply, frozen=True):
    title: str = ""
    sheet_id: int = 0
    sheet_type: str = "GRID"
    grid_properties: Size = Size()


class Sheet(Reply, frozen=True):
    properties: Properties
    merges: tuple[Range, ...] = ()
    conditional_formats: tuple[Rule, ...] = ()
    basic_filter: Filter | None = None
    tables: tuple[Table, ...] = ()
    protected_ranges: tuple[Protection, ...] = ()
    data: tuple[GridData, ...] = (GridData(),)


class Spreadsheet(Reply, frozen=True):
    sheets: tuple[Sheet, ...]
    properties: Properties = Properties()
    developer_metadata: tuple[Metadata, ...] = ()

    @property
    def grids(self) -> dict[str, Sheet]:
        """The tabs that hold cells, by name."""
        return {
            sheet.properties.title: sheet
            for sheet in self.sheets
            if sheet.properties.sheet_type == "GRID"
        }

    def named(self, tab: str) -> Sheet | None:
        """Google holds two names that differ only in letter case to be the same."""
        same = (sheet for name, sheet in self.grids.items() if name.lower() == tab.lower())
        return next(same, None)


class Updated(Reply, frozen=True):
    updated_spreadsheet: Spreadsheet
