"""Starts a project: a workbook that is laid out, and settings that point at it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent

from operator_evals.domain.errors import OperatorError, suggestion
from operator_evals.domain.settings import AgentSettings
from operator_evals.domain.workbook import Column, Edit, EditTable, Look, Snapshot
from operator_evals.golden.columns import find_layout
from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source
from operator_evals.golden.tables import HEADER_ROWS, find_tab
from operator_evals.golden.tabs import CASES_TAB, CHECKLIST_TAB
from operator_evals.samples.examples import EXAMPLES, Example
from operator_evals.sheets.delimited import read_delimited
from operator_evals.sheets.opening import DELIMITED, is_link
from operator_evals.shipped import shipped
from operator_evals.tabs.layout import lines_needed
from operator_evals.workflows.project import Book, Project

Rows = Sequence[Sequence[str]]

_CHOICES = {"Severity": ("critical", "major", "minor"), "Required": ("yes", "no")}
_BLANK = {
    "Cases": [["Input", "Expected", "Criteria", "Severity", "Tags"]],
    "Checklist": [["Criterion", "Required", "Applies when"]],
}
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
    example_left_out: bool
    drafts_added: int = 0
    drafts_left_out: int = 0


def find_example(name: str) -> Example:
    """By its own name or its agent's."""
    known = EXAMPLES | {example.agent: example for example in EXAMPLES.values()}
    if name not in known:
        hint = suggestion(name, known) or f" Choose from: {', '.join(EXAMPLES)}."
        raise OperatorError(f'There is no example called "{name}".{hint}')
    return known[name]


def example_tabs(example: Example) -> dict[str, Rows]:
    return {
        tab: read_delimited(shipped(file), "utf-8-sig").rows for tab, file in example.tabs.items()
    }


def init(
    project: Project,
    example: Example | None,
    sheet: str = "",
    *,
    credentials: str = "",
    tabs: Mapping[str, Rows] | None = None,
    blank: bool = False,
) -> Started:
    """Adds what is missing, and changes nothing that is there.

    An example is never mixed with a person's own cases or criteria. Where none is asked for, an
    empty workbook gets the first one, unless it is to stay `blank`, and any other gets blank tabs.
    """
    settings = project.settings
    credentials = "" if settings.google.credentials else credentials
    if credentials:
        project.settings = replace(
            settings, google=replace(settings.google, credentials=credentials)
        )
    is_asked_for, example = example is not None, example or EXAMPLES["events"]
    if not sheet and not is_asked_for and settings.agents:
        sheet = project.address(next(iter(settings.agents.values())).sheet)
    elif not sheet and not is_asked_for and (run_before := project.journals()):
        sheet = project.address(run_before[0].book)
    path = Path(sheet).absolute() if sheet else settings.folder / example.workbook
    book = project.book(sheet if is_link(sheet) else str(path))
    known = book.configured_agents()
    agent = settings.agents[known[0]] if known else AgentSettings(sheet)
    contents = {} if blank else tabs or example_tabs(example)
    added, is_example = _lay_out(book, agent, contents, is_asked_for)
    name = (
        known[0]
        if known
        else _free_name(project, example.agent if is_example else book.default_agent())
    )
    if credentials:
        _name_key(settings.file, credentials)
    if not known:
        where = sheet if is_link(sheet) else book.key
        _append(settings.file, _agent_section(name, where, example if is_example else None))
    if credentials or not known:
        _keep_out_of_git(settings.folder, [".env", Path(credentials).name])
    return Started(
        name,
        book.address,
        added,
        settings_changed=not known,
        has_sample_agent=is_example and not known,
        example_left_out=is_asked_for and not is_example,
    )


def _lay_out(
    book: Book, agent: AgentSettings, example: Mapping[str, Rows], is_asked_for: bool
) -> tuple[list[str], bool]:
    """The tabs that were added, and whether they are the example's."""
    if book.address.lower().endswith(DELIMITED):
        book.snapshot()
        return [], False
    path = Path(book.address)
    if not is_link(book.address) and not path.exists():
        if path.suffix.lower() != ".xlsx":
            raise OperatorError(
                f"There is no file {path}. A new workbook's name must end in .xlsx."
            )
        from operator_evals.sheets.excel.new import create

        path.parent.mkdir(parents=True, exist_ok=True)
        create(path)
    added: dict[str, Rows] = {}

    def plan(snapshot: Snapshot) -> list[Edit]:
        missing = _missing_tabs(snapshot, agent, example, is_asked_for)
        added.update(missing)
        return [_table(find_tab(snapshot.tabs, tab) or tab, rows) for tab, rows in missing.items()]

    book.workbook.update(plan)
    return list(added), bool(added) and added == example


