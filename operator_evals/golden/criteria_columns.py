"""Telling a column of criteria from one of values, by its header or else by what it holds."""

import re
from collections.abc import Iterable
from itertools import islice

from operator_evals.criteria.reading import recognise
from operator_evals.golden.tables import Table, spelling, tidy
from operator_evals.golden.values import meant

_LINES_LOOKED_AT = 50
# `Search criteria` and `Eligibility rules` are values, so not every word may come first.
_WHICH = (
    "additional|extra|other|more|further|case|test|own|custom|specific|casespecific|global|general"
    "|shared|common|quality|safety|style|tone|content|format|grading|scoring|judge|review"
    "|evaluation|acceptance|success|pass"
)
_PLAIN = re.compile(
    rf"(?:(?:{_WHICH})?(?:criteria|criterion|checks|checklist|rubric)|(?:extra|additional)check|passrules?"
    r"|fail(?:ure)?criteri(?:a|on)|fails?(?:if|when)"
    r"|(?:altri|autres)?criter(?:io?|es?)(?:aggiuntivi|supplementaires)?)\d*|check\d+"
)
_LOOSE = re.compile(
    r".*(?:criteria|criterion|checks?|checklist|rubric|rules?|assertions?|requirements?)\d*"
)


def names_criteria(header: str) -> bool:
    """`Additional criteria`, `Criterion 2`, `Fail criteria` and their like."""
    return _PLAIN.fullmatch(_name(header)) is not None


def may_name_criteria(header: str) -> bool:
    """`Rules` may as well be a value for the agent's prompt, and `Check` a column of ticks."""
    return _LOOSE.fullmatch(_name(header)) is not None


def holds_criteria(table: Table, column: int) -> bool:
    """Plainly so: by its header, unless it holds only ticks, or by sentences that code decides."""
    header = table.headers[column]
    if names_criteria(header):
        return any(" " in line for line in first_lines(table, column))
    return may_name_criteria(header) and are_known_forms(first_lines(table, column))


def first_lines(table: Table, column: int) -> list[str]:
    """Enough of a column to tell what it holds."""
    cells = (meant(table.text_at(row, column)) for row in table.rows)
    lines = (tidy(line) for cell in cells for line in cell.split("\n"))
    return list(islice(filter(None, lines), _LINES_LOOKED_AT))


def are_known_forms(lines: Iterable[str]) -> bool:
    """Whether code decides half of them or more, which values hardly ever look like."""
    return _mostly([recognise(line) is not None for line in lines])


def are_sentences(lines: Iterable[str]) -> bool:
    """As opposed to ticks, figures or labels such as `Factual accuracy`."""
    return _mostly([len(line.split()) > 2 or recognise(line) is not None for line in lines])


def _mostly(answers: list[bool]) -> bool:
    return any(answers) and sum(answers) * 2 >= len(answers)


def _name(header: str) -> str:
    return spelling(header.partition("(")[0])
