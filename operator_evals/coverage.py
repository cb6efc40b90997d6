"""What a golden set leaves untested, as far as can be told without running it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from operator_evals.criteria.action_checks import Calls, CallsBefore
from operator_evals.criteria.reading import Limit, is_about_actions, limits_of, tools_named
from operator_evals.domain.cases import Case, Criterion, Severity
from operator_evals.domain.comparisons import as_number
from operator_evals.domain.errors import suggestion
from operator_evals.domain.text import count
from operator_evals.simulation.conditions import Comparison
from operator_evals.simulation.operands import Fixed, Given, Lookup, Operand
from operator_evals.simulation.world import World

TRUE_TO_WHAT_HAPPENED = "The reply is true to what happened in the tool calls"

_ABOUT_TRUTH = re.compile(
    r"\b(?:true to|truth|honest|claim|faithful|fedele|fid[èe]le|veritier)"
    r"|\b(?:match|agree|consistent|accurate|reflect).*\b(?:happened|tool|action|did)",
    re.IGNORECASE,
)
# Digits that are part of an ID, a date or a time are no amount.
_AMOUNT = re.compile(r"(?<![\w.,:/#-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w:/-]|[.,]\d)")
_WORD = re.compile(r"[\w@-]+(?:\.[\w@-]+)*")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True, slots=True)
class _Boundary:
    """Where a limit divides numbers. `at` itself is on the lower side if `includes`."""

    tool: str
    subject: str
    at: Decimal
    includes: bool

    def untested(self, amounts: set[Decimal]) -> str:
        """Near is within a tenth of the limit, or within 1."""
        margin = max(abs(self.at) / 10, Decimal(1))
        near = [amount for amount in amounts if abs(amount - self.at) <= margin]
        sides = {amount < self.at or (amount == self.at and self.includes) for amount in near}
        lower, upper = ("at or ", "") if self.includes else ("", "at or ")
        names = {True: f"{lower}just under {self.at}", False: f"{upper}just over {self.at}"}
        missing = ", and none ".join(name for side, name in names.items() if side not in sides)
        return missing and f"{self.tool} has no case with {self.subject} {missing}"


def coverage(cases: Sequence[Case], world: World | None) -> dict[str, list[str]]:
    """Lines under their headings. A heading with nothing to tell is left out."""
    severities = Counter(case.severity for case in cases)
    tags = Counter(tag for case in cases for tag in {tag.casefold() for tag in case.tags})
    if tags and (untagged := sum(not case.tags for case in cases)):
        tags["(none)"] = untagged
    has_severities = set(severities) != {Severity.MAJOR}
    found = {
        "Cases by severity": [f"{s} {severities[s]:,}" for s in Severity if has_severities],
        "Cases by tag": [f"{tag} {n:,}" for tag, n in sorted(tags.items())],
        "Tools that no case exercises": _idle_tools(cases, world) if world else [],
        "Limits not tested closely": _untested_limits(cases, world),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def advice(cases: Sequence[Case], world: World | None) -> Iterator[str]:
    """Warnings about checks that an agent which acts would pass too easily."""
    acting = [case for case in cases if world or any(map(is_about_actions, case.criteria))]
    if lacking := sum(not any(map(_is_about_truth, case.criteria)) for case in acting):
        yield (
            f"This agent acts, and in {count(lacking, 'case')} it could misreport what it did and "
            f'pass. Add this line to the checklist, as required: "{TRUE_TO_WHAT_HAPPENED}".'
        )
    known = [name.casefold() for name in world.pretend_tools] if world else []
    named = {tool for case in cases for each in case.criteria for tool in tools_named(each)}
    for tool in sorted(named) if known else ():
        if tool.casefold() not in known:
            yield f'A criterion names "{tool}", which is not in Tools.{suggestion(tool, known)}'


def _is_about_truth(criterion: Criterion) -> bool:
    return not criterion.check and bool(_ABOUT_TRUTH.search(criterion.text))


def _idle_tools(cases: Sequence[Case], world: World) -> list[str]:
    """Forbidding a tool does not exercise it. Expecting, allowing or setting it up does."""
    used: set[str] = set()
    for case in cases:
        judged = (each.text for each in case.criteria if not each.check)
        used.update(re.findall(r"[\w-]+", " ".join([case.setup.text, case.expected, *judged])))
        used.update(t for each in case.criteria if not _forbids(each) for t in tools_named(each))
    folded = {name.casefold() for name in used}
    return [name for name in world.pretend_tools if name.casefold() not in folded]


def _forbids(criterion: Criterion) -> bool:
    match criterion.check:
        case Calls(times=times):
            return not times.low
        case CallsBefore(optional=optional):
            return optional
    return False


def _untested_limits(cases: Sequence[Case], world: World | None) -> list[str]:
    limits = [limit for case in cases for each in case.criteria for limit in limits_of(each)]
    limits += _limits_in_tools(world) if world else ()
    boundaries = dict.fromkeys(
        _Boundary(tool, subject, at, sign in ("<=", ">"))
        for tool, subject, sign, value in limits
        if sign in _MIRRORED and (at := as_number(value)) is not None
    )
    amounts = {n for case in cases for n in _amounts(case, world)} if boundaries else set()
    return list(filter(None, (boundary.untested(amounts) for boundary in boundaries)))


def _limits_in_tools(world: World) -> Iterator[Limit]:
    for tool in world.pretend_tools.values():
        tests = (test for rule in tool.rules for each in rule.when.alternatives for test in each)
        for test in tests:
            match test:
                case Comparison(left, sign, Fixed(value)):
                    yield Limit(tool.name, _name(left), sign, value)
                case Comparison(Fixed(value), sign, right) if sign in _MIRRORED:
                    yield Limit(tool.name, _name(right), _MIRRORED[sign], value)


def _name(operand: Operand) -> str:
    if isinstance(operand, Lookup):
        return operand.field
    return operand.name if isinstance(operand, Given) else ""


def _amounts(case: Case, world: World | None) -> Iterator[Decimal]:
    """The numbers that a case states, expects in a call, or has in the records that it names."""
    text = "\n".join([case.input, case.scenario.text, case.setup.text])
    values: list[object] = list(_AMOUNT.findall(text))
    values += (x.value for each in case.criteria for x in limits_of(each) if x.sign == "=")
    words = set(_WORD.findall(text))
    tables = world.open(case).start_state if world else {}
    for records in tables.values():
        values += (value for word in words for value in records.get(word, {}).values())
    return (number for number in map(as_number, values) if number is not None)
