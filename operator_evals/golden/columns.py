"""The columns of the cases tab: the headers that they go by, and what each one is for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from operator_evals.domain.errors import Problem, suggestion
from operator_evals.domain.placeholders import name_of, names_in
from operator_evals.domain.text import excerpt
from operator_evals.domain.workbook import Grid, column_letters
from operator_evals.golden.source import Source
from operator_evals.golden.tables import HEADER_ROWS, Table, find_table, is_ours, spelling, tidy

_SPELLINGS = {
    "input": "Input, Inputs, Question, Questions, Prompt, Prompts, Query, Queries, Utterance, "
    "Utterances, User input, Input text, Test input, User question, User prompt, User query, "
    "User utterance, User message, Customer message, Customer question, Test question, "
    "Domanda, Domande, Ingresso, Entrée, Entrées, Requête",
    "id": "ID, Case ID, Test ID, Test case ID, Identifier, ID caso, Identificativo, ID du cas, "
    "Identifiant",
    "expected": "Expected, Expected answer, Expected output, Expected response, Expected reply, "
    "Expected result, Expected outcome, Expected behaviour, Expected behavior, Correct answer, "
    "Ideal answer, Golden answer, Reference answer, Ground truth, Atteso, Attesa, "
    "Risposta attesa, Risultato atteso, Output atteso, Esito atteso, Risposta corretta, Attendu, "
    "Réponse attendue, Résultat attendu, Sortie attendue, Bonne réponse",
    "example": "Example, Example output, Example answer, Good example, Esempio, Exemple",
    "criteria": "Criteria, Criterion, Pass rule, Pass rules, Pass criteria, Success criteria, "
    "Acceptance criteria, Evaluation criteria, Eval criteria, Checks, Checklist, Rubric, Criteri, "
    "Criterio, Critères, Critère",
    "pass_mark": "Pass mark",
    "severity": "Severity, Gravità, Severità, Gravité, Sévérité",
    "trials": "Trials, Tentativi, Prove, Essais",
    "scenario": "Scenario",
    "persona": "Persona, Personas, User description",
    "allowed_actions": "Allowed actions, Allowed tools, Azioni consentite, Azioni permesse, "
    "Actions autorisées",
    "setup": "Setup, Preparazione, Préparation",
    "status": "Status, Stato, Statut",
    "output": "Output, Actual output, Actual answer, Actual response, Agent output, Agent answer, "
    "Agent response, Agent reply, __providerOutput, Uscita, Sortie",
    "tool_calls": "Tool calls, Tools called, Chiamate, Appels d'outils",
    "human_result": "Human result, Human verdict, Reviewer result, Risultato umano, Esito umano, "
    "Résultat humain",
    "tags": "Tags, Tag, __metadata:tags, Etichette, Étiquettes",
    "last_reviewed": "Last reviewed, Ultima revisione, Dernière révision",
    "expected_tools": "Expected tools",
    "expected_calls": "Expected tool calls, Reference tool calls",
    "test_method": "Test method type, Test method, Testing method",
    "assertion": "__expected, __expected1",
}
SPELLINGS: Mapping[str, Sequence[str]] = {key: each.split(", ") for key, each in _SPELLINGS.items()}

# Everyday words, which have these meanings only where no header says so more plainly.
_LOOSE_INPUT = ("Message", "Request", "Messaggio", "Richiesta", "Demande", "In")
_LOOSE_ANSWER = ("Answer", "Risposta", "Réponse")
_LOOSE_OUTPUT = ("Response", "Reply", "Out")
_LOOSE_EXPECTED = ("Reference", "Ideal")

_GRADING_KEYS = (
    "expected",
    "example",
    "criteria",
    "pass_mark",
    "allowed_actions",
    "output",
    "tool_calls",
    "human_result",
    "expected_tools",
    "expected_calls",
    "test_method",
)
_NUMBERED_CRITERIA = re.compile(r"(criteri(a|on|o)|critere|check|passrule)\d+")


@dataclass(frozen=True)
class Layout:
    """The cases table, with what each column is for."""

    table: Table
    source: Source

    @cached_property
    def criteria(self) -> Sequence[int]:
        """Every column of criteria: `Criteria`, `Pass rule`, `Criterion 2` and their like."""
        numbered = [at for at, name in self._spelt.items() if _NUMBERED_CRITERIA.fullmatch(name)]
        return sorted({*self._all_for("criteria"), *numbered})

    @cached_property
    def assertions(self) -> Sequence[int]:
        """promptfoo's `__expected` columns."""
        return [at for at, name in self._spelt.items() if name.startswith("__expected")]

    @cached_property
    def grading(self) -> frozenset[int]:
        """The columns that say how a case is graded, which an agent must never be given."""
        by_key = (column for key in _GRADING_KEYS for column in self._all_for(key))
        return frozenset((*by_key, *self.criteria, *self.assertions))

    @cached_property
    def headers(self) -> Mapping[int, str]:
        """The user's own columns, without those that we write."""
        return {
            column: header
            for column, header in self.table.headers.items()
            if column in self.grading or not is_ours(header)
        }

    @cached_property
    def names(self) -> Mapping[str, int]:
        """The column for each name that a criterion may use: its header, or our own word for it."""
        named = {key: at for key, at in self.table.columns.items() if key in SPELLINGS}
        named = {key: at for key, at in named.items() if at in self._mentionable}
        return {**named, **{name: at for at, name in reversed(self._mentionable.items())}}

    @cached_property
    def sendable(self) -> Mapping[str, int]:
        return {name: at for name, at in self.names.items() if at not in self.grading}

    @cached_property
    def twins(self) -> Mapping[str, int]:
        """A second column for each name that two headers go by, and that so stands for neither."""
        return {name: at for at, name in self._mentionable.items() if self.names[name] != at}

    @property
    def has_plain_input(self) -> bool:
        """False where only an everyday word, such as `Message`, suggests that these are cases."""
        keys = self.table.columns
        return bool(self.source.input) or "scenario" in keys or not self._is_loose(keys["input"])

    def uses(self, column: int) -> bool:
        """Whether the `input` template, or any cell, has this column's placeholder."""
        return name_of(self.headers[column]) in self._placeholders

    def problems(self) -> list[Problem]:
        """What is wrong with the headers, whatever the rows hold."""
        problems = [self._rivalry(key) for key in self.table.rivals if key in SPELLINGS]
        for name in dict.fromkeys(names_in(self.source.input)):
            if name not in self.sendable:
                fault = f"the `input` setting uses {{{{{name}}}}}, {self.why_not_sent(name)}"
                problems.append(Problem(self.header_place(min(self.table.headers)), fault))
        return [problem for problem in problems if problem]

    def why_not_sent(self, name: str) -> str:
        if name in self.names or any(self._spelt[at] == spelling(name) for at in self.grading):
            return "but that column is for grading, and the agent must not see it. Take it out."
        return f"but no column gives it.{suggestion(name, self.sendable)}"

    def header_place(self, column: int) -> str:
        return self.table.place_at(self.table.header_row, column)

    @cached_property
    def _mentionable(self) -> dict[int, str]:
        # The judge gets any column that a criterion names, and must not see a person's verdict.
        hidden = self.grading - {*self._all_for("expected"), *self._all_for("example")}
        names = {at: name_of(header) for at, header in self.headers.items() if at not in hidden}
        return {at: name for at, name in names.items() if name}

    @cached_property
    def _placeholders(self) -> set[str]:
        cells = (text for row in self.table.grid.rows for text in row if "{{" in text)
        return {name for text in (self.source.input, *cells) for name in names_in(text)}

    @cached_property
    def _spelt(self) -> Mapping[int, str]:
        return {column: spelling(header) for column, header in self.table.headers.items()}

    def _all_for(self, key: str) -> Sequence[int]:
        table = self.table
        return [table.columns[key], *table.rivals.get(key, ())] if key in table.columns else []

    def _is_loose(self, column: int) -> bool:
        loose = (*_LOOSE_INPUT, *_LOOSE_ANSWER, *_LOOSE_OUTPUT, *_LOOSE_EXPECTED)
        return self._spelt[column] in map(spelling, loose)

    def _rivalry(self, key: str) -> Problem | None:
        first, second, *_ = self._all_for(key)
        is_unread = key in ("output", "tool_calls", "human_result") and not self.source.is_log
        if key in ("criteria", "assertion") or is_unread or (key == "input" and self.source.input):
            return None
        word, headers = SPELLINGS[key][0], self.table.headers
        other = f"{column_letters(second)}{self.table.header_row + 1}"
        both = f'"{headers[first]}" here and "{headers[second]}" in {other} could both be {word}.'
        is_best = self._spelt[first] == spelling(word) or (
            self._is_loose(second) and not self._is_loose(first)
        )
        if self._spelt[first] == self._spelt[second]:
            return Problem(self.header_place(first), f"{both} Rename one of them.")
        if not is_best and key in ("input", "expected", "output"):
            return Problem(self.header_place(first), f'{both} Rename the right one "{word}".')
        if key == "expected" and not self._is_loose(second):
            return Problem(self.header_place(first), f"{both} Only the first is checked.", False)
        return None


