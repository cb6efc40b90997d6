"""`spreadsheets.batchUpdate`: in order, all or nothing, and refusing what Google refuses."""

import copy
import re
from itertools import count, product

from support.sheets_server.discovery import Refusal, mask, overlay
from support.sheets_server.spreadsheet import Row, Tab

_IDS = count(1)


def apply(spreadsheet, requests):
    if not requests:
        raise Refusal("Must specify at least one request.")
    draft = copy.copy(spreadsheet)
    draft.tabs = [_copy(tab) for tab in spreadsheet.tabs]
    batch = Batch(draft)
    for index, request in enumerate(requests):
        ((kind, body),) = request.items()
        try:
            getattr(batch, _snake_case(kind))(body)
            if sum(len(tab.rows) * tab.columns for tab in draft.tabs) > draft.cell_limit:
                raise Refusal(
                    "This action would increase the number of cells in the workbook above the "
                    f"limit of {draft.cell_limit} cells."
                )
        except Refusal as refusal:
            raise Refusal(f"Invalid requests[{index}].{kind}: {refusal}") from None
    # A test may be holding a tab, so each keeps its identity.
    for tab, changed in zip(spreadsheet.tabs, draft.tabs, strict=False):
        vars(tab).update(vars(changed))
    spreadsheet.tabs += draft.tabs[len(spreadsheet.tabs) :]
    spreadsheet.metadata = draft.metadata


def _snake_case(name):
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _copy(tab):
    twin = copy.copy(tab)
    twin.rows = [Row(dict(row.cells), row.height, row.marks) for row in tab.rows]
    twin.column_marks = dict(tab.column_marks)
    twin.view, twin.widths, twin.extras = copy.deepcopy((tab.view, tab.widths, tab.extras))
    return twin


def _spans(tab, area):
    return (
        range(area.get("startRowIndex", 0), area.get("endRowIndex", len(tab.rows))),
        range(area.get("startColumnIndex", 0), area.get("endColumnIndex", tab.columns)),
    )


def _holds(tab, area, row, column):
    rows, columns = _spans(tab, area)
    return row in rows and column in columns


def _overlap(tab, one, other):
    pairs = zip(_spans(tab, one), _spans(tab, other), strict=True)
    return all(a.start < b.stop and b.start < a.stop for a, b in pairs)


def _write(tab, row, column, cell, fields):
    if row >= len(tab.rows) or column >= tab.columns:
        what = "row" if row >= len(tab.rows) else "column"
        raise Refusal(f"GridCoordinate.{what}Index is after last {what} in grid")
    _check_unprotected(tab, row, column)
    text = cell.get("userEnteredValue", {}).get("stringValue", "")
    if len(text.encode("utf-16-le")) > 100_000:
        raise Refusal(
            "Your input contains more than the maximum of 50000 characters in a single cell."
        )
    cells = tab.rows[row].cells
    cells[column] = overlay(cells.get(column, {}), cell, fields)
    if not cells[column]:
        del cells[column]


def _check_unprotected(tab, row, column):
    for lock in tab.extras["protectedRanges"]:
        if (
            not (lock.get("warningOnly") or lock.get("requestingUserCanEdit"))
            and _holds(tab, lock["range"], row, column)
            and not any(_holds(tab, free, row, column) for free in lock["unprotectedRanges"])
        ):
            raise Refusal(
                "You are trying to edit a protected cell or object. Please contact the "
                "spreadsheet owner to remove protection if you need to edit."
            )


def _write_rows(tab, top, left, body):
    fields = mask(body["fields"], "CellData")
    for row, data in enumerate(body.get("rows", ()), top):
        for column, cell in enumerate(data.get("values", ()), left):
            _write(tab, row, column, cell, fields)


def _check_frozen(tab):
    if tab.view.get("frozenRowCount", 0) >= len(tab.rows):
        raise Refusal("You can't freeze all visible rows on the sheet.")


