"""The `Arguments` of a tool, such as `order_id: text, note: text (optional)`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from operator_evals.domain.errors import UnreadableText, suggestion
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import split, unquoted
from operator_evals.simulation.records import CallFailed

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
"""What model providers accept as the name of a tool or an argument."""
UNREADABLE = "(unreadable arguments)"
"""The key under which a call carries what it sent, when that was no JSON object."""

_SPELLINGS = {
    "string": "text, string, str, date, email, testo, data, texte",
    "number": "number, float, decimal, money, numero, nombre",
    "integer": "whole number, integer, int, intero, entier",
    "boolean": "yes/no, true/false, yes or no, true or false, boolean, bool, sì/no, oui/non",
    "array": "list, array, lista, elenco, liste",
    "object": "object, json, oggetto, objet",
}
_TYPES = {name_of(word): kind for kind, words in _SPELLINGS.items() for word in words.split(",")}
_OPTIONAL = re.compile(r"\b(?:optional|facoltativ[oa]|opzionale|facultatif|optionnel)\b|\?", re.I)
_NOTE = re.compile(r"\((.*)\)", re.S)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


_FITS: Mapping[str, Callable[[Any], bool]] = {
    "": lambda value: True,
    "string": lambda value: isinstance(value, str),
    "number": _is_number,
    "integer": lambda value: _is_number(value) and value == int(value),
    "boolean": lambda value: isinstance(value, bool),
    "array": lambda value: isinstance(value, list),
    "object": lambda value: isinstance(value, dict),
}


@dataclass(frozen=True, slots=True)
class Argument:
    """`kind` is a JSON type. Where it is empty, any value will do."""

    name: str
    kind: str = ""
    optional: bool = False
    description: str = ""
    choices: tuple[str, ...] = ()

    @property
    def schema(self) -> dict[str, Any]:
        parts = {"type": self.kind, "description": self.description, "enum": list(self.choices)}
        items: dict[str, Any] = {"items": {}} if self.kind == "array" else {}
        return {key: value for key, value in parts.items() if value} | items

    def complaint(self, value: Any) -> str:
        if value is None:
            return "" if self.optional else f"The argument {self.name} is missing."
        if self.choices and value not in self.choices:
            return f"The argument {self.name} must be one of: {', '.join(self.choices)}."
        if not _FITS[self.kind](value):
            return f"The argument {self.name} must be a JSON {self.kind}."
        return ""


def read_arguments(text: str) -> tuple[Argument, ...]:
    if name_of(text) in ("", "none", "nessuno", "aucun"):
        return ()
    items = split(text, r"[;\n]|,(?!\s*optional\s*(?:[,;\n]|$))")
    arguments = tuple(_read_argument(item) for item in items)
    seen: set[str] = set()
    for argument, previous in zip(arguments, (None, *arguments), strict=False):
        if name_of(argument.name) in seen:
            raise UnreadableText(f'the argument "{argument.name}" is listed twice. Remove one.')
        if previous and len(previous.choices) == 1 and not argument.kind:
            raise UnreadableText("put / between the choices, as in size: one of small / large.")
        seen.add(name_of(argument.name))
    return arguments


def _read_argument(text: str) -> Argument:
    note = found[1].strip() if (found := _NOTE.search(text)) else ""
    plain, marks = _OPTIONAL.subn("", _NOTE.sub("", text))
    name, _, kind = (part.strip(" ,\t\xa0") for part in plain.partition(":"))
    if mark := _OPTIONAL.match(note):
        note = note[mark.end() :].strip(" ,;:")
    if not kind and name_of(note) in _TYPES:
        kind, note = note, ""
    optional = bool(marks or mark)
    if not NAME.fullmatch(name):
        raise UnreadableText(
            f'"{excerpt(text)}" is not an argument. Write a name without spaces and then its '
            "type, such as order_id: text."
        )
    if choices := re.fullmatch(r"one of\b:?(.+)", kind, re.I):
        words = tuple(unquoted(word) or word for word in split(choices[1], r"[/|]|\sor\s"))
        return Argument(name, "string", optional, note, words)
    if kind and name_of(kind) not in _TYPES:
        raise UnreadableText(
            f'"{excerpt(kind)}" is not a type.{suggestion(kind, _TYPES)} Use text, number, '
            "whole number, yes/no, list, object, or one of a / b."
        )
    return Argument(name, _TYPES.get(name_of(kind), ""), optional, note)


def schema_of(arguments: Sequence[Argument]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {argument.name: argument.schema for argument in arguments},
        "required": [argument.name for argument in arguments if not argument.optional],
    }


def words_offered(arguments: Iterable[Argument]) -> frozenset[str]:
    """The choices of the arguments and the words of their descriptions, by `name_of`."""
    return frozenset(
        name_of(word)
        for argument in arguments
        for word in (*argument.choices, *re.findall(r"\w+", argument.description))
    )


def check_arguments(arguments: Sequence[Argument], sent: Mapping[str, Any]) -> None:
    """Raise `CallFailed` with all that is wrong. Extra arguments are let through, unused."""
    if UNREADABLE in sent:
        raise CallFailed("The arguments must be a JSON object.")
    complaints = [argument.complaint(sent.get(argument.name)) for argument in arguments]
    if any(complaints):
        raise CallFailed(" ".join(filter(None, complaints)))
