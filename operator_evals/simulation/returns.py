"""The `Returns` of a tool's row: a value, text or JSON with `{{…}}` in it, or `error: …`."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import PLACEHOLDER
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import cut, value_in
from operator_evals.simulation.conditions import EACH_ID, read_condition
from operator_evals.simulation.operands import Fixed, read_reference
from operator_evals.simulation.records import ID, Names, Scope, known_name

Template = Callable[[Scope], Any]

DONE = "done"
FAILED = "The tool failed."
_ERROR_WORD = r"(?:(?:an )?error|errore|erreur)"
_ERROR = re.compile(rf"""{_ERROR_WORD}\s*(?:[:,–—]|-\s|\.?$|(?=["“«(]))""", re.I)
# These are their own message.
_NAMED_ERROR = re.compile(
    rf"(?:{_ERROR_WORD} (?:code |status )?\d+|(?:an? )?(?:http|status)(?: code| error)? [45]\d\d)"
    r"\b(?! (?:means|is)\b)|(?:an? (?:[\w-]+ ){1,3}|[45]\d\d (?:\w+ ){0,2}"
    r"|(?:internal )?server )error\s*(?::|\.?$)",
    re.I,
)
_MAY_BE_AN_ERROR = re.compile(rf"{_ERROR_WORD} ([^:]+)", re.I)
_LOOKS_LIKE_JSON = re.compile(r"""\[?\s*\{\s*["“'‘]""")
_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{PLACEHOLDER.pattern}')
_UNBRACED = re.compile(r"\b(\w+)\[\w+\](?:\.\w+)?|\{(\w+)\}")
# Marks a placeholder that stood outside quotes in JSON, and so keeps its value's type.
_WHOLE_VALUE = "\0"


@dataclass(frozen=True, slots=True)
class Returns:
    result: Template
    failed: bool = False


def read_returns(text: str, names: Names) -> Returns:
    body, failed = _without_error_mark(text)
    if whole := PLACEHOLDER.fullmatch(body):
        return Returns(_placeholder(whole[1], names), failed)
    as_json = _STRING_OR_PLACEHOLDER.sub(
        lambda found: json.dumps(_WHOLE_VALUE + found[1]) if found[1] else found[0], body
    )
    value = _value(as_json) if body.startswith(("{", "[")) else None
    return Returns(
        _template(value if isinstance(value, dict | list) else _value(body), names), failed
    )


def read_fixed_returns(text: str) -> Returns:
    """The same with nothing filled in, so that a recorded result comes back just as it was."""
    body, failed = _without_error_mark(text)
    return Returns(Fixed(_value(body)).get, failed)


def _without_error_mark(text: str) -> tuple[str, bool]:
    text = text.strip()
    if error := _ERROR.match(text):
        return text[error.end() :].strip() or FAILED, True
    if _NAMED_ERROR.match(text):
        return text, True
    if unclear := _MAY_BE_AN_ERROR.fullmatch(text):
        raise UnreadableText(
            f'"{excerpt(text)}" may be a failed call, or text that a call returns. Write '
            f'"error: {excerpt(unclear[1])}" for the first, or put it in quotes for the second.'
        )
    return text or DONE, False


def _value(text: str) -> Any:
    value = value_in(text)
    if value == text and _LOOKS_LIKE_JSON.match(text):
        raise UnreadableText(
            'this starts like JSON but is not valid. Write it like {"status": "sent"}, with '
            "straight double quotes."
        )
    return value


def _template(value: Any, names: Names) -> Template:
    if isinstance(value, dict):
        fields = {name: _template(inner, names) for name, inner in value.items()}
        return lambda scope: {name: inner(scope) for name, inner in fields.items()}
    if isinstance(value, list):
        items = [_template(inner, names) for inner in value]
        return lambda scope: [inner(scope) for inner in items]
    if not isinstance(value, str):
        return Fixed(value).get
    if value.startswith(_WHOLE_VALUE):
        return _placeholder(value[1:], names)
    pieces = PLACEHOLDER.split(value)
    for found in _UNBRACED.finditer(" ".join(pieces[::2])):
        if known_name(found[1] or found[2], (*names.state, *names.arguments)):
            meant = found[0].strip("{}")
            raise UnreadableText(f"{found[0]} would be sent as it stands. Write {{{{{meant}}}}}.")
    if any("{{" in words for words in pieces[::2]):
        raise UnreadableText(f'"{excerpt(value)}" opens {{{{ and does not close it with }}}}.')
    parts = [
        _placeholder(piece, names) if n % 2 else Fixed(piece).get for n, piece in enumerate(pieces)
    ]
    return lambda scope: "".join(_as_words(part(scope)) for part in parts)


def _as_words(value: Any) -> str:
    return "" if value is None else as_text(value)


def _placeholder(text: str, names: Names) -> Template:
    subject, where, condition = cut(text, r"\swhere\s")
    is_table = known_name(subject, names.state) and not known_name(subject, names.arguments)
    if where or is_table:
        return _listing(names.table(subject), condition, names)
    return read_reference(subject, names).get


def _listing(table: str, text: str, names: Names) -> Template:
    """`orders where customer = customer_id`: the left side of each test is a field."""
    condition = read_condition(text, names, table)

    def matching(scope: Scope) -> list[dict[str, Any]]:
        return [
            {ID: key, **record}
            for key, record in scope.state[table].items()
            if condition.holds(Scope({**scope.arguments, EACH_ID: key}, scope.state))
        ]

    return matching
