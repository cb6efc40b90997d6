"""Starts a project: a workbook that is laid out, and settings that point at it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from operator_evals.domain.errors import OperatorError, suggestion
from operator_evals.domain.settings import AgentSettings
from operator_evals.domain.workbook import Column, Edit, EditTable, Look, Snapshot
from operator_evals.golden.columns import find_layout
from operator_evals.golden.reading import Source, read_golden_set
from operator_evals.golden.tables import find_tab
from operator_evals.golden.tabs import CHECKLIST_TAB
from operator_evals.samples.examples import EXAMPLES, Example
from operator_evals.sheets.delimited import read_delimited
from operator_evals.sheets.opening import DELIMITED, is_link
from operator_evals.shipped import shipped
from operator_evals.workflows.project import Book, Project

Rows = Sequence[Sequence[str]]

_CHOICES = {"Severity": ("critical", "major", "minor"), "Required": ("yes", "no")}
_BLANK_CHECKLIST = [["Criterion", "Required", "Applies when"]]
_OPENING = """\
# For criteria that need a judge, put ANTHROPIC_API_KEY=… in a file named .env beside this one.
# Without a key, code decides what it can and the rest waits for you in the tab Eval review.
"""
_REACH = """\
# Say how to reach your agent, with one of these lines. Aim at a test copy that cannot
# publish or pay: every case is really sent to it.
# url = "http://localhost:5678/webhook/my-agent-test"
# command = "python my_agent.py"
"""
_PAUSE = """\
pause_after = 2
# on_pause = "./stop-my-agent.sh"
"""


@dataclass(frozen=True, slots=True)
class Started:
    agent: str
    sheet: str
    tabs_added: Sequence[str]
    settings_changed: bool
    has_sample_agent: bool


def find_example(name: str) -> Example:
    """By its own name or its agent's."""
    known = EXAMPLES | {example.agent: example for example in EXAMPLES.values()}
    if name not in known:
        hint = suggestion(name, known) or f" Choose from: {', '.join(EXAMPLES)}."
        raise OperatorError(f'There is no example called "{name}".{hint}')
    return known[name]


def example_tabs(example: Example) -> dict[str, Rows]:
    return {tab: read_delimited(shipped(file)).rows for tab, file in example.tabs.items()}


def init(
    project: Project,
    example: Example,
    sheet: str = "",
    *,
    credentials: str = "",
    tabs: Mapping[str, Rows] | None = None,
) -> Started:
    """Adds what is missing, and changes nothing that is there.

    A sheet that already has cases gets only an empty checklist, never the example's.
    """
    settings = project.settings
    credentials = "" if settings.google.credentials else credentials
    if credentials:
        project.settings = replace(
            settings, google=replace(settings.google, credentials=credentials)
        )
    path = Path(sheet).absolute() if sheet else settings.folder / example.workbook
    book = project.book(sheet if is_link(sheet) else str(path))
    known = book.configured_agents()
    agent = settings.agents[known[0]] if known else AgentSettings(sheet)
    added = _lay_out(book, Source(agent.tab, input=agent.input), tabs or example_tabs(example))
    is_example = "Cases" in added
    name = (
        known[0]
        if known
        else _free_name(project, example.agent if is_example else book.default_agent())
    )
    lines = [f"[google]\ncredentials = {json.dumps(credentials)}\n"] if credentials else []
    if not known:
        lines.append(
            _agent_section(name, sheet if is_link(sheet) else book.key, example, is_example)
        )
    if lines:
        _append(settings.file, lines)
    return Started(name, book.address, added, bool(lines), is_example and not known)


def _lay_out(book: Book, source: Source, example: Mapping[str, Rows]) -> list[str]:
    if book.address.lower().endswith(DELIMITED):
        book.snapshot()
        return []
    path = Path(book.address)
    if not is_link(book.address) and not path.exists():
        if path.suffix.lower() != ".xlsx":
            raise OperatorError(
                f"There is no file {path}. A new workbook's name must end in .xlsx."
            )
        from operator_evals.sheets.excel.new import create

        path.parent.mkdir(parents=True, exist_ok=True)
        create(path)
    added: list[str] = []

    def plan(snapshot: Snapshot) -> list[Edit]:
        cases_tab = read_golden_set(snapshot, source).tab
        wanted = dict(example)
        if cases_tab and find_layout(snapshot.grid(cases_tab), source):
            wanted = (
                {} if find_tab(snapshot.tabs, *CHECKLIST_TAB) else {"Checklist": _BLANK_CHECKLIST}
            )
        missing = {tab: rows for tab, rows in wanted.items() if _is_free(snapshot, tab)}
        added.extend(tab for tab in missing if tab not in added)
        return [_table(find_tab(snapshot.tabs, tab) or tab, rows) for tab, rows in missing.items()]

    book.workbook.update(plan)
    return added


def _is_free(snapshot: Snapshot, name: str) -> bool:
    tab = find_tab(snapshot.tabs, name)
    return tab is None or not any(map(any, snapshot.grid(tab).rows))


def _table(tab: str, rows: Rows) -> EditTable:
    header, *body = rows
    columns = {}
    for at, title in enumerate(header):
        lines = [line for row in body for line in "".join(row[at : at + 1]).splitlines()]
        longest = max(map(len, lines), default=70 if at == 0 else 0)
        width = max(len(title) + 4, min(longest + 2, 80 if title == "Criterion" else 44))
        columns[at] = Column(title, width, Look.WRAPPED, _CHOICES.get(title, ()))
    return EditTable(
        tab, columns, append=[{at: text or None for at, text in enumerate(row)} for row in body]
    )


def _free_name(project: Project, name: str) -> str:
    taken = project.settings.agents
    return next(
        n for n in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3))) if n not in taken
    )


def _agent_section(name: str, sheet: str, example: Example, is_example: bool) -> str:
    key = name if name.isascii() else json.dumps(name, ensure_ascii=False)
    sample = f'python = "{example.python}"  # a sample: remove it when you add yours\n'
    start = f"[agents.{key}]\nsheet = {json.dumps(sheet, ensure_ascii=False)}\n"
    return start + (sample if is_example else "") + _REACH + _PAUSE


def _append(file: Path, sections: Sequence[str]) -> None:
    opening = "\n" if file.exists() else _OPENING + "\n"
    with file.open("a", encoding="utf-8") as settings:
        settings.write(opening + "\n".join(sections))
