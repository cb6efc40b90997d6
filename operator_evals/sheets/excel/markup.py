"""The XML of a workbook: parsing, the schema's order, escaped text and cell references."""

import re
from collections.abc import Mapping
from functools import cache

from lxml import etree

from operator_evals.domain.workbook import Area, column_letters

type Element = etree._Element

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384

# Excel offers to "repair" a file whose elements are out of this order.
_ORDER = {
    "workbook": """fileVersion fileSharing workbookPr workbookProtection bookViews sheets
        functionGroups externalReferences definedNames calcPr oleSize customWorkbookViews
        pivotCaches smartTagPr smartTagTypes webPublishing fileRecoveryPr webPublishObjects
        extLst""",
    "worksheet": """sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr
        sheetProtection protectedRanges scenarios autoFilter sortState dataConsolidate
        customSheetViews mergeCells phoneticPr conditionalFormatting dataValidations hyperlinks
        printOptions pageMargins pageSetup headerFooter rowBreaks colBreaks customProperties
        cellWatches ignoredErrors smartTags drawing legacyDrawing legacyDrawingHF drawingHF picture
        oleObjects controls webPublishItems tableParts extLst""",
    "styleSheet": """numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles
        colors extLst""",
    "font": """b i strike condense extend outline shadow u vertAlign sz color name family charset
        scheme""",
    "xf": "alignment protection extLst",
}
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_CORNER = re.compile(r"\$?([A-Za-z]{0,3})\$?(\d*)")


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def serialise(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def namespace(element: Element) -> str:
    """Such as `{http://…/main}`. Strict workbooks have their own, so it is never assumed."""
    return str(element.tag).removesuffix(local_name(element))


def is_on(element: Element | None, attribute: str) -> bool:
    return element is not None and element.get(attribute) in ("1", "true")


def add(parent: Element, name: str, attributes: Mapping[str, object] | None = None) -> Element:
    """A new child, in the place that the schema gives it, or else last."""
    order = _ORDER.get(local_name(parent), "").split()
    child = etree.SubElement(parent, namespace(parent) + name)
    for key, value in (attributes or {}).items():
        child.set(key, str(value))
    if name in order:
        earlier = order[: order.index(name) + 1]
        before = [at for at, other in enumerate(parent[:-1]) if local_name(other) in earlier]
        parent.insert(max(before, default=-1) + 1, child)
    return child


def ensure(parent: Element, name: str) -> Element:
    """The child of this name, added if there is none."""
    child = parent.find(namespace(parent) + name)
    return add(parent, name) if child is None else child


def remove(parent: Element, *names: str) -> None:
    parent[:] = [child for child in parent if local_name(child) not in names]


def recount(parent: Element) -> None:
    parent.set("count", str(len(parent.findall("*"))))


def escape(text: str) -> str:
    """Spell as `_xHHHH_` what XML cannot hold, and whatever would be taken for such a spelling."""
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@cache
def column_number(letters: str) -> int:
    """0 for `A`."""
    if not (letters.isalpha() and len(letters) <= 3):
        raise ValueError(f"no such column: {letters}")
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters.upper()[::-1])) - 1


def area(reference: str) -> Area:
    """From `B2`, `B2:D9`, `B:D` or `2:9`."""
    start, _, end = reference.partition(":")
    first, last = _CORNER.fullmatch(start), _CORNER.fullmatch(end or start)
    if not (start and first and last):
        raise ValueError(f"no such range: {reference}")
    return Area(
        top=int(first[2] or 1) - 1,
        left=column_number(first[1] or "A"),
        bottom=int(last[2] or MAX_ROWS) - 1,
        right=column_number(last[1] or "XFD"),
    )


def reference(cells: Area, anchor: str = "") -> str:
    """`B2:D9`, or `$B$2:$D$9` with the anchor `$`."""
    corners = (cells.left, cells.top), (cells.right, cells.bottom)
    return ":".join(f"{anchor}{column_letters(x)}{anchor}{y + 1}" for x, y in corners)


def overlap(one: Area, other: Area) -> bool:
    rows_meet = one.top <= other.bottom and other.top <= one.bottom
    return rows_meet and one.left <= other.right and other.left <= one.right
