"""A production trace as a draft row, and that row's place in the user's cases tab."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from operator_evals.domain.cases import Case, Status, Written
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.json_values import decoded
from operator_evals.domain.placeholders import PLACEHOLDER, name_of
from operator_evals.domain.text import fingerprint
from operator_evals.domain.workbook import Column, Edit, EditTable, Look, Snapshot, Value
from operator_evals.golden.columns import missing_header
from operator_evals.golden.source import Source
from operator_evals.golden.tables import Table, find_tab
from operator_evals.golden.values import read_tags
from operator_evals.simulation.cell_text import unquoted
from operator_evals.simulation.script import script_of
from operator_evals.simulation.world import World
from operator_evals.tabs.layout import LONGEST_CELL
from operator_evals.workflows.production.rules import cases_layout
from operator_evals.workflows.project import Target

TAG = "from-production"
COLUMNS = {
    "id": Column("ID", 16, Look.WRAPPED),
    "input": Column("Input", 44, Look.WRAPPED),
    "scenario": Column("Scenario", 44, Look.WRAPPED),
    "setup": Column("Setup", 44, Look.WRAPPED),
    "criteria": Column("Criteria", 40, Look.WRAPPED),
    "status": Column("Status", 10, Look.WRAPPED),
    "tags": Column("Tags", 18, Look.WRAPPED),
    "source": Column("Source", 24, Look.WRAPPED),
    "date_added": Column("Date added", 13, Look.WRAPPED),
    "why_added": Column("Why added", 30, Look.WRAPPED),
}

Draft = Mapping[str, str]
"""A row's cells, keyed like `COLUMNS`."""


def draft_of(target: Target, trace: str, turns: Sequence[str], **cells: str) -> Draft:
    """`turns` are the customer's, already cleaned."""
    # Braces in a customer's words name no column.
    turns = [PLACEHOLDER.sub(lambda found: f"\\{found[0]}", turn) for turn in turns]
    if len(turns) == 1 and not target.settings.input:
        cells["input"] = turns[0]
    else:
        cells["scenario"] = script_of([" ".join(turn.split()) for turn in turns])
    if target.settings.reset:
        cells.pop("setup")  # That command reads Setup in a form of its own.
    cells |= {
        "id": f"prod-{fingerprint(trace, length=8)}",
        "status": str(Status.DRAFT),
        "source": f"trace {trace}",
        "date_added": f"{datetime.now(target.book.zone(target.name)):%Y-%m-%d}",
    }
    return {key: cells[key] for key in COLUMNS if cells.get(key)}


def replayable(calls: Sequence[ToolCall], world: World | None) -> list[ToolCall]:
    """The calls with a result. A sandbox takes only its own tools, with their own arguments."""
    found = []
    for call in calls:
        name, arguments = call.name, call.arguments
        if world:
            tools = world.pretend_tools
            name = name if name in tools else re.split(r"__|[./:]", name)[-1]
            if name not in tools:
                continue
            known = {argument.name for argument in tools[name].arguments}
            arguments = {key: value for key, value in arguments.items() if key in known}
        if call.result is not None or call.failed:
            found.append(ToolCall(name, arguments, _as_returned(call.result), call.failed))
    return found


def _as_returned(result: Any) -> Any:
    """A span holds a result as JSON text, even one that was a text itself."""
    if isinstance(result, str) and result.startswith('"'):
        result = unquoted(result) or result
    return decoded(result)


def setup_lines(calls: Sequence[ToolCall], world: World | None) -> Iterator[str]:
    """Each call's result in turn. The last answer to a question stands for any repeat of it."""
    heads = [f"{c.name} with {_json(c.arguments)}" if c.arguments else c.name for c in calls]
    to_come, room = Counter(heads), LONGEST_CELL // 2
    for head, call in zip(heads, calls, strict=True):
        to_come[head] -= 1
        once = " once" if to_come[head] else ""
        if call.failed:
            message = call.result if isinstance(call.result, str) else _json(call.result)
            line = f"{head} fails{once}" + (f": {_json(message)}" if call.result else "")
        else:
            line = f"{head} returns{once} {_json(call.result)}"
        if len(line) < room and not (
            world and world.problems_of(Case("", "", setup=Written(line)))
        ):
            room -= len(line) + 1
            yield line


