"""A case's `Setup`: the records that it alters, and the faults that it gives to tools."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from operator_evals.domain.comparisons import as_number, as_text
from operator_evals.domain.errors import UnreadableText, suggestion
from operator_evals.domain.text import excerpt
from operator_evals.simulation.arguments import words_offered
from operator_evals.simulation.cell_text import cut, split, unquoted, value_in
from operator_evals.simulation.changes import ANOTHER_CHANGE, Change, SetField, read_change
from operator_evals.simulation.conditions import ALWAYS, Comparison, Condition, read_condition
from operator_evals.simulation.operands import Fixed, Given
from operator_evals.simulation.records import CallFailed, Names, Scope, State, known_name
from operator_evals.simulation.returns import Returns, read_fixed_returns
from operator_evals.simulation.tools import PretendTool

TIMED_OUT = "The request timed out. It is not known whether it was carried out."

_VERB = r"\s(?:fails|times\s+out|returns|also\s+says)\b"
_TOOL = re.compile(r"([\w-]+)(?:\s+(?:with|when)\s+(.+))?", re.I | re.S)
_SEPARATOR = rf"\n|(?:[;,]|\sand\s)(?:{ANOTHER_CHANGE}|(?=\s*[\w-]+(?:\swith\s[^;\n]*)?{_VERB}))"
_PROVISO = r"\s(?:when|if|for)\s+\w+\s*[<>=!]"
_ONCE = r"(?:only\s+)?once"
# At the end of a message it needs a comma, brackets or a closing quote: "try once" is a message.
_ONCE_AFTER = re.compile(
    rf"^{_ONCE}\b|(?:,\s*{_ONCE}|\({_ONCE}\)|(?<=[\"”'’»}}\]])\s+{_ONCE})\.?$", re.I
)
# Without those marks, "bank offline once" may be how often it fails, or all of it a message.
_HOW_OFTEN = re.compile(
    r"(?<!try)(?<!\bat)(?<!than)\s(?:once|twice|(?:\d+|one|two|three) times?"
    r"|first (?:time|call|try|attempt)|then (?:it )?(?:succeeds|works))(?: only)?\)?\.?$"
    r"|\s\((?:twice|\d+ times|(?:the )?first (?:time|call))(?: only)?\)\.?$",
    re.I,
)
_OF_A_RECORD = re.compile(
    r"\w+(?:\.[^\s=]+|\[[^\]]+\])\.\w+\s*[+-]?=|add\s+(?:to\s+)?\w+[.\[]\S+\s+with\s", re.I
)
_WENT_THROUGH = re.compile(
    rf"(?:but (?:succeeds|goes through)|after (?:succeeding|making its change))(\s+{_ONCE})?", re.I
)


@dataclass(frozen=True, slots=True, eq=False)
class Fault:
    """What one line does to the calls that meet its condition.

    It either adds `planted` text to the tool's result, or `returns` something in its place.
    Then the tool's changes are not made, unless it `goes_through`.
    """

    tool: str
    when: Condition = ALWAYS
    once: bool = False
    returns: Returns | None = None
    goes_through: bool = False
    planted: str = ""


@dataclass(slots=True)
class Setup:
    """`errors` say what is wrong with each line that was left out."""

    state: State
    faults: list[Fault] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_setup(text: str, tools: Mapping[str, PretendTool], names: Names) -> Setup:
    setup = Setup(names.state)
    for line in split(text, _SEPARATOR):
        try:
            now = replace(names, state=setup.state)
            if fault := _read_fault(line, tools, now):
                setup.faults.append(fault)
            else:
                scope = Scope({}, setup.state)
                _read_change(line, tools, now).apply(scope)
                setup.state = scope.state
        except (UnreadableText, CallFailed) as error:
            setup.errors.append(str(error))
    # The narrower lines go first, so that a general one above them does not hide them.
    setup.faults.sort(key=lambda fault: (not fault.once, fault.when is ALWAYS))
    return setup


def subjects_in(text: str) -> Iterator[str | None]:
    """For each line that is worded as an instruction: the tool that it names, or None for a record.

    It needs no Tools tab, so "Payment fails" gives `Payment`.
    """
    for line in split(text, _SEPARATOR):
        head, verb, _ = cut(line, _VERB)
        if verb and (found := _TOOL.fullmatch(head)):
            yield found[1]
        elif _OF_A_RECORD.match(line):
            yield None


def _read_change(line: str, tools: Mapping[str, PretendTool], names: Names) -> Change:
    first = line.split()[0] if line else ""
    if known_name(first, tools) or not (cut(line, "=")[1] or first.lower() in ("add", "create")):
        tool = known_name(first, tools) or next(iter(tools))
        raise UnreadableText(
            f'"{excerpt(line)}" is not understood. Write a line such as orders.O-42.total = 51, '
            f'{tool} fails, {tool} times out, {tool} returns "…" or {tool} also says "…".'
        )
    change = read_change(line, names)
    if isinstance(change, SetField) and isinstance(change.value, Fixed):
        value, typed = change.value.value, cut(line, "=")[2]
        before = change.target.get(Scope({}, names.state))
        is_bare = value in (typed, typed.rstrip(".,; "))
        is_in_words = (change.target.table, change.target.field) in names.in_words
        if is_bare and not is_in_words and _kind(before) not in ("", _kind(value)):
            raise UnreadableText(
                f'{change.target.field} holds {_kind(before)}, not "{excerpt(typed)}". '
                "If you do mean that text, put it in quotes."
            )
    return change


def _kind(value: Any) -> str:
    if isinstance(value, bool):
        return "true or false"
    return "" if as_number(value) is None else "a number"


def _read_fault(line: str, tools: Mapping[str, PretendTool], names: Names) -> Fault | None:
    head, verb, rest = cut(line, _VERB)
    head, once_before = re.subn(rf"\s{_ONCE}$", "", head, flags=re.I)
    found = _TOOL.fullmatch(head)
    if not verb or not found:
        return None
    name = known_name(found[1], tools)
    if not name:
        fix = suggestion(found[1], tools) or f" The Tools tab has {', '.join(tools)}."
        raise UnreadableText(f'there is no tool "{found[1]}".{fix}')
    rest, once_after = _ONCE_AFTER.subn("", rest)
    when = _read_arguments(found[2], tools[name], names) if found[2] else ALWAYS
    fault = Fault(name, when, once=bool(once_before or once_after))
    return _with_effect(fault, verb.split()[0].lower(), rest.strip())


def _read_arguments(text: str, tool: PretendTool, names: Names) -> Condition:
    kinds = {argument.name: argument.kind for argument in tool.arguments}
    recorded = value_in(text)
    if not isinstance(recorded, dict):
        offered = words_offered(tool.arguments)
        return read_condition(text, replace(names, arguments=kinds, offered=offered))
    for name in recorded:
        if name not in kinds:
            raise UnreadableText(f'{tool.name} has no argument "{name}".{suggestion(name, kinds)}')
    return Condition((tuple(Comparison(Given(k), "=", Fixed(v)) for k, v in recorded.items()),))


def _with_effect(fault: Fault, verb: str, rest: str) -> Fault:
    if verb == "times":
        return _timing_out(fault, rest.strip(" ,."))
    words = re.sub(r"^(?::|with\s)", "", rest, flags=re.I).strip()
    is_quoted = unquoted(words) is not None
    # A remark such as "twice" or "when amount > 50" must not be swallowed as part of a message.
    unmarked = verb == "fails" and words == rest and rest not in ("", ".")
    has_a_remark = cut(words, _PROVISO)[1] or _HOW_OFTEN.search(words)
    if not is_quoted and (unmarked or has_a_remark or words.startswith(('"', "“"))):
        raise UnreadableText(
            f'"{excerpt(rest)}" is not understood. Put a message in quotes, and a condition '
            f'after the tool\'s name, as in: {fault.tool} with amount > 50 fails once: "busy".'
        )
    if verb == "fails":
        message = "" if words == "." else words
        return replace(fault, returns=read_fixed_returns(f"error: {message}"))
    if not words:
        raise UnreadableText(f"this does not say what {fault.tool} gives back. Add it, in quotes.")
    if verb == "returns":
        return replace(fault, returns=read_fixed_returns(words))
    return replace(fault, planted=unquoted(words) or words)


def _timing_out(fault: Fault, rest: str) -> Fault:
    through = _WENT_THROUGH.fullmatch(rest)
    if rest and not through:
        raise UnreadableText(
            f'"times out {excerpt(rest)}" is not understood. Write "times out", '
            '"times out once" or "times out but succeeds".'
        )
    return replace(
        fault,
        once=fault.once or bool(through and through[1]),
        returns=Returns(Fixed(TIMED_OUT).get, failed=True),
        goes_through=bool(through),
    )


def with_planted(result: Any, text: str) -> Any:
    """The result with text added. An object stays an object, so that an agent can still read it."""
    if isinstance(result, dict):
        return {**result, "note": with_planted(result["note"], text) if "note" in result else text}
    if isinstance(result, list) and result:
        return [*result[:-1], with_planted(result[-1], text)]
    return f"{as_text(result)}\n{text}"
