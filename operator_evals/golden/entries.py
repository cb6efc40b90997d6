"""Which rows make a case, what each one sends, and the id that it is known by.

Reading a golden set and writing its results both start here, so they cannot disagree about ids.
Nothing here fails on a bad cell.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from operator_evals.domain.cases import Status
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import name_of, names_in
from operator_evals.domain.text import excerpt, fingerprint
from operator_evals.golden.braces import fill_known
from operator_evals.golden.columns import Layout
from operator_evals.golden.values import meant, read_status

_LONGEST_ID = 60


@dataclass(slots=True)
class Entry:
    """A case's rows, before anything in them is interpreted.

    `cells` has each of the user's columns; where the rows differ, their texts are joined.
    `unfilled` has the placeholders that had no value in the "input", "scenario" and "template".
    """

    rows: list[int]
    cells: dict[int, str]
    columns: Mapping[str, int]
    input: str = ""
    scenario: str = ""
    unfilled: dict[str, list[str]] = field(default_factory=dict)
    version: str = ""
    id: str = ""

    @property
    def row(self) -> int:
        return self.rows[0]

    @property
    def status(self) -> Status:
        try:
            return read_status(self.text("status"))
        except UnreadableText:
            return Status.ACTIVE

    def text(self, key: str) -> str:
        text = self.cells[self.columns[key]] if key in self.columns else ""
        return text if key in ("input", "output") else meant(text)


@dataclass(frozen=True, slots=True)
class Entries:
    """`strays` hold something, but nothing to send. `twins` share an ID, or else an input."""

    cases: Sequence[Entry]
    strays: Sequence[Entry]
    twins: Sequence[Sequence[Entry]]


def read_entries(layout: Layout) -> Entries:
    table = layout.table
    banners, summed = _banner_rows(layout), {row for row, _ in table.grid.formulas}
    cases: list[Entry] = []
    strays: list[Entry] = []
    for row in table.rows:
        cells = {column: table.text_at(row, column) for column in layout.headers}
        entry = Entry([row], cells, table.columns)
        if row not in banners and not (row in summed and is_total(entry)):
            _fill(entry, layout)
        if not (entry.input or entry.scenario):
            strays.append(entry)
        elif cases and table.merged and _continues(entry, cases[-1], layout):
            _join(entry, cases[-1])
        else:
            cases.append(entry)
    for entry in cases:
        _name(entry, layout.source.is_log)
    twins = _alike(cases, lambda entry: entry.id)
    for group in twins:
        _tell_apart(group, layout)
    return Entries(cases, strays, twins)


def is_total(entry: Entry) -> bool:
    """Whether a row is the word `Total` and then only figures."""
    label, *figures = [text for text in entry.cells.values() if text] or [""]
    is_label = label.casefold().rstrip(": ") in ("total", "totals", "grand total", "totale")
    return is_label and not any(map(str.isalpha, "".join(figures)))


def _banner_rows(layout: Layout) -> set[int]:
    """Rows that are one cell merged across the table, as a section's heading is."""
    first, last = min(layout.headers, default=0), max(layout.headers, default=0)
    return {
        area.top
        for area in layout.table.grid.merges
        if area.left <= first < last <= area.right and area.top == area.bottom
    }


def _fill(entry: Entry, layout: Layout) -> None:
    """Work out the input and scenario. A placeholder that has no value is left as typed."""
    template = layout.source.input
    typed, scenario = entry.text("input"), entry.text("scenario")
    if not template and "{{" not in typed and "{{" not in scenario:
        entry.input, entry.scenario = typed, scenario
        return
    values = {name: entry.cells[column] for name, column in layout.sendable.items()}
    for name, column in layout.sendable.items():
        if name in layout.twins or layout.table.fault_at(entry.row, column):
            values[name] = ""
    own = [name for name, at in layout.sendable.items() if at == entry.columns.get("input")]
    others = {name: value for name, value in values.items() if name not in own}
    entry.input, entry.unfilled["input"] = fill_known(typed, others)
    values.update(dict.fromkeys(own, entry.input))
    entry.scenario, entry.unfilled["scenario"] = fill_known(scenario, values)
    if template:
        entry.input = ""
        if any(values.get(name) for name in names_in(template) or values):
            entry.input, entry.unfilled["template"] = fill_known(template, values)


def _continues(entry: Entry, above: Entry, layout: Layout) -> bool:
    """Whether a row shares the merged input of the case above, and is no case of its own."""
    merged = layout.table.merged
    sent = [entry.columns[key] for key in ("input", "scenario") if entry.text(key)]
    return (
        bool(sent)
        and all(merged.get((entry.row, column), entry.row) <= above.row for column in sent)
        and entry.input == above.input
        and all(
            entry.text(key) in ("", above.text(key))
            for key in ("id", "persona", "setup", "output", "status")
        )
    )


def _join(entry: Entry, above: Entry) -> None:
    above.rows.append(entry.row)
    for column, text in entry.cells.items():
        if text and f"\n{text}\n" not in f"\n{above.cells[column]}\n":
            above.cells[column] = f"{above.cells[column]}\n{text}".lstrip("\n")


def _name(entry: Entry, is_log: bool) -> None:
    sent = [entry.input, entry.scenario, entry.text("persona"), entry.text("setup")]
    if is_log:
        sent += [entry.text("output"), entry.text("tool_calls")]
    entry.version = fingerprint(*sent)
    entry.id = " ".join(entry.text("id").split())
    if entry.id:
        return
    text = entry.input or entry.scenario
    entry.id = excerpt(text, _LONGEST_ID)
    if entry.id != text or sum(map(bool, sent)) > 1:
        entry.id = f"{excerpt(text, 40)} #{entry.version}"


def _alike(entries: Iterable[Entry], key: Callable[[Entry], str]) -> list[list[Entry]]:
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return [group for group in groups.values() if len(group) > 1]


def _tell_apart(twins: Sequence[Entry], layout: Layout) -> None:
    """Give each its own id, except that active rows with the same typed ID stay in conflict."""
    active = [entry for entry in twins if entry.status is Status.ACTIVE]
    keepers = [entry for entry in active if entry.text("id") or len(active) == 1]
    kept_rows = {entry.row for entry in keepers}
    rest = [entry for entry in twins if entry.row not in kept_rows]
    # A reviewer's tick or date should not rename a case, so these do not count.
    ticked = {layout.table.columns.get(key) for key in ("human_result", "last_reviewed")}
    if layout.source.is_log and not keepers:
        # Nor may a log's new row rename an old one, which would then be counted twice. Rows that
        # are graded alike need only be numbered, whatever their dates and notes.
        naming = {layout.table.columns.get(key) for key in ("id", "input", "output")}
        ticked |= layout.headers.keys() - layout.grading - naming

    def content(entry: Entry) -> str:
        cells = ((at, text) for at, text in entry.cells.items() if text and at not in ticked)
        named = sorted(f"{name_of(layout.headers[at])}={text}" for at, text in cells)
        return fingerprint(*named, length=8)

    if keepers or len({content(entry) for entry in rest}) > 1:
        for entry in rest:
            entry.id += f" #{content(entry)}"
    for group in _alike(rest, lambda entry: entry.id):
        for number, entry in enumerate(group[1:], 2):
            entry.id += f" ({number})"