def _json(value: Any) -> str:
    """Two braces only ever meet inside a text, where they must not be taken for a column."""
    return json.dumps(value, ensure_ascii=False).replace("{{", "{\\u007b")


def _places(table: Table | None) -> dict[str, int]:
    if not table:
        return {}
    by_name = {name_of(header): at for at, header in reversed(list(table.headers.items()))}
    return {
        key: at for key in COLUMNS if (at := table.columns.get(key, by_name.get(key))) is not None
    }


def _cases(target: Target, snapshot: Snapshot) -> Table | None:
    layout = cases_layout(target, snapshot)
    return layout.table if layout else None


def _rows_by_trace(table: Table | None) -> dict[str, int]:
    if not table or (source := _places(table).get("source")) is None:
        return {}
    cells = ((row, table.text_at(row, source)) for row in table.rows)
    return {trace: row for row, text in cells for trace in re.findall(r"[0-9a-f]{32}", text)}


def traces_in_sheet(target: Target) -> dict[str, str]:
    """For each trace that some case came from, that case's ID."""
    table = _cases(target, target.book.snapshot())
    return {t: table.text(row, "id") for t, row in _rows_by_trace(table).items() if table}


def add_drafts(target: Target, drafts: Sequence[Draft]) -> None:
    """Append those that are not there, and add whatever columns they need."""

    def plan(snapshot: Snapshot) -> list[Edit]:
        table = _cases(target, snapshot)
        tab = table.grid.tab if table else _free_tab(target, snapshot)
        ids = {table.text(row, "id") for row in table.rows} if table else set()
        news = [draft for draft in drafts if draft["id"] not in ids]
        return [_edit(tab, table, {}, news)] if news else []

    _update(target, plan)


def activate(target: Target, case_id: str) -> None:
    def plan(snapshot: Snapshot) -> list[Edit]:
        table = _cases(target, snapshot)
        for row in table.rows if table else ():
            if table and table.text(row, "id") == case_id:
                tags = table.text(row, "tags")
                cells = {"status": str(Status.ACTIVE)}
                if TAG not in read_tags(tags):
                    cells["tags"] = f"{tags}, {TAG}" if tags else TAG
                if any(table.text(row, key) != text for key, text in cells.items()):
                    return [_edit(table.grid.tab, table, {row: cells}, [])]
        return []

    _update(target, plan)


def _update(target: Target, plan: Callable[[Snapshot], list[Edit]]) -> None:
    with target.book.locked():
        target.book.workbook.update(plan)
    target.book.forget_snapshot()


def _free_tab(target: Target, snapshot: Snapshot) -> str:
    name = target.settings.tab or "Cases"
    tab = find_tab(snapshot.tabs, name)
    if tab and any(map(any, (grid := snapshot.grid(tab)).rows)):
        raise OperatorError(str(missing_header(grid, Source(input=target.settings.input))))
    return tab or name


def _edit(
    tab: str, table: Table | None, update: Mapping[int, Draft], append: Sequence[Draft]
) -> EditTable:
    used = [key for key in COLUMNS if any(key in row for row in (*update.values(), *append))]
    places = _places(table)
    free = max(map(len, table.grid.rows)) if table else 0
    places |= {key: at for at, key in enumerate((k for k in used if k not in places), free)}

    def placed(draft: Draft) -> dict[int, Value]:
        return {places[key]: text for key, text in draft.items()}

    return EditTable(
        tab,
        {places[key]: COLUMNS[key] for key in used},
        table.header_row if table else 0,
        {row: placed(cells) for row, cells in update.items()},
        list(map(placed, append)),
    )
