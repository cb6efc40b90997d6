"""How a tab is laid out: column widths, frozen rows, dropdowns and the printed page."""

from collections.abc import Sequence
from copy import deepcopy

from operator_evals.domain.workbook import Area
from operator_evals.sheets.excel.markup import (
    MAX_ROWS,
    Element,
    add,
    area,
    ensure,
    escape,
    is_on,
    overlap,
    recount,
    reference,
    remove,
)

_USUAL_WIDTH = 8.43
_MAX_WIDTH = 255
_MAX_LIST_CHARACTERS = 255


def blank_sheet(main: str) -> bytes:
    """A tab that prints in landscape, one page wide. `main` is the workbook's namespace."""
    return (
        f'<worksheet xmlns="{main[1:-1]}">'
        '<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr><dimension ref="A1"/>'
        '<sheetFormatPr defaultRowHeight="15"/><sheetData/>'
        '<pageMargins left="0.5" right="0.5" top="0.6" bottom="0.6" header="0.3" footer="0.3"/>'
        '<pageSetup orientation="landscape" fitToWidth="1" fitToHeight="0"/></worksheet>'
    ).encode()


def set_view(frame: Element, frozen_rows: int, gridlines: bool) -> None:
    views = ensure(frame, "sheetViews")
    view = ensure(views, "sheetView")
    view.set("workbookViewId", view.get("workbookViewId", "0"))
    view.set("showGridLines", str(int(gridlines)))
    view.attrib.pop("topLeftCell", "")
    del view[:]
    if frozen_rows:
        below = {"ySplit": frozen_rows, "topLeftCell": f"A{frozen_rows + 1}"}
        add(view, "pane", below | {"activePane": "bottomLeft", "state": "frozen"})
        add(view, "selection", {"pane": "bottomLeft"})


def column_settings(frame: Element, column: int) -> tuple[float, int]:
    """Its width, and the style of its empty cells."""
    run = _run_of(frame, column)
    if run is None:
        return _USUAL_WIDTH, 0
    return float(run.get("width", _USUAL_WIDTH)), int(run.get("style", 0))


def set_column(frame: Element, column: int, width: float, style: int | None = None) -> None:
    """Size and show one column. Those that shared its settings keep them."""
    runs, number = ensure(frame, "cols"), column + 1
    run = _run_of(frame, column)
    if run is None:
        run = add(runs, "col", {"min": number, "max": number})
    for first, last in (int(run.attrib["min"]), number - 1), (number + 1, int(run.attrib["max"])):
        if first <= last:
            runs.append(rest := deepcopy(run))
            rest.attrib.update({"min": str(first), "max": str(last)})
    for attribute in ("hidden", "bestFit", "collapsed", "outlineLevel"):
        run.attrib.pop(attribute, "")
    run.attrib.update({"min": str(number), "max": str(number), "customWidth": "1"})
    run.set("width", f"{min(width, _MAX_WIDTH):g}")
    if style is not None:
        run.set("style", str(style))
    runs[:] = sorted(runs.findall("{*}col"), key=lambda other: int(other.attrib["min"]))


def set_merges(frame: Element, merges: Sequence[Area]) -> None:
    remove(frame, "mergeCells")
    if merges:
        parent = add(frame, "mergeCells", {"count": len(merges)})
        for merge in merges:
            add(parent, "mergeCell", {"ref": reference(merge)})


def offer_choices(frame: Element, top: int, column: int, choices: Sequence[str]) -> None:
    """A dropdown from this row to the foot of the tab, below any rule that is there already."""
    listed = ",".join(choices)
    # Excel cannot hold such a list in the rule itself, and calls the file damaged.
    if len(listed) > _MAX_LIST_CHARACTERS or any("," in choice for choice in choices):
        return
    formula = '"' + escape(listed).replace('"', '""') + '"'
    wanted = Area(top, column, MAX_ROWS - 1, column)
    ours = None
    for rule in frame.iter("{*}dataValidation"):
        ranges = (rule.get("sqref") or rule.findtext("{*}sqref") or "").split()
        for cells in map(area, ranges):
            if overlap(cells, wanted):
                top = max(top, cells.bottom + 1)
                if rule.findtext("{*}formula1") == formula and not is_on(rule, "showErrorMessage"):
                    ours = rule
    if top >= MAX_ROWS:
        return
    rest = reference(Area(top, column, MAX_ROWS - 1, column))
    if ours is not None:
        ours.set("sqref", f"{ours.get('sqref')} {rest}")
        return
    rules = ensure(frame, "dataValidations")
    rule = add(rules, "dataValidation", {"type": "list", "allowBlank": 1, "sqref": rest})
    add(rule, "formula1").text = formula
    recount(rules)


def _run_of(frame: Element, column: int) -> Element | None:
    runs = frame.iterfind("{*}cols/{*}col")
    return next(
        (r for r in runs if int(r.attrib["min"]) <= column + 1 <= int(r.attrib["max"])), None
    )
