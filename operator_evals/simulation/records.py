"""The sandbox's data, and the names by which cells refer to it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import UnreadableText, suggestion
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt

Record = Mapping[str, Any]
State = Mapping[str, Mapping[str, Record]]
"""Table, then ID, then field. A state is never changed in place, so trials can share one."""

ID = "id"
NEW_ID = "new_id"


class CallFailed(Exception):
    """A call cannot be carried out. The message is what the agent gets back."""


class NoRecord(CallFailed):
    def __init__(self, table: str, key: str) -> None:
        super().__init__(f'There is no record "{excerpt(key)}" in {table}.')


@dataclass(slots=True)
class Scope:
    """What one call can see: its arguments, and the state as it has left it so far."""

    arguments: dict[str, Any]
    state: State

    def record(self, table: str, key: str) -> Record:
        if key not in self.state[table]:
            raise NoRecord(table, key)
        return self.state[table][key]

    def put(self, table: str, key: str, record: Record) -> None:
        self.state = {**self.state, table: {**self.state[table], key: record}}


@dataclass(frozen=True, slots=True)
class Names:
    """What a cell may mention. Each lookup gives the name's own spelling, or says what is wrong.

    `fields` are by table, and `arguments` give each argument's JSON type, which may be empty.
    `yes_no` are each table's fields in which a blank means false, and `in_words` those of them,
    by table and field, that hold words such as Yes. `offered` are the words that a tool's
    arguments list as their values or are described in.
    """

    state: State
    fields: Mapping[str, tuple[str, ...]]
    arguments: Mapping[str, str] = field(default_factory=dict)
    yes_no: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    in_words: frozenset[tuple[str, str]] = frozenset()
    offered: frozenset[str] = frozenset()

    def values_of(self, table: str, name: str) -> list[Any]:
        """What the field holds in each record in which it is not blank."""
        return [record[name] for record in self.state[table].values() if name in record]

    def has_text(self, text: str) -> bool:
        """Whether some record holds this very text, in any letter case."""
        wanted = text.casefold()
        return any(
            isinstance(value, str) and value.casefold() == wanted
            for records in self.state.values()
            for record in records.values()
            for value in record.values()
        )

    def table(self, word: str) -> str:
        if table := known_name(word, self.state):
            return table
        fix = suggestion(word, self.state) or (
            " Add it to the Records tab, which needs the columns Table and ID."
        )
        raise UnreadableText(f'there is no table "{excerpt(word)}".{fix}')

    def field_of(self, table: str, word: str) -> str:
        if name := known_name(word, (ID, *self.fields[table])):
            return name
        fix = suggestion(word, self.fields[table]) or " Give it a column in the Records tab."
        raise UnreadableText(f'{table} has no field "{excerpt(word)}".{fix}')


def known_name(word: str, known: Iterable[str]) -> str | None:
    """The known name that the word stands for, whatever its case or spacing."""
    # Signs would vanish from the name, and `amount?` or `-amount` is not `amount`.
    if not re.fullmatch(r"\w+(?:[ -]\w+)*", word):
        return None
    wanted = name_of(word)
    return next((name for name in known if name_of(name) == wanted), None)


def stored_name(header: str) -> str:
    """`Order total` is `order_total`. A programmer's `orderTotal` stays: an agent may need it."""
    return header if re.fullmatch(r"[a-z]\w*", header) else name_of(header)


def as_key(value: Any) -> str:
    """The ID that a value stands for: the numbers 42 and 42.0 both find the record `42`."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else as_text(value)
