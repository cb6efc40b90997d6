"""What a workbook says about itself: its tabs, names, date system and protection."""

import re
from dataclasses import dataclass
from functools import cached_property

from operator_evals.domain.errors import WorkbookError, suggestion
from operator_evals.domain.workbook import Area
from operator_evals.sheets.excel.markup import (
    Element,
    add,
    ensure,
    escape,
    is_on,
    local_name,
    reference,
    unescape,
)
from operator_evals.sheets.excel.package import SAVE_AS, Link, Package
from operator_evals.sheets.excel.strings import SharedStrings

PLACEHOLDER = "(blank)"
"""The only tab of a new workbook. The first tab to be added takes its place."""

_FILTER_NAME = "_xlnm._FilterDatabase"
_XLSXWRITER_CALCULATION = "124519"
_BAD_TAB_NAME = re.compile(r"[\[\]:*?/\\\x00-\x1f]|^'|'$|^history$|^\s*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Tab:
    """`position` counts every tab, those that hold only a chart included."""

    name: str
    part: str
    position: int
    holds_cells: bool


class Book:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.package = Package(name, content)
        self.part = self.package.linked("", "officeDocument")[0]
        self.root = self.package.xml(self.part)
        if local_name(self.root) != "workbook":
            raise WorkbookError(f"{name}: this is an Office file, but not a workbook. {SAVE_AS}")
        self._sheets = ensure(self.root, "sheets")
        self._link_attribute = next(
            key for key in self._sheets.findall("{*}sheet")[0].attrib if key.endswith("}id")
        )
        links = {link.id: link for link in self.package.links(self.part)}
        self.tabs: list[Tab] = []
        for position, sheet in enumerate(self._sheets.iterfind("{*}sheet")):
            link = links.get(sheet.get(self._link_attribute, ""), Link("", "", ""))
            tab_name = unescape(sheet.attrib["name"])
            self.tabs.append(Tab(tab_name, link.part, position, link.kind == "worksheet"))

    @cached_property
    def strings(self) -> SharedStrings:
        parts = self.package.linked(self.part, "sharedStrings")
        return SharedStrings(self.package.chunks(parts[0]) if parts else iter(()))

    @cached_property
    def counts_from_1904(self) -> bool:
        return is_on(self.root.find("{*}workbookPr"), "date1904")

    @cached_property
    def has_placeholder_results(self) -> bool:
        """Whether a formula's stored 0 means "never calculated", as it does from XlsxWriter."""
        calculation = self.root.find(f"{{*}}calcPr[@calcId='{_XLSXWRITER_CALCULATION}']")
        return is_on(calculation, "fullCalcOnLoad")

    def find(self, name: str) -> Tab | None:
        """The tab of this name in any letter case, since Excel allows only one."""
        return next((tab for tab in self.tabs if tab.name.lower() == name.lower()), None)

    def tab(self, name: str) -> Tab:
        tab = self.find(name)
        if tab is None:
            hint = suggestion(name, (other.name for other in self.tabs))
            raise WorkbookError(f'{self.name}: there is no tab named "{name}".{hint}')
        if not tab.holds_cells:
            raise WorkbookError(
                f'{self.name}: the tab "{tab.name}" holds a chart or macro, not cells. Rename it.'
            )
        return tab

    def add_tab(self, name: str, replacing: Tab | None = None) -> Tab:
        """A tab at the end, or in the place of another. The caller fills its part."""
        self.check_tabs_can_be_added()
        if _BAD_TAB_NAME.search(name) or len(name.encode("utf-16-le", "replace")) > 62:
            raise WorkbookError(
                f'{self.name}: Excel does not allow a tab named "{name}". Use at most 31 '
                'characters, none of [ ] : * ? / \\, no outer apostrophes, and not "History".'
            )
        sheets = self._sheets.findall("{*}sheet")
        if replacing:
            sheets[replacing.position].set("name", escape(name))
            self.tabs[replacing.position] = Tab(name, replacing.part, replacing.position, True)
            return self.tabs[replacing.position]
        link = self.add_part("worksheets/sheet", "worksheet")
        number = max(int(sheet.attrib["sheetId"]) for sheet in sheets) + 1
        attributes = {"name": escape(name), "sheetId": number, self._link_attribute: link.id}
        add(self._sheets, "sheet", attributes)
        self.tabs.append(Tab(name, link.part, len(self.tabs), True))
        return self.tabs[-1]

    def add_part(self, stem: str, kind: str) -> Link:
        vocabulary = self._link_attribute[1:].removesuffix("}id")
        return self.package.add_part(self.part, stem, kind, vocabulary)

    def name_filter(self, tab: Tab, cells: Area | None) -> None:
        """Keep the hidden name, by which Excel sorts a filtered range, in step with the filter."""
        names = ensure(self.root, "definedNames")
        scope = str(tab.position)
        names[:] = [
            name
            for name in names
            if (name.get("name"), name.get("localSheetId")) != (_FILTER_NAME, scope)
        ]
        if cells:
            quoted = escape(tab.name).replace("'", "''")
            attributes = {"name": _FILTER_NAME, "localSheetId": scope, "hidden": 1}
            add(names, "definedName", attributes).text = f"'{quoted}'!{reference(cells, '$')}"
        if not len(names):
            self.root.remove(names)

    def check_tabs_can_be_added(self) -> None:
        if is_on(self.root.find("{*}workbookProtection"), "lockStructure"):
            raise WorkbookError(
                f"{self.name}: the workbook's structure is protected, so no tab can be added. "
                "In Excel, choose Review and switch off Protect Workbook."
            )

    def check_can_be_changed(self) -> None:
        if self.package.linked("", "origin"):
            raise WorkbookError(
                f"{self.name}: the workbook is digitally signed, and writing results would break "
                "the signature. Use a copy, or remove the signature in Excel under File, Info."
            )
        sharing = self.root.find("{*}fileSharing")
        if sharing is not None and {"reservationPassword", "hashValue"} & set(sharing.attrib):
            raise WorkbookError(
                f"{self.name}: the workbook has a password to modify it. In Excel, choose Save As, "
                "Tools, General Options, and clear that password."
            )

    def store(self) -> None:
        """Put the changes in the package, asking Excel to refresh formulas that read our cells."""
        calculation: Element = ensure(self.root, "calcPr")
        if (
            not self.has_placeholder_results
            and calculation.get("calcId") == _XLSXWRITER_CALCULATION
        ):
            # Excel 2007 has the same number. With our flag, its true zeros would look made up.
            del calculation.attrib["calcId"]
        calculation.set("fullCalcOnLoad", "1")
        self.package.put_xml(self.part, self.root)
