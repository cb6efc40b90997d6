"""Reading the Tools, Records and Personas tabs, which set the stage on which cases are played."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem, UnreadableText, misspelt
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.domain.workbook import Grid, Snapshot
from operator_evals.golden.tables import HEADER_ROWS, Table, find_tab, find_table, is_ours
from operator_evals.shipped import shipped
from operator_evals.simulation.arguments import NAME, Argument, read_arguments, words_offered
from operator_evals.simulation.cell_text import value_in
from operator_evals.simulation.changes import after, read_changes, with_new_tables
from operator_evals.simulation.conditions import ALWAYS, read_condition
from operator_evals.simulation.conversation import needs_model
from operator_evals.simulation.personas import Persona, personas_in
from operator_evals.simulation.records import ID, Names, known_name, stored_name
from operator_evals.simulation.returns import read_returns
from operator_evals.simulation.script import read_script
from operator_evals.simulation.tools import PretendTool, Rule
from operator_evals.simulation.world import World


@dataclass(frozen=True, slots=True)
class _Layout:
    """A tab is ours if it has two of the `telling` columns: many a sheet has its own "Tools"."""

    names: str
    columns: Mapping[str, str]
    needs: tuple[str, ...]
    telling: tuple[str, ...]

    def tab_in(self, tabs: Sequence[str]) -> str | None:
        return find_tab(tabs, *self.names.split(", "))

    def table_in(self, grid: Grid) -> Table | None:
        spellings = {key: names.split(", ") for key, names in self.columns.items()}
        return find_table(grid, spellings, self.telling)

    def header(self, key: str) -> str:
        return self.columns[key].partition(",")[0]


_DESCRIPTION = "Description, Descrizione"
_TOOLS = _Layout(
    "Tools, Strumenti, Outils",
    {
        "tool": "Tool, Tool name, Strumento, Outil",
        "description": _DESCRIPTION,
        "arguments": "Arguments, Args, Parameters, Argomenti, Parametri, Paramètres",
        "when": "When, If, Condition, Quando, Condizione, Quand",
        "returns": "Returns, Return, Result, Response, Restituisce, Risultato, Renvoie, Retourne, "
        "Résultat",
        "changes": "Changes, Change, Effects, Modifiche, Modifica, Modifications, Modifie",
    },
    needs=("tool",),
    telling=("tool", "arguments", "returns", "changes"),
)
_RECORDS = _Layout(
    "Records, Record, Dati, Enregistrements, Données",
    {"table": "Table, Tabella, Tableau", "id": "ID, Record ID, Identificativo, Identifiant"},
    needs=("table", "id"),
    telling=("table", "id"),
)
_PERSONAS = _Layout(
    "Personas, Personae, Personaggi, Personnages",
    {
        "name": "Persona, Personaggio, Personnage, Name, Nome, Nom",
        "goal": "Goal, Obiettivo, Objectif, But",
        "facts": "Facts, Fatti, Faits",
        "temper": "Temper, Temperament, Carattere, Temperamento, Caractère",
        "breaking_point": "Breaking point, Punto di rottura, Point de rupture",
        "description": _DESCRIPTION,
    },
    needs=("name",),
    telling=("name", "goal", "facts", "temper", "breaking_point", "description"),
)


@dataclass(frozen=True, slots=True)
class Stage:
    """`world` is None without a Tools tab. `personas` are by the `name_of` their names."""

    world: World | None
    personas: Mapping[str, Persona]
    problems: tuple[Problem, ...] = ()

    def cast(self, case: Case) -> tuple[Persona | None, ...]:
        """An entry for each conversation to play. None is a customer whose words are fixed."""
        return personas_in(case.persona.text, self.personas) if needs_model(case) else (None,)

    def problems_of(self, case: Case) -> list[Problem]:
        """What is wrong with the case's Setup, Scenario and Persona."""
        problems = self.world.problems_of(case) if self.world else []
        try:
            script = read_script(case.scenario.text)
        except UnreadableText as error:
            return [*problems, Problem(case.scenario.place, str(error))]
        if script and script.had_agent_lines:
            text = "the agent's lines are left out of this script: the agent answers for itself."
            problems.append(Problem(case.scenario.place, text, is_error=False))
        if script and case.persona.text:
            text = "the persona is not used, because the Scenario gives the customer's exact words."
            problems.append(Problem(case.persona.place, text, is_error=False))
        try:
            self.cast(case)
        except UnreadableText as error:
            problems.append(Problem(case.persona.place, str(error)))
        return problems