def _missing_tabs(
    snapshot: Snapshot, agent: AgentSettings, example: Mapping[str, Rows], is_asked_for: bool
) -> Mapping[str, Rows]:
    source = Source(agent.tab, input=agent.input)
    cases_tab = read_golden_set(snapshot, source, dict.fromkeys(snapshot.tabs, HEADER_ROWS)).tab
    has_cases = bool(agent.tab or (cases_tab and find_layout(snapshot.grid(cases_tab), source)))
    has_checklist = bool(agent.checklist) or not _is_free(snapshot, *CHECKLIST_TAB)
    in_the_way = example if is_asked_for else snapshot.tabs
    is_unused = not (has_cases or has_checklist)
    if example and is_unused and all(_is_free(snapshot, tab) for tab in in_the_way):
        return example
    blanks = {
        "Cases": not has_cases and _is_free(snapshot, *CASES_TAB),
        "Checklist": not has_checklist,
    }
    return {tab: _BLANK[tab] for tab, is_missing in blanks.items() if is_missing}


def _is_free(snapshot: Snapshot, *names: str) -> bool:
    tabs = filter(None, (find_tab(snapshot.tabs, name) for name in names))
    return not any(any(map(any, snapshot.grid(tab).rows)) for tab in tabs)


def _table(tab: str, rows: Rows) -> EditTable:
    header, *body = rows
    columns = {}
    for at, title in enumerate(header):
        lines = [line for row in body for line in "".join(row[at : at + 1]).splitlines()]
        longest = max(map(len, lines), default=70 if at == 0 else 0)
        width = max(
            len(title) + 4, min(longest + 2, 80 if title in ("Criterion", "Condition") else 44)
        )
        columns[at] = Column(title, width, Look.WRAPPED, _CHOICES.get(title, ()))
    append = [{at: text or None for at, text in enumerate(row)} for row in body]
    # Not every spreadsheet program grows a row to fit its wrapped text.
    heights = {
        number: max(lines_needed(text, columns[at].width, 12) for at, text in enumerate(row))
        for number, row in enumerate(body, 1)
    }
    return EditTable(tab, columns, append=append, row_height=heights)


def _keep_out_of_git(folder: Path, names: Sequence[str]) -> None:
    """The settings may well be committed, and the keys beside them must not go along."""
    file = folder / ".gitignore"
    listed = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    if missing := [name for name in names if name and name not in listed.splitlines()]:
        with file.open("a", encoding="utf-8") as ignore:
            ignore.write("\n" * (listed[-1:] not in ("", "\n")) + "\n".join(missing) + "\n")


def _free_name(project: Project, name: str) -> str:
    taken = project.settings.agents
    return next(
        n for n in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 3))) if n not in taken
    )


def _agent_section(name: str, sheet: str, example: Example | None) -> str:
    key = name if name.isascii() else json.dumps(name, ensure_ascii=False)
    section = f"[agents.{key}]\nsheet = {json.dumps(sheet, ensure_ascii=False)}\n"
    if example:
        section += f'python = "{example.python}"  # a sample: remove it when you add yours\n'
    section += _REACH + _PAUSE
    if example and example.candidate:
        section += (
            "\n# To see the gate block a flawed version, take the # off the last three lines here "
            f"and run:\n# operator-evals gate {name} --candidate {name}-next\n"
            + indent(candidate_section(name, sheet, example), "# ")
        )
    return section


def candidate_section(agent: str, sheet: str, example: Example) -> str:
    where = json.dumps(sheet, ensure_ascii=False)
    return f'[agents.{agent}-next]\nsheet = {where}\npython = "{example.candidate}"\n'


def _name_key(file: Path, credentials: str) -> None:
    """TOML allows a section only once, so the line joins one that is there."""
    line = f"credentials = {json.dumps(credentials)}\n"
    text = file.read_text(encoding="utf-8-sig") if file.exists() else ""
    if found := re.search(r"(?m)^\s*\[google\].*\n", text):
        file.write_text(text[: found.end()] + line + text[found.end() :], encoding="utf-8")
    else:
        _append(file, f"[google]\n{line}")


def _append(file: Path, section: str) -> None:
    opening = "\n" if file.exists() else _OPENING + "\n"
    with file.open("a", encoding="utf-8") as settings:
        settings.write(opening + section)
