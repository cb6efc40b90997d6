"""The `When` of a tool's row, such as `amount > 50 and orders[order_id] exists`."""

from dataclasses import dataclass
from typing import Any

from operator_evals.domain.comparisons import SAME_SIGN, SIGN, as_number, as_text, as_truth, holds
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import COMMA, cut, split
from operator_evals.simulation.operands import (
    Fixed,
    Given,
    Lookup,
    Operand,
    read_operand,
    read_reference,
    refuse_bare_field,
)
from operator_evals.simulation.records import CallFailed, Names, NoRecord, Scope

EACH_ID = "(each record)"
"""The argument that holds the ID of the record being tested, while a table is searched."""

_AND = rf"\s(?:and|et)\s|[;\n]|{COMMA}"
_OR = r"\s(?:or|ou|oppure)\s"
_SIGN = rf"{SIGN}|\scontains\s"
_ORDERS = ("<", "<=", ">", ">=")
_PRESENT = r"\s(?:exists|is given|is not (?:missing|empty|blank))$"
_ABSENT = r"\s(?:is (?:missing|empty|blank)|does(?: not|n['’]t) exist)$"


@dataclass(frozen=True, slots=True)
class Comparison:
    left: Operand
    sign: str
    right: Operand

    def holds(self, scope: Scope) -> bool:
        """A blank equals only "" and false, as in a spreadsheet, and is neither more nor less."""
        left, right = self.left.get(scope), self.right.get(scope)
        if left is None or right is None:
            other = right if left is None else left
            same = other is None or other is False or other == ""
            return self.sign == ("=" if same else "!=")
        if self.sign == "contains":
            return _contains(left, right)
        answer = holds(left, self.sign, right)
        if answer is None:
            culprit = left if as_number(left) is None else right
            raise CallFailed(f'"{excerpt(as_text(culprit))}" is not a number.')
        return answer


@dataclass(frozen=True, slots=True)
class Presence:
    subject: Operand
    wanted: bool

    def holds(self, scope: Scope) -> bool:
        try:
            value = self.subject.get(scope)
        except NoRecord:
            value = None
        # A blank cell of a yes/no field is held as false.
        is_blank = value in (None, "") or (value is False and isinstance(self.subject, Lookup))
        return is_blank != self.wanted


@dataclass(frozen=True, slots=True)
class Condition:
    """Holds if all the tests of any one alternative do. Raises `NoRecord` if it cannot tell."""

    alternatives: tuple[tuple[Comparison | Presence, ...], ...] = ((),)

    def holds(self, scope: Scope) -> bool:
        missing: NoRecord | None = None
        for tests in self.alternatives:
            try:
                if all(test.holds(scope) for test in tests):
                    return True
            except NoRecord as error:
                missing = error
        if missing:
            raise missing
        return False

    @property
    def expects_missing(self) -> bool:
        tests = (test for tests in self.alternatives for test in tests)
        return any(isinstance(test, Presence) and not test.wanted for test in tests)


ALWAYS = Condition()


def read_condition(text: str, names: Names, searched: str = "") -> Condition:
    """`and` binds tighter than `or`. With a `searched` table, tests start with its fields."""
    if text.strip().lower() in ("", "always", "otherwise", "else"):
        return ALWAYS
    return Condition(
        tuple(
            tuple(_read_test(test, names, searched) for test in split(alternative, _AND))
            for alternative in split(text, _OR)
        )
    )


def _read_test(text: str, names: Names, searched: str) -> Comparison | Presence:
    def field(word: str) -> Lookup | None:
        return (
            Lookup(searched, Given(EACH_ID), names.field_of(searched, word)) if searched else None
        )

    for ending, wanted in ((_PRESENT, True), (_ABSENT, False)):
        subject, found, _ = cut(text, ending)
        if found:
            return Presence(field(subject) or read_reference(subject, names), wanted)
    before, sign, after = cut(text, _SIGN)
    if not sign:
        raise UnreadableText(
            f'"{excerpt(text)}" is not a condition. Write one such as amount > 50, '
            'status = "on hold" or orders[order_id] is missing.'
        )
    sign = SAME_SIGN.get(sign, sign.lower())
    left, right = field(before) or read_operand(before, names), read_operand(after, names)
    if isinstance(left, Fixed) and isinstance(right, Fixed):
        read_reference(before, names)
    for side in (left, right):
        if isinstance(side, Lookup) and not side.field:
            raise UnreadableText(
                f'"{excerpt(text)}" compares a whole record. Add a dot and the name of a field.'
            )
        if sign in _ORDERS:
            require_numbers(side, sign, names)
    refuse_bare_field(before, left, right, names)
    refuse_bare_field(after, right, left, names)
    if sign in ("=", "!="):
        left, right = _no_as_false(left, right, names), _no_as_false(right, left, names)
    return Comparison(left, sign, right)


def _no_as_false(side: Operand, other: Operand, names: Names) -> Operand:
    """`no` becomes false, which a blank equals, unless it may be a word such as Norway's code."""
    if not isinstance(side, Fixed) or as_truth(side.value) is not False:
        return side
    if isinstance(other, Lookup):
        values = names.values_of(other.table, other.field)
        is_yes_no = all(as_truth(value) is not None for value in values)
    else:
        is_yes_no = isinstance(other, Given) and names.arguments[other.name] == "boolean"
    return Fixed(False) if is_yes_no else side


def require_numbers(operand: Operand, sign: str, names: Names) -> None:
    """Refuse now what would otherwise fail a call, and so the agent, in the middle of a run."""
    match operand:
        case Fixed(value) if as_number(value) is None:
            raise UnreadableText(f'{sign} needs a number, not "{excerpt(as_text(value))}".')
        case Given(name) if names.arguments[name] in ("boolean", "array", "object"):
            raise UnreadableText(f"{sign} needs a number, and the argument {name} is not one.")
        case Lookup(table, _, field):
            for key, record in names.state[table].items():
                if field in record and as_number(record[field]) is None:
                    raise UnreadableText(
                        f"{sign} needs a number, but {table}.{key}.{field} is "
                        f'"{excerpt(as_text(record[field]))}". Write it like 30.50.'
                    )


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(holds(item, "=", part) for item in whole)
    return as_text(part).casefold() in as_text(whole).casefold()