def tabs_wanted(tabs: Sequence[str]) -> list[str]:
    """Those of the workbook's tabs that `read_stage` may read."""
    tools = _TOOLS.tab_in(tabs)
    return [tab for tab in (tools, tools and _RECORDS.tab_in(tabs), _PERSONAS.tab_in(tabs)) if tab]


def misnamed_tools_tab(snapshot: Snapshot) -> str | None:
    """A tab such as `Mock tools`, which has the columns of Tools but is not read."""
    for tab in snapshot.tabs:
        is_alike = re.search("tool|mock|sandbox|strument|outil", name_of(tab))
        if is_alike and not is_ours(tab) and not _TOOLS.tab_in([tab]):
            table = _TOOLS.table_in(snapshot.grid(tab, HEADER_ROWS))
            if table and len(table.columns.keys() & _TOOLS.telling) > 1:
                return tab
    return None


def read_stage(snapshot: Snapshot) -> Stage:
    reader = _Reader(snapshot)
    tools = reader.table(_TOOLS)
    world = _world(tools, reader) if tools and tools.rows else None
    personas = dict(_shipped_personas())
    if own := reader.table(_PERSONAS):
        personas |= _personas(own, reader.problems)
    return Stage(world, personas, tuple(dict.fromkeys(reader.problems)))


@dataclass(slots=True)
class _Reader:
    snapshot: Snapshot
    problems: list[Problem] = field(default_factory=list)

    def table(self, layout: _Layout) -> Table | None:
        """The tab's table if it is ours, with its faulty cells and headers noted."""
        tab = layout.tab_in(self.snapshot.tabs)
        table = layout.table_in(self.snapshot.grid(tab)) if tab else None
        if not table or len(table.columns.keys() & layout.telling) < 2:
            return None
        for key in layout.needs:
            if key not in table.columns:
                text = f'this tab has no "{layout.header(key)}" column. Add one.'
                self.problems.append(Problem(table.place(table.header_row, key), text))
                return None
        unused = [layout.header(key) for key in layout.columns if key not in table.columns]
        for column, header in table.others.items():
            if near := misspelt(header, unused):
                text = f'the column "{header}" is not read. Did you mean "{near}"?'
                self.problems.append(Problem(table.place_at(table.header_row, column), text))
        read = _field_columns(table) if layout is _RECORDS else {}
        self.problems += [
            Problem(table.grid.place(row, column), fault)
            for (row, column), fault in sorted(table.grid.faults.items())
            if row > table.header_row and (column in read or column in table.columns.values())
        ]
        return table

    def cell[T](self, table: Table, row: int, key: str, read: Callable[[str], T]) -> T | None:
        """What the cell says, or None once its problem is noted."""
        try:
            return None if table.fault(row, key) else read(table.text(row, key))
        except UnreadableText as error:
            text = str(error)
        except RecursionError:
            text = "brackets are nested too deeply here. Write something flatter."
        self.problems.append(Problem(table.place(row, key), text))
        return None


def _world(table: Table, reader: _Reader) -> World | None:
    records = reader.table(_RECORDS)
    names = _records(records, reader.problems) if records else Names({}, {})
    names = with_new_tables([table.text(row, "changes") for row in table.rows], names)
    rows_of = _rows_by_tool(table, reader)
    tools = [_tool(name, rows, table, names, reader) for name, rows in rows_of.items()]
    return World(tools, names) if tools else None


def _rows_by_tool(table: Table, reader: _Reader) -> dict[str, list[int]]:
    """A row with no name continues the tool above it."""
    rows_of: dict[str, list[int]] = {}
    name = ""
    for row in table.rows:
        if not any(table.text(row, key) for key in table.columns):
            continue
        typed = table.text(row, "tool") or name
        name = known_name(typed, rows_of) or typed
        if NAME.fullmatch(name):
            rows_of.setdefault(name, []).append(row)
        elif not table.fault(row, "tool"):
            text = "a tool needs a name of up to 64 letters, digits and _, such as lookup_order."
            reader.problems.append(Problem(table.place(row, "tool"), text))
    return rows_of