def find_layout(grid: Grid, source: Source) -> Layout | None:
    """None where no row has an input column or one that the `input` template mentions."""
    mentioned = names_in(source.input)

    def unmentioned(*words: str) -> list[str]:
        return [word for word in words if name_of(word) not in mentioned]

    answer = unmentioned(*_LOOSE_ANSWER)
    columns = {
        **SPELLINGS,
        "input": [*SPELLINGS["input"], *_LOOSE_INPUT],
        "output": [*SPELLINGS["output"], *unmentioned(*_LOOSE_OUTPUT)],
        "expected": [*SPELLINGS["expected"], *unmentioned(*_LOOSE_EXPECTED)],
    }
    # Beside a question, `Answer` is the right one; in a log, it is what the agent said.
    key = "output" if source.is_log else "expected"
    columns[key] = [*columns[key], *answer]
    from_template = {f"{{{{{name}}}}}": [name] for name in mentioned}
    needs = columns if source.input and not mentioned else ("input", "scenario")
    table = find_table(grid, {**columns, **from_template}, {*needs, *from_template})
    return Layout(table, source) if table else None


def missing_header(grid: Grid, source: Source) -> Problem:
    """Why `find_layout` found nothing, with the row that looks most like a header."""
    lines = [[text for text in map(tidy, row) if text] for row in grid.rows[:HEADER_ROWS]]
    if not any(lines):
        fix = 'Type "Input" in this cell, and one case in each row below it.'
        return Problem(grid.place(0, 0), f"there are no cases here. {fix}")
    widest = max(map(len, lines))
    row = next(row for row, line in enumerate(lines) if len(line) * 2 > widest)
    seen = ", ".join(f'"{excerpt(text, 40)}"' for text in lines[row][:12])
    if source.input:
        wanted = ", ".join(f"{{{{{name}}}}}" for name in dict.fromkeys(names_in(source.input)))
        return Problem(
            grid.place(row, 0),
            f"no header row has a column for the `input` setting ({wanted or 'no placeholders'}). "
            f"This row has {seen}. Make the setting and the headers agree.",
        )
    example = name_of(lines[row][0]) if len(lines[row][0]) < 30 else ""
    return Problem(
        grid.place(row, 0),
        f"no header row has an Input column. This row has {seen}. If that is a case, add a header "
        'row above it. Name the column that the agent gets "Input", or build the input from other '
        f'columns with the `input` setting, as in input = "{{{{{example or "topic"}}}}}".',
    )
