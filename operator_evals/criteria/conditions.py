"""Comparisons of named fields, as in `order_id = O-42, amount <= 50`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from operator_evals.criteria.sentences import MARK, QUOTED, VARIABLE, Masked
from operator_evals.criteria.values import is_same, items_of, names_a_blank
from operator_evals.domain.comparisons import (
    SAME_SIGN,
    SIGN,
    as_quantity,
    as_text,
    as_unitless,
    holds,
    refuse_unclear_number,
)
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import fill, name_of
from operator_evals.domain.text import excerpt

MISSING: Any = object()

_WORDS = {
    words: sign
    for sign, phrases in {
        ">": "over, above, more than, greater than",
        "<": "under, below, less than, fewer than",
        "<=": "at most, no more than, not more than",
        ">=": "at least, no less than, not less than",
        "!=": "is not",
        "=": "is, equals",
    }.items()
    for words in phrases.split(", ")
}
_PATH = rf"(?:[\w.@#+\[\]-]|{QUOTED}|{VARIABLE}){{1,200}}+"
_FIELD = re.compile(rf"({_PATH}) ?({SIGN}) ?")
_FIELD_IN_WORDS = re.compile(
    r"(?:(?:an?|the) )?(?!(?:an?|the|no|not|just|well|it|that|what|any|(?:any|some|no|every)thing)"
    rf" )({_PATH}) (?:is |of )?({'|'.join(_WORDS)}) ",
    re.IGNORECASE,
)
# "The reason is clear" describes a value. It does not give one.
_PLAINLY_A_VALUE = re.compile(r"(?i).*\d.*|true|false")
# Several words without quotes may be a value and a remark ("30 unless asked"), so only a name
# in capitals ("New York") and a date with its time are taken whole.
_VALUE = re.compile(
    r"[A-Z][a-z]++(?: [A-Z][a-z]++)++|\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?"
    r"|-?[$€£]?\d{1,3}(?:,\d{3})++(?:\.\d++)?|[^ ,;=<>()\[\]{}]++"
)
_SEPARATOR = re.compile(r" ?[,;] ?(?:and )?| and ", re.IGNORECASE)
_DEEPEST = 50
_NAME = re.compile(r"(?:[^\W\d][\w.@-]*\.)?[^\W\d]+")
_MEASURE = re.compile(
    r"(?:^|_)(?:(?:sub)?total[e]?|amount|balance|price|cost|fee|sum|quantity|limit|paid|due"
    r"|importo|prezzo|saldo|montant|prix|solde)(?:_|$)"
)


@dataclass(frozen=True, slots=True)
class Condition:
    """`value` is text, or the list or object that was typed as JSON.

    With `others`, the field may equal any of those as well. A value that `is_a_name` was typed
    without quotes, and as a field's name would be.
    """

    path: str
    sign: str
    value: Any
    others: tuple[Any, ...] = ()
    is_a_name: bool = False

    def holds_in(self, fields: Mapping[str, Any], *, if_some: bool | None = None) -> bool | None:
        """None where the field is missing, cannot be put in order, or is in doubt.

        Nothing missing equals a value. One value is held against each item of a list, and
        `if_some` is the answer where only some of them meet it.
        """
        actual = field_at(fields, self.path)
        if actual is MISSING:
            return False if self.sign == "=" and not names_a_blank(self.value) else None
        if self.is_a_name and as_quantity(actual):
            around = field_at(fields, self.path.rpartition(".")[0]) if "." in self.path else fields
            if self.may_name_one_of(around if isinstance(around, Mapping) else ()):
                return None
        answers = {self._holds_for(item) for item in items_of(actual, self.value)}
        if len(answers) == 1:
            return answers.pop()
        if if_some is None and self.sign == "!=":
            if_some = False
        return if_some if if_some in answers else None

    def may_name_one_of(self, fields: Iterable[str]) -> bool:
        """Whether the value may stand for another field's number, as in `amount = total`."""
        if not self.is_a_name:
            return False
        name = name_of(self.value.rpartition(".")[2])
        return bool(_MEASURE.search(name)) or name in (name_of(str(each)) for each in fields)

    def is_in_doubt(self, fields: Mapping[str, Any], *, if_some: bool | None = None) -> bool:
        """Whether the field is there, but only a person can say if it equals the value."""
        is_there = self.sign in ("=", "!=") and field_at(fields, self.path) is not MISSING
        return is_there and self.holds_in(fields, if_some=if_some) is None

    def _holds_for(self, actual: Any) -> bool | None:
        if self.sign not in ("=", "!="):
            return holds(actual, self.sign, self.value)
        answers = {is_same(actual, value) for value in (self.value, *self.others)}
        if None in answers and True not in answers:
            return None
        return (True in answers) == (self.sign == "=")

    def seen_in(self, fields: Mapping[str, Any]) -> str:
        actual = field_at(fields, self.path)
        if actual is MISSING:
            return f"no {self.path}"
        return f"{self.path} = {excerpt(as_text(actual)) or '(blank)'}"

    def __str__(self) -> str:
        values = " or ".join(map(as_text, (self.value, *self.others)))
        return f"{self.path} {self.sign} {excerpt(values)}"


