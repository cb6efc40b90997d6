"""The `Changes` of a tool's row, and the lines of a case's `Setup` that alter records."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count
from typing import Any

from operator_evals.domain.comparisons import as_number, as_text, as_truth
from operator_evals.domain.errors import UnreadableText, misspelt
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import COMMA, cut, split, unquoted
from operator_evals.simulation.conditions import require_numbers
from operator_evals.simulation.operands import (
    Fixed,
    Lookup,
    Operand,
    read_operand,
    read_reference,
    refuse_bare_field,
)
from operator_evals.simulation.records import (
    ID,
    NEW_ID,
    CallFailed,
    Names,
    Scope,
    as_key,
    known_name,
    stored_name,
)

ADD = r"(?:add|create)\s+(?:to\s+)?"
_NEW_RECORD = re.compile(rf"{ADD}(\w[\w -]*)(?:\[(.+)\]|\.(.+))?", re.I)
ANOTHER_CHANGE = rf"(?=\s*(?:{ADD}\w|\w+(?:\0|\.[^\s,;=]+\.)[^,;=\n]*=))"
"""Looks ahead for the start of a change, in text whose brackets are blanked out."""


@dataclass(frozen=True, slots=True)
class SetField:
    """`sign` is `=`, `+=` or `-=`. The record must exist."""

    target: Lookup
    sign: str
    value: Operand

    def apply(self, scope: Scope) -> None:
        table, key, field = self.target.table, self.target.id(scope), self.target.field
        record, value = scope.record(table, key), self.value.get(scope)
        if self.sign != "=":
            step = _number(value) if self.sign == "+=" else -_number(value)
            total = _number(record.get(field)) + step
            value = int(total) if total == total.to_integral_value() else float(total)
        scope.put(table, key, _without_blanks({**record, field: value}))


@dataclass(frozen=True, slots=True)
class AddRecord:
    """Without a `key`, records are numbered from 1. The ID becomes the argument `new_id`."""

    table: str
    key: Operand | None
    fields: Mapping[str, Operand]

    def apply(self, scope: Scope) -> None:
        records = scope.state[self.table]
        if self.key:
            key = as_key(self.key.get(scope))
        else:
            key = next(str(n) for n in count(len(records) + 1) if str(n) not in records)
        if key in records:
            raise CallFailed(f'There is already a record "{excerpt(key)}" in {self.table}.')
        values = {name: value.get(scope) for name, value in self.fields.items()}
        scope.put(self.table, key, _without_blanks(values))
        scope.arguments[NEW_ID] = key


Change = SetField | AddRecord


def read_changes(text: str, names: Names) -> tuple[Change, ...]:
    changes: list[Change] = []
    for line in _lines(text):
        changes.append(read_change(line, names))
        names = after(changes[-1:], names)
    return tuple(changes)


def after(changes: Sequence[Change], names: Names) -> Names:
    """The names once the changes are made: `new_id` is known after a record is added."""
    if any(isinstance(change, AddRecord) for change in changes):
        return replace(names, arguments={**names.arguments, NEW_ID: "string"})
    return names


def read_change(line: str, names: Names) -> Change:
    if addition := _addition(line):
        return _read_addition(*addition, names)
    before, sign, rest = cut(line, r"[+-]?=")
    target = read_reference(before, names) if sign else None
    if not isinstance(target, Lookup) or target.field in ("", ID):
        raise UnreadableText(
            f'"{excerpt(line)}" is not a change. Write one such as '
            "orders[order_id].refunded = true, or add to tickets with reason = reason."
        )
    value = read_operand(rest, names)
    refuse_bare_field(rest, value, target, names)
    if sign != "=":
        require_numbers(target, sign, names)
        require_numbers(value, sign, names)
    return SetField(target, sign, value)


def with_new_tables(cells: list[str], names: Names) -> Names:
    """The names, plus the tables that start empty because only `add to …` fills them."""
    added: dict[str, dict[str, None]] = {}
    for found, fields in filter(None, (_addition(line) for cell in cells for line in _lines(cell))):
        word = found[1].strip()
        known = known_name(word, names.state)
        has_records = known and names.state[known]
        is_a_slip = not known and misspelt(word, names.state)
        if has_records or is_a_slip:
            continue
        table = known or known_name(word, added) or stored_name(word)
        added.setdefault(table, dict.fromkeys(names.fields.get(table, ())))
        added[table].update(dict.fromkeys(stored_name(name) for name, _ in fields))
    return Names(
        {**names.state, **{table: {} for table in added}},
        {**names.fields, **{table: tuple(fields) for table, fields in added.items()}},
    )


def with_blanks_as_false(changes: Sequence[Change], names: Names) -> Names:
    """People leave a yes/no cell blank for no, and `Leaves … = false` must hold of it."""
    held = {
        (table, name): names.values_of(table, name)
        for table in names.state
        for name in names.fields[table]
    }
    for change in changes:
        match change:
            case SetField(Lookup(table, _, name), "=", Fixed(value)):
                held[table, name].append(value)
    yes_no: dict[str, tuple[str, ...]] = dict.fromkeys(names.state, ())
    in_words = set()
    for (table, name), values in held.items():
        if any(isinstance(value, bool) for value in values):
            yes_no[table] += (name,)
        elif values and all(as_truth(value) is not None for value in values):
            yes_no[table] += (name,)
            in_words.add((table, name))
    state = {
        table: {
            key: {**record, **{name: False for name in yes_no[table] if name not in record}}
            for key, record in records.items()
        }
        for table, records in names.state.items()
    }
    return replace(names, state=state, yes_no=yes_no, in_words=frozenset(in_words))


def _lines(text: str) -> list[str]:
    return split(text, rf"[\n;]|(?:,|\sand\s){ANOTHER_CHANGE}")


def _addition(line: str) -> tuple[re.Match[str], list[tuple[str, str]]] | None:
    head, _, rest = cut(line, r"\swith\s|:")
    found = _NEW_RECORD.fullmatch(head)
    return (found, list(_assignments(rest))) if found and not cut(head, "=")[1] else None


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    for item in split(text, rf"{COMMA}|\sand\s"):
        name, sign, value = cut(item, "=")
        # A name by itself takes the argument of that name.
        yield name, value if sign else f"{{{{{name}}}}}"


def _read_addition(found: re.Match[str], fields: list[tuple[str, str]], names: Names) -> AddRecord:
    table = names.table(found[1].strip())
    values = {names.field_of(table, name): read_operand(text, names) for name, text in fields}
    for name in names.yes_no.get(table, ()):
        values.setdefault(name, Fixed(False))
    key = values.pop(ID, None)
    if found[2]:
        key = read_operand(found[2].strip(), names)
    elif found[3]:
        key = Fixed(unquoted(found[3]) or found[3])
    return AddRecord(table, key, values)


def _number(value: Any) -> Decimal:
    number = Decimal(0) if value is None else as_number(value)
    if number is None:
        raise CallFailed(f'"{excerpt(as_text(value))}" is not a number.')
    return number


def _without_blanks(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if value is not None}
