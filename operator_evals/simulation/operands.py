"""The things that a cell can point at: a fixed value, an argument, a record or one of its fields.

Cells are parsed once, before any call. So whatever an agent sends is only ever a value.
"""

import re
from dataclasses import dataclass
from typing import Any

from operator_evals.domain.comparisons import as_number, as_truth, refuse_unclear_number
from operator_evals.domain.errors import UnreadableText, misspelt, suggestion
from operator_evals.domain.placeholders import PLACEHOLDER, name_of
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import outline, unquoted, value_in
from operator_evals.simulation.records import ID, Names, Scope, as_key, known_name

_INDEXED = re.compile(r"(\w[\w -]*)\[(.+)\](?:\.(\w[\w -]*))?", re.S)
_DOTTED = re.compile(r"([^\W\d][\w -]*)\.(\S.*)")
_CODE = re.compile(r"[\[\]{}<>=]|\s[-+*/]\s|^[\"“«]")
_REMARK = re.compile(r"\s(?:\([^()]*\)\.?$|(?:[–—#]|--|//)\s)")
_ABBREVIATION = re.compile(
    r"(?i:\b(?:inc|ltd|co|corp|bros|jr|sr|st|rd|ave|etc)|\b[^\W\d]\.[^\W\d]|\.)\.$|\w [A-Z]\.$"
)
_MOST_WORDS_IN_A_LABEL = 3


@dataclass(frozen=True, slots=True)
class Fixed:
    value: Any

    def get(self, scope: Scope) -> Any:
        return self.value


@dataclass(frozen=True, slots=True)
class Given:
    """An argument of the call. None if the agent left it out."""

    name: str

    def get(self, scope: Scope) -> Any:
        return scope.arguments.get(self.name)


@dataclass(frozen=True, slots=True)
class Lookup:
    """A record with its ID or, given a `field`, that field alone. A blank field is None."""

    table: str
    key: Operand
    field: str = ""

    def id(self, scope: Scope) -> str:
        return as_key(self.key.get(scope))

    def get(self, scope: Scope) -> Any:
        key = self.id(scope)
        record = {ID: key, **scope.record(self.table, key)}
        return record.get(self.field) if self.field else record


Operand = Fixed | Given | Lookup


def read_operand(text: str, names: Names) -> Operand:
    """An argument or a record if the text names one, and otherwise a fixed value."""
    text = _without_closing_mark(text, names)
    if braced := PLACEHOLDER.fullmatch(text):
        return read_reference(braced[1].strip(), names)
    if reference := _reference(text, names):
        return reference
    if not text:
        raise UnreadableText('a value is missing. For empty text, write "".')
    refuse_unclear_number(text)
    value = value_in(text)
    if value == text:
        _refuse_slips(text, names)
    elif isinstance(value, str) and PLACEHOLDER.search(value):
        raise UnreadableText(
            f"{excerpt(text)} mixes text with {{{{…}}}}, which only Returns can do. "
            "Name one argument or field, without quotes."
        )
    return Fixed(value)


def _without_closing_mark(text: str, names: Names) -> str:
    """In `= shipped.` the full stop ends the line. A sentence or an abbreviation keeps its own."""
    if len(text) < 2 or not text.endswith((".", ",", ";")):
        return text
    is_sentence = len(outline(text).split()) > _MOST_WORDS_IN_A_LABEL
    is_its_own = text.endswith(".") and (is_sentence or _ABBREVIATION.search(text))
    return text if is_its_own or names.has_text(text) else text[:-1].rstrip()


def refuse_bare_field(typed: str, operand: Operand, other: Operand, names: Names) -> None:
    """Raises for `email = customer`, where the word may mean a field of some record.

    `other` is what the word is compared with or stored in. `status = refunded` is plain text,
    though there is a column Refunded.
    """
    if not isinstance(operand, Fixed) or not isinstance(word := operand.value, str):
        return
    if word != typed.rstrip(".,; ") or name_of(word) in names.offered:
        return
    for table, fields in names.fields.items():
        field = known_name(word, fields)
        values = names.values_of(table, field) if field else []
        if isinstance(other, Lookup):
            values = values and values + names.values_of(other.table, other.field)
            may_be_meant = all(as_number(value) is not None for value in values)
        else:
            may_be_meant = any(as_truth(value) is None for value in values)
        if values and may_be_meant and not names.has_text(word):
            raise UnreadableText(
                f'"{word}" is also a field of {table}. For that field, say of which record, as in '
                f"{table}[…].{field}. For the word itself, put it in quotes."
            )


def read_reference(text: str, names: Names) -> Given | Lookup:
    """An argument or a record, where a fixed value would make no sense."""
    if reference := _reference(text, names):
        return reference
    if dotted := _DOTTED.fullmatch(text):
        names.table(dotted[1])
    fix = suggestion(text, [*names.arguments, *names.state]) or (
        " Write an argument's name, or a field such as orders[order_id].total."
    )
    raise UnreadableText(f'"{excerpt(text)}" is neither an argument nor a record.{fix}')


def _reference(text: str, names: Names) -> Given | Lookup | None:
    if argument := known_name(text, names.arguments):
        return Given(argument)
    indexed = _INDEXED.fullmatch(text)
    if indexed and not re.search(r"[\[\]]", outline(indexed[2])):
        table = names.table(indexed[1].strip())
        field = names.field_of(table, indexed[3]) if indexed[3] else ""
        return Lookup(table, _key(indexed[2].strip(), table, names), field)
    dotted = _DOTTED.fullmatch(text)
    if not dotted or not known_name(dotted[1], names.state):
        return None
    table, rest = names.table(dotted[1]), dotted[2]
    # An ID may hold dots itself, as an email address does.
    key, dot, field = rest.rpartition(".")
    if not dot or rest in names.state[table]:
        key, field = rest, ""
    return Lookup(table, _key(key, table, names), field and names.field_of(table, field))


def _key(text: str, table: str, names: Names) -> Operand:
    if (inner := unquoted(text)) is not None:
        return Fixed(inner)
    if text in names.state[table]:
        return Fixed(text)
    if reference := _reference(text.removeprefix("{{").removesuffix("}}"), names):
        return reference
    if near := suggestion(text, names.arguments):
        raise UnreadableText(f'there is no argument "{excerpt(text)}".{near}')
    raise UnreadableText(
        f'{table} has no record "{excerpt(text)}".{suggestion(text, names.state[table])} '
        f'Add it to the Records tab, or in Setup write "add {table}.{excerpt(text)} with …" first.'
    )


def _refuse_slips(text: str, names: Names) -> None:
    """Bare words are text, so a mistyped name would otherwise quietly never match."""
    as_text = "If it is plain text, put it in quotes."
    if _CODE.search(text):
        raise UnreadableText(
            f'"{excerpt(text)}" is not one value, argument or field, and sums are not done here. '
            + as_text
        )
    if (remark := _REMARK.search(text)) and not names.has_text(text):
        raise UnreadableText(
            f'"{excerpt(text[remark.start() :].strip())}" may be a remark, or a part of the value. '
            "Take it out, or put the whole value in quotes."
        )
    dotted = _DOTTED.fullmatch(text)
    near = misspelt(dotted[1], names.state) if dotted else misspelt(text, names.arguments)
    if near:
        raise UnreadableText(f'"{excerpt(text)}" is not known. Did you mean "{near}"? {as_text}')