def as_choices(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """No field equals two values at once, so `id = 1, id = 2` becomes a choice between them."""
    groups: dict[str | int, list[Condition]] = {}
    for at, each in enumerate(conditions):
        groups.setdefault(_loosely(each.path) if each.sign == "=" else at, []).append(each)
    return tuple(
        replace(first, others=tuple(each.value for each in rest))
        for first, *rest in groups.values()
    )


def read_conditions(
    part: str, masked: Masked, variables: Mapping[str, str]
) -> tuple[Condition, ...] | None:
    """The comparisons in a part of the masked text; None unless all of it is comparisons."""
    found: list[tuple[str, str, str]] = []
    at = 0
    while field := _FIELD.match(part, at) or _FIELD_IN_WORDS.match(part, at):
        if not (end := _end_of_value(part, field.end())):
            break
        sign, typed = field[2].lower(), part[field.end() : end]
        if sign in _WORDS and not _suits_words(_WORDS[sign], typed, masked, variables):
            break
        found.append((field[1], _WORDS.get(sign) or SAME_SIGN.get(sign, sign), typed))
        if end == len(part):
            try:
                return tuple(_condition(*each, masked, variables) for each in found)
            except ValueError:
                return None
        if not (separator := _SEPARATOR.match(part, end)):
            break
        at = separator.end()
    return None


def has_a_sign(part: str) -> bool:
    """Comparisons in words alone may be plain English."""
    return _FIELD.search(part) is not None


def _suits_words(sign: str, typed: str, masked: Masked, variables: Mapping[str, str]) -> bool:
    if sign in ("=", "!="):
        return _PLAINLY_A_VALUE.fullmatch(typed) is not None
    return as_unitless(masked.filled(typed, variables)) is not None


def field_at(value: Any, path: str) -> Any:
    """What a dotted path leads to, or MISSING. A key may itself hold dots."""
    ends = [dot.start() for dot in re.finditer(r"\.", path)]
    for end in (len(path), *reversed(ends)):
        child = _child(value, path[:end])
        if child is not MISSING and end < len(path):
            child = field_at(child, path[end + 1 :])
        if child is not MISSING:
            return child
    return MISSING


def _child(parent: Any, key: str) -> Any:
    if isinstance(parent, Mapping):
        if key in parent:
            return parent[key]
        near = [child for name, child in parent.items() if _loosely(str(name)) == _loosely(key)]
        return near[0] if len(near) == 1 else MISSING
    if not isinstance(parent, Sequence) or isinstance(parent, str):
        return MISSING
    for item in parent:
        if isinstance(item, Mapping) and "id" in item and holds(item["id"], "=", key):
            return item
    is_position = key.isdecimal() and len(key) < 10 and int(key) < len(parent)
    return parent[int(key)] if is_position else MISSING


def _loosely(key: str) -> str:
    """`Refund date` goes by `refund_date`, but the IDs `1.2` and `1-2` stay apart."""
    return name_of(key) if " " in key else key.casefold()


def _end_of_value(part: str, start: int) -> int | None:
    if not part.startswith(("[", "{"), start):
        found = _VALUE.match(part, start)
        return found.end() if found else None
    depth = 0
    for at in range(start, len(part)):
        depth += (part[at] in "[{") - (part[at] in "]}")
        if depth == 0 or depth > _DEEPEST:
            return None if depth else at + 1
    return None


def _condition(
    path: str, sign: str, typed: str, masked: Masked, variables: Mapping[str, str]
) -> Condition:
    """Raises ValueError where brackets do not hold JSON."""
    name = masked.filled(path.replace("[", ".").replace("]", ""), variables)
    if typed[0] in "[{":
        value = json.loads(MARK.sub(lambda mark: _as_json(mark[0], masked, variables), typed))
    else:
        value = masked.filled(typed, variables)
    if sign not in ("=", "!=") and as_unitless(value) is None:
        if not MARK.fullmatch(typed) and not typed[0].isdigit():
            raise ValueError(typed)
        raise UnreadableText(
            f'{name} {sign} needs a number, and "{excerpt(as_text(value))}" is not one. '
            "Write it like 50 or 49.99."
        )
    is_quoted_text = sign in ("=", "!=") and re.fullmatch(QUOTED, typed)
    if isinstance(value, str) and not is_quoted_text:
        refuse_unclear_number(value)
    return Condition(name, sign, value, is_a_name=_NAME.fullmatch(typed) is not None)


def _as_json(mark: str, masked: Masked, variables: Mapping[str, str]) -> str:
    typed = masked.typed(mark)
    text = json.loads(typed) if typed[0] == typed[-1] == '"' else masked.unmasked(mark)
    return json.dumps(fill(text, variables))
