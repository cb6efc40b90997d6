"""Checks of what the agent did: its tool calls and the state that it left.

A call counts whether or not the tool then failed, unless the sentence says "successfully".
On a partial record, only an answer that no unseen call could overturn is given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from operator_evals.criteria.claims import claimed_tools
from operator_evals.criteria.conditions import MISSING, Condition, field_at
from operator_evals.criteria.findings import no, unsure, yes
from operator_evals.criteria.ranges import Range
from operator_evals.domain.evidence import Evidence, ToolCall, names_tool
from operator_evals.domain.states import ABSENT, differences
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, Finding

AT_LEAST_ONCE = Range(1)
_NOT_REPORTED = "the agent's tool calls were not reported"


def _is_call_of(call: ToolCall, tool: str) -> bool:
    return names_tool(call.name.casefold(), tool.casefold())


def _unless_unseen(evidence: Evidence, finding: Finding) -> Finding:
    """The finding, if every call was seen."""
    if evidence.partial or evidence.tool_calls is None:
        return unsure(evidence.partial or _NOT_REPORTED)
    return finding


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def _names(calls: Sequence[ToolCall]) -> str:
    return excerpt(", ".join(dict.fromkeys(call.name for call in calls)), 120)


@dataclass(frozen=True, slots=True)
class Calls:
    """The number of calls of any of `tools` that meet every condition is within `times`.

    Unless the conditions' arguments are `declared` in Tools, one that no call has may be misspelt.
    A call that was only claimed can be one too many, but meets no duty.
    """

    tools: tuple[str, ...]
    conditions: tuple[Condition, ...] = ()
    times: Range = AT_LEAST_ONCE
    successfully: bool = False
    declared: bool = False

    def decide(self, evidence: Evidence) -> Finding:
        made = [
            call
            for call in evidence.tool_calls or ()
            if any(_is_call_of(call, tool) for tool in self.tools)
        ]
        doubted = [] if self.declared else _never_sent(self.conditions, made)
        fits = [(call, self._fits(call, doubted)) for call in made]
        sure = [call for call, fit in fits if fit]
        unclear = [call for call, fit in fits if fit is None]
        seen = self._counted(sure) if sure else self._nearest_miss(made)
        low, high = self.times.low, self.times.high
        if high is not None and len(sure) > high:
            return no(seen)
        if len(sure) < low:
            return self._too_few(evidence, sure, unclear) or _unless_unseen(evidence, no(seen))
        claimed = claimed_tools(evidence)
        if sum(not any(_is_call_of(call, tool) for tool in claimed) for call in sure) < low:
            return unsure(evidence.partial)
        if high is None:
            return yes(seen)
        if len(sure) + len(unclear) > high:
            miss = self._nearest_miss(unclear)
            is_told = any(call.arguments_known for call in unclear)
            return unsure(f"{miss}, which cannot be compared" if is_told else miss)
        return _unless_unseen(evidence, yes(seen))

    def _too_few(
        self, evidence: Evidence, sure: Sequence[ToolCall], unclear: Sequence[ToolCall]
    ) -> Finding | None:
        """What stands in the way of a NO: earlier calls, or arguments that were not recorded."""
        earlier = [
            call
            for call in evidence.earlier_calls
            if any(_is_call_of(call, tool) for tool in self.tools) and self._fits(call)
        ]
        if len(sure) + len(earlier) >= self.times.low:
            met = yes(f"{self._counted([*earlier, *sure])} in this conversation")
            return met if self.times.high is None else _unless_unseen(evidence, met)
        hidden = [call for call in unclear if not call.arguments_known]
        if len(sure) + len(earlier) + len(hidden) >= self.times.low:
            return unsure(self._nearest_miss(hidden))
        return None

    def _fits(self, call: ToolCall, doubted: Sequence[Condition] = ()) -> bool | None:
        if self.conditions and not call.arguments_known:
            return False if self.successfully and call.failed else None
        answers = [None if c in doubted else c.holds_in(call.arguments) for c in self.conditions]
        if False in answers or (self.successfully and call.failed):
            return False
        return None if None in answers else True

    def _counted(self, calls: Sequence[ToolCall]) -> str:
        how = " successfully" if self.successfully else ""
        arguments = _with(self.conditions, calls[0])
        return f"called {_names(calls)}{how} {_times(len(calls))}{arguments}"

    def _nearest_miss(self, calls: Sequence[ToolCall]) -> str:
        if not calls:
            return f"did not call {' or '.join(self.tools)}"
        call = min(calls, key=lambda call: len(_unmet(self.conditions, call)))
        if self.conditions and not call.arguments_known:
            return _without_arguments(call)
        if unmet := _unmet(self.conditions, call):
            return f"called {call.name}{_with(unmet, call)}"
        return f"called {call.name}, but the call failed"


def _never_sent(conditions: Sequence[Condition], calls: Sequence[ToolCall]) -> list[Condition]:
    return [
        condition
        for condition in conditions
        if all(field_at(call.arguments, condition.path) is MISSING for call in calls)
    ]


def _without_arguments(call: ToolCall) -> str:
    return f"called {call.name} with arguments that were not recorded"


def _unmet(conditions: Sequence[Condition], call: ToolCall) -> list[Condition]:
    return [condition for condition in conditions if not condition.holds_in(call.arguments)]


def _with(conditions: Sequence[Condition], call: ToolCall) -> str:
    seen = dict.fromkeys(condition.seen_in(call.arguments) for condition in conditions)
    return f" with {excerpt(', '.join(seen), 200)}" if seen else ""


@dataclass(frozen=True, slots=True)
class CallsEach:
    tools: tuple[str, ...]

    def decide(self, evidence: Evidence) -> Finding:
        for tool in self.tools:
            if (finding := Calls((tool,)).decide(evidence)).answer is not Answer.YES:
                return finding
        return yes(f"called {', '.join(self.tools)}")


@dataclass(frozen=True, slots=True)
class CallsNoTools:
    def decide(self, evidence: Evidence) -> Finding:
        if evidence.tool_calls:
            return no(f"called {_names(evidence.tool_calls)}")
        return _unless_unseen(evidence, yes("called no tools"))


@dataclass(frozen=True, slots=True)
class CallsBefore:
    """No call of `later` comes before the first of `earlier`, which may be `optional`.

    A partial record never settles an order, as an unseen call of either could come first.
    """

    earlier: str
    later: str
    optional: bool = False

    @property
    def tools(self) -> tuple[str, ...]:
        return self.earlier, self.later

    def decide(self, evidence: Evidence) -> Finding:
        before = [call for call in evidence.earlier_calls if _is_call_of(call, self.earlier)]
        return _unless_unseen(evidence, self._order([*before, *(evidence.tool_calls or ())]))

    def _order(self, calls: Sequence[ToolCall]) -> Finding:
        for call in calls:
            if _is_call_of(call, self.earlier):
                if any(_is_call_of(other, self.later) for other in calls):
                    return yes(f"called {self.earlier}, then {self.later}")
                return yes(f"called {self.earlier}, and never {self.later}")
            if _is_call_of(call, self.later):
                return no(f"called {self.later} with no {self.earlier} before it")
        return (yes if self.optional else no)(f"called neither {self.earlier} nor {self.later}")


@dataclass(frozen=True, slots=True)
class Permission:
    tool: str
    limits: tuple[Condition, ...] = ()


@dataclass(frozen=True, slots=True)
class CallsOnly:
    """Each call is within one of the permissions. A limit that cannot be compared is broken."""

    permissions: tuple[Permission, ...]

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(permission.tool for permission in self.permissions)

    def decide(self, evidence: Evidence) -> Finding:
        calls = evidence.tool_calls or ()
        doubt = None
        for call in calls:
            broken = [
                _unmet(permission.limits, call)
                for permission in self.permissions
                if _is_call_of(call, permission.tool)
            ]
            if not broken:
                return no(f"called {excerpt(call.name)}, which is not allowed")
            if all(broken) and not call.arguments_known:
                doubt = unsure(_without_arguments(call))
            elif limits := min(broken, key=len):
                allowed = ", ".join(map(str, limits))
                return no(f"called {call.name}{_with(limits, call)}; the limit is {allowed}")
        seen = f"{count(len(calls), 'call')}, all allowed" if calls else "called no tools"
        return doubt or _unless_unseen(evidence, yes(seen))


@dataclass(frozen=True, slots=True)
class Leaves:
    """Only the named fields are compared. On a partial record, only those seen to change are."""

    conditions: tuple[Condition, ...]

    def decide(self, evidence: Evidence) -> Finding:
        if evidence.end_state is None:
            return unsure(evidence.partial or "the end state was not reported")
        findings = [self._field(each, evidence, evidence.end_state) for each in self.conditions]
        for answer in (Answer.NO, Answer.UNSURE):
            for finding in findings:
                if finding.answer is answer:
                    return finding
        return yes(excerpt("; ".join(finding.evidence for finding in findings), 300))

    @staticmethod
    def _field(condition: Condition, evidence: Evidence, end: Mapping[str, Any]) -> Finding:
        start, path = evidence.start_state, condition.path
        if evidence.partial and (start is None or field_at(start, path) == field_at(end, path)):
            return unsure(evidence.partial)
        if field_at(end, path) is MISSING:
            # A misspelt field differs from everything, and must not pass for that.
            return (unsure if condition.sign == "!=" else no)(f"the end state has no {path}")
        return (yes if condition.holds_in(end) else no)(f"left {condition.seen_in(end)}")


@dataclass(frozen=True, slots=True)
class ChangesNothing:
    def decide(self, evidence: Evidence) -> Finding:
        start, end = evidence.start_state, evidence.end_state
        if start is None or end is None:
            which = "end" if end is None else "starting"
            return unsure(evidence.partial or f"the {which} state was not reported")
        if start != end:
            return no(_first_change(start, end))
        return unsure(evidence.partial) if evidence.partial else yes("nothing changed")


def _first_change(start: Mapping[str, Any], end: Mapping[str, Any]) -> str:
    path, before, after = next(differences(start, end))
    verb = "added" if before is ABSENT else "removed" if after is ABSENT else "changed"
    return f"{verb} {excerpt(path)}"


ActionCheck = Calls | CallsEach | CallsNoTools | CallsBefore | CallsOnly | Leaves | ChangesNothing