class Batch:
    """A method for each kind of request."""

    def __init__(self, spreadsheet):
        self.book = spreadsheet
        marks = (mark for tab in spreadsheet.tabs for mark in tab.marks())
        self._ids = {mark["metadataId"] for mark in (*spreadsheet.metadata, *marks)}

    def _tab(self, holder):
        for tab in self.book.tabs:
            if tab.id == holder.get("sheetId", 0):
                return tab
        raise Refusal(f"No grid with id: {holder.get('sheetId', 0)}")

    def _area(self, area):
        """The tab, and the area with its open ends fixed at the grid's, as Google keeps it."""
        tab = self._tab(area)
        rows, columns = _spans(tab, area)
        if not (rows and columns) or rows.stop > len(tab.rows) or columns.stop > tab.columns:
            raise Refusal(f"Range ({tab.title}!{area}) exceeds grid limits.")
        return tab, {
            "sheetId": tab.id,
            "startRowIndex": rows.start,
            "endRowIndex": rows.stop,
            "startColumnIndex": columns.start,
            "endColumnIndex": columns.stop,
        }

    def _fill(self, area, cell, fields):
        tab, area = self._area(area)
        for row, column in product(*_spans(tab, area)):
            _write(tab, row, column, cell, mask(fields, "CellData"))

    def add_sheet(self, body):
        properties = body["properties"]
        title, view = properties["title"], dict(properties.get("gridProperties", {}))
        for tab in self.book.tabs:
            if tab.title.lower() == title.lower() or tab.id == properties["sheetId"]:
                raise Refusal(f'A sheet with the name "{title}" already exists.')
        size = view.pop("rowCount", 1000), view.pop("columnCount", 26)
        tab = Tab(properties["sheetId"], title, *size)
        tab.view = view
        _check_frozen(tab)
        self.book.tabs.append(tab)

    def update_sheet_properties(self, body):
        tab = self._tab(body["properties"])
        fields = mask(body["fields"], "SheetProperties")["gridProperties"]
        tab.view = overlay(tab.view, body["properties"]["gridProperties"], fields)
        _check_frozen(tab)

    def append_dimension(self, body):
        tab = self._tab(body)
        if body["length"] < 1:
            raise Refusal("length must be positive")
        if body["dimension"] == "ROWS":
            tab.rows += [Row() for _ in range(body["length"])]
        else:
            tab.columns += body["length"]

    def update_dimension_properties(self, body):
        span, pixels = body["range"], body["properties"]["pixelSize"]
        tab, rows = self._tab(span), span["dimension"] == "ROWS"
        if span["endIndex"] > (len(tab.rows) if rows else tab.columns):
            raise Refusal("Cannot update a row or column that doesn't exist.")
        for index in range(span["startIndex"], span["endIndex"]):
            if rows:
                tab.rows[index].height = pixels
            else:
                tab.widths[index] = pixels

    def auto_resize_dimensions(self, body):
        assert body["dimensions"]["dimension"] == "ROWS"
        for row in self._tab(body["dimensions"]).rows:
            row.height = Row().height

    def update_cells(self, body):
        if "range" in body:
            self._fill(body["range"], {}, body["fields"])
            tab, area = self._area(body["range"])
            _write_rows(tab, area["startRowIndex"], area["startColumnIndex"], body)
        else:
            start = body["start"]
            _write_rows(self._tab(start), start["rowIndex"], start["columnIndex"], body)

    def append_cells(self, body):
        tab = self._tab(body)
        top = tab.used_rows()
        tab.rows += [Row() for _ in range(top + len(body["rows"]) - len(tab.rows))]
        _write_rows(tab, top, 0, body)

    def repeat_cell(self, body):
        self._fill(body["range"], body["cell"], body["fields"])

    def set_data_validation(self, body):
        self._fill(body["range"], {"dataValidation": body.get("rule")}, "dataValidation")

    def merge_cells(self, body):
        tab, area = self._area(body["range"])
        if any(_overlap(tab, area, merge) for merge in tab.extras["merges"]):
            raise Refusal("You must select all cells in a merged range to merge or unmerge them.")
        if area["startColumnIndex"] < tab.view.get("frozenColumnCount", 0) < area["endColumnIndex"]:
            raise Refusal("You can't merge frozen and non-frozen columns.")
        tab.extras["merges"].append(area)

    def unmerge_cells(self, body):
        tab, area = self._area(body["range"])
        tab.extras["merges"] = [m for m in tab.extras["merges"] if not _overlap(tab, area, m)]

    def _rule(self, rule):
        tabs, areas = zip(*map(self._area, rule["ranges"]), strict=True)
        cell_format = rule["booleanRule"]["format"]
        allowed = {"backgroundColorStyle", "textFormat", "foregroundColorStyle", "bold", "italic"}
        if not {*cell_format, *cell_format.get("textFormat", ())} <= allowed:
            raise Refusal("ConditionalFormatRule.format only supports bold, italic and colors.")
        return tabs[0], {**rule, "ranges": list(areas)}

    def _rules(self, body):
        rules = self._tab(body).extras["conditionalFormats"]
        if body["index"] >= len(rules):
            raise Refusal(f"No conditional format on sheet at index: {body['index']}")
        return rules

    def add_conditional_format_rule(self, body):
        tab, rule = self._rule(body["rule"])
        tab.extras["conditionalFormats"].insert(body.get("index", 0), rule)

    def update_conditional_format_rule(self, body):
        self._rules(body)[body["index"]] = self._rule(body["rule"])[1]

    def delete_conditional_format_rule(self, body):
        del self._rules(body)[body["index"]]

    def set_basic_filter(self, body):
        tab, area = self._area(body["filter"]["range"])
        tab.extras["basicFilter"] = {**body["filter"], "range": area}
        for order in body["filter"].get("sortSpecs", ()):
            descending = order["sortOrder"] == "DESCENDING"
            tab.sort(order.get("dimensionIndex", 0), descending, area["startRowIndex"] + 1)

    def update_table(self, body):
        tab, area = self._area(body["table"]["range"])
        (table,) = (t for t in tab.extras["tables"] if t["tableId"] == body["table"]["tableId"])
        table.update(overlay(table, {"range": area}, mask(body["fields"], "Table")))

    def create_developer_metadata(self, body):
        new = body["developerMetadata"]
        if not (new.get("metadataKey") and new.get("visibility") and new.get("location")):
            raise Refusal("Developer metadata must have a key, a visibility and a location.")
        new = {"metadataId": next(_IDS), **new}
        if new["metadataId"] in self._ids:
            raise Refusal(f"Developer metadata with ID [{new['metadataId']}] already exists.")
        self._ids.add(new["metadataId"])
        if "dimensionRange" in new["location"]:
            self._change_marks(new["location"]["dimensionRange"], lambda marks: (*marks, new))
        else:
            self.book.metadata = [*self.book.metadata, new]

    def delete_developer_metadata(self, body):
        lookup = dict(body["dataFilter"]["developerMetadataLookup"])
        place = lookup.pop("metadataLocation", None)

        def kept(marks):
            gone = [mark for mark in marks if lookup.items() <= mark.items()]
            self._ids -= {mark["metadataId"] for mark in gone}
            return tuple(mark for mark in marks if mark not in gone)

        if place:
            assert lookup.pop("locationMatchingStrategy") == "EXACT_LOCATION"
            self._change_marks(place["dimensionRange"], kept)
            return
        self.book.metadata = [*kept(self.book.metadata)]
        for tab in self.book.tabs:
            tab.column_marks = {at: kept(marks) for at, marks in tab.column_marks.items()}
            for row in tab.rows:
                row.marks = row.marks and kept(row.marks)

    def _change_marks(self, span, change):
        tab, at, rows = self._tab(span), span["startIndex"], span["dimension"] == "ROWS"
        if span["endIndex"] != at + 1 or at >= (len(tab.rows) if rows else tab.columns):
            raise Refusal("The range must be a single row or column within the grid.")
        # Google does not say whether protection covers metadata, so this takes the strict view.
        _check_unprotected(tab, *((at, 0) if rows else (0, at)))
        if rows:
            tab.rows[at].marks = change(tab.rows[at].marks)
        else:
            tab.column_marks[at] = change(tab.column_marks.get(at, ()))