def _tool(name: str, rows: list[int], table: Table, names: Names, reader: _Reader) -> PretendTool:
    description = next(filter(None, (table.text(row, "description") for row in rows)), "")
    arguments = _arguments(rows, table, reader)
    if arguments is None:
        # Every mention of an argument would be one more message about the same slip.
        return PretendTool(name, description, (), ())
    kinds = {argument.name: argument.kind for argument in arguments}
    names = replace(names, arguments=kinds, offered=words_offered(arguments))
    rules: list[Rule] = []
    for row in rows:
        if any(rule.when is ALWAYS for rule in rules):
            text = (
                f"this row is never used, because a row of {name} above it has no When. "
                "Move that row below this one."
            )
            reader.problems.append(Problem(table.place(row, "when"), text))
        if rule := _rule(row, table, names, reader):
            rules.append(rule)
    return PretendTool(name, description, arguments, tuple(rules))


def _arguments(rows: list[int], table: Table, reader: _Reader) -> tuple[Argument, ...] | None:
    arguments: dict[str, Argument] = {}
    for row in rows:
        listed = reader.cell(table, row, "arguments", read_arguments)
        if listed is None:
            return None
        for argument in listed:
            if arguments.setdefault(argument.name, argument) != argument:
                text = f"{argument.name} differs from a row above. List a tool's arguments once."
                reader.problems.append(Problem(table.place(row, "arguments"), text))
    return tuple(arguments.values())


def _rule(row: int, table: Table, names: Names, reader: _Reader) -> Rule | None:
    when = reader.cell(table, row, "when", lambda text: read_condition(text, names))
    changes = reader.cell(table, row, "changes", lambda text: read_changes(text, names))
    then = after(changes or (), names)
    returns = reader.cell(table, row, "returns", lambda text: read_returns(text, then))
    return Rule(when, changes, returns) if when and changes is not None and returns else None


def _field_columns(table: Table) -> dict[int, str]:
    named = {at: stored_name(header) for at, header in table.others.items() if not is_ours(header)}
    return {column: name for column, name in named.items() if name}


def _records(table: Table, problems: list[Problem]) -> Names:
    """A row with no table continues the one above it. A blank cell is a field with no value."""
    columns = _field_columns(table)
    taken = {ID}
    for column, name in columns.items():
        if name_of(name) in taken:
            text = f'two columns are called "{name}". Rename one.'
            problems.append(Problem(table.place_at(table.header_row, column), text))
        taken.add(name_of(name))
    state: dict[str, dict[str, dict[str, Any]]] = {}
    current = ""
    for row in table.rows:
        if typed := table.text(row, "table"):
            current = known_name(typed, state) or stored_name(typed)
            state.setdefault(current, {})
        key = table.text(row, "id")
        cells = ((name, table.text_at(row, column)) for column, name in columns.items())
        record = {name: value_in(text) for name, text in cells if text}
        if table.fault(row, "table") or table.fault(row, "id") or not (key or record):
            continue
        if not (current and key):
            text = "a record needs a table and an ID, such as orders and O-42."
            problems.append(Problem(table.place(row, "id" if current else "table"), text))
        elif state[current].setdefault(key, record) is not record:
            text = f'{current} already has a record "{excerpt(key)}". Give each its own ID.'
            problems.append(Problem(table.place(row, "id"), text))
    return Names(state, dict.fromkeys(state, tuple(columns.values())))


def _personas(table: Table, problems: list[Problem]) -> dict[str, Persona]:
    personas: dict[str, Persona] = {}
    for row in table.rows:
        persona = Persona(**{key: table.text(row, key) for key in _PERSONAS.columns})
        key = name_of(persona.name)
        if persona == Persona(""):
            continue
        if not key or key in personas:
            text = "this row is not used, because a persona needs a name of its own."
            problems.append(Problem(table.place(row, "name"), text, is_error=False))
        else:
            personas[key] = persona
    return personas


@cache
def _shipped_personas() -> Mapping[str, Persona]:
    path = shipped("golden_sets/personas.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = _PERSONAS.table_in(Grid(path.name, "", list(csv.reader(file))))
    return _personas(table, []) if table else {}
