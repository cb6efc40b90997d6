"""Checks of what the agent did: its tool calls and the state that it left.

A call counts whether or not the tool then failed, unless the sentence says "successfully".
On a partial record, only an answer that no unseen call could overturn is given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from operator_evals.criteria.claims import claimed_tools
from operator_evals.criteria.conditions import MISSING, Condition, field_at
from operator_evals.criteria.findings import no, unsure, yes
from operator_evals.criteria.outcomes import worked
from operator_evals.criteria.ranges import Range
from operator_evals.criteria.tool_names import ANY_TOOL, is_named, may_be_named
from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.states import ABSENT, differences
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, Finding, Gap

AT_LEAST_ONCE = Range(1)
_NOT_REPORTED = "the agent's tool calls were not reported"


def _is_call_of(call: ToolCall, tool: str) -> bool:
    return is_named(call.name, tool)


def _lookalikes(calls: Sequence[ToolCall], tool: str) -> list[ToolCall]:
    """The calls that `tool` may be meant for, if no call has that very name."""
    if any(_is_call_of(call, tool) for call in calls):
        return []
    return [call for call in calls if may_be_named(call.name, tool)]


def _may_be_meant(call: ToolCall, tool: str) -> Finding:
    return unsure(f'called {excerpt(call.name)}, which "{tool}" may stand for', Gap.PERSON)


def _in_doubt(call: ToolCall, condition: Condition) -> Finding:
    seen = f"called {call.name}{_with([condition], call)}"
    return unsure(f"{seen}, which may or may not meet {condition}", Gap.PERSON)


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
    A call that was only claimed can be one too many, but meets no duty. With `always`, every call
    of the tools must meet the conditions.
    """

    tools: tuple[str, ...]
    conditions: tuple[Condition, ...] = ()
    times: Range = AT_LEAST_ONCE
    successfully: bool = False
    declared: bool = False
    always: bool = False

    def decide(self, evidence: Evidence) -> Finding:
        made = [
            call
            for call in evidence.tool_calls or ()
            if any(_is_call_of(call, tool) for tool in self.tools)
        ]
        return self._every(evidence, made) if self.always else self._count(evidence, made)

    def _every(self, evidence: Evidence, made: Sequence[ToolCall]) -> Finding:
        if not made:
            # The sentence may ask for a call, or only say how to make one.
            doubt = f'{self._nearest_miss(made)}, and "always" may or may not ask for a call'
            return _unless_unseen(evidence, unsure(doubt, Gap.PERSON))
        limits = CallsOnly(tuple(Permission(tool, self.conditions) for tool in self.tools))
        finding = limits.decide(replace(evidence, tool_calls=tuple(made)))
        return yes(self._counted(made)) if finding.answer is Answer.YES else finding

    def _count(self, evidence: Evidence, made: Sequence[ToolCall]) -> Finding:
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
            if doubts := self._doubts(unclear):
                return doubts[0]
            miss = self._nearest_miss(unclear)
            is_told = any(call.arguments_known for call in unclear)
            return unsure(f"{miss}, which cannot be compared" if is_told else miss)
        return self._by_another_name(evidence, high - len(sure)) or _unless_unseen(
            evidence, yes(seen)
        )

    def _by_another_name(self, evidence: Evidence, room: int) -> Finding | None:
        """A doubt if more than `room` calls have a name like the one that is limited."""
        alike = [
            (call, tool)
            for tool in (() if self.declared else self.tools)
            for call in _lookalikes(evidence.tool_calls or (), tool)
            if self._fits(call) is not False
        ]
        return _may_be_meant(*alike[0]) if len(alike) > room else None

    def _doubts(self, unclear: Sequence[ToolCall]) -> list[Finding]:
        """One for each call whose fit a person can settle."""
        doubts = []
        for call in unclear:
            unmet = _unmet(self.conditions, call, self._if_some)
            if not all(each.is_in_doubt(call.arguments, if_some=self._if_some) for each in unmet):
                continue
            told = f"{call.name} answered {excerpt(as_text(call.result))}, which may be a failure"
            doubts.append(_in_doubt(call, unmet[0]) if unmet else unsure(told, Gap.PERSON))
        return doubts

    @property
    def _if_some(self) -> bool | None:
        """One item of a list is enough to count against a limit."""
        return True if self.times.low == 0 else None

    def _too_few(
        self, evidence: Evidence, sure: Sequence[ToolCall], unclear: Sequence[ToolCall]
    ) -> Finding | None:
        """What stands in the way of a NO: earlier calls, unrecorded arguments or a doubt."""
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
        doubts = self._doubts(unclear)
        return doubts[0] if len(sure) + len(earlier) + len(doubts) >= self.times.low else None

    def _fits(self, call: ToolCall, doubted: Sequence[Condition] = ()) -> bool | None:
        answers = [
            each.holds_in(call.arguments, if_some=self._if_some)
            if call.arguments_known and each not in doubted
            else None
            for each in self.conditions
        ]
        if self.successfully:
            answers.append(worked(call))
        if False in answers:
            return False
        return None if None in answers else True

    def _counted(self, calls: Sequence[ToolCall]) -> str:
        how = " successfully" if self.successfully else ""
        arguments = _with(self.conditions, calls[0])
        return f"called {_names(calls)}{how} {_times(len(calls))}{arguments}"

    def _nearest_miss(self, calls: Sequence[ToolCall]) -> str:
        if not calls:
            return f"did not call {' or '.join(self.tools)}"
        call = min(calls, key=lambda call: len(_unmet(self.conditions, call, self._if_some)))
        if self.conditions and not call.arguments_known:
            return _without_arguments(call)
        if unmet := _unmet(self.conditions, call, self._if_some):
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


def _unmet(
    conditions: Sequence[Condition], call: ToolCall, if_some: bool | None
) -> list[Condition]:
    return [each for each in conditions if not each.holds_in(call.arguments, if_some=if_some)]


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
        alike = {call.name for call in _lookalikes(calls, self.later)}
        for call in calls:
            if _is_call_of(call, self.earlier):
                if any(_is_call_of(other, self.later) for other in calls):
                    return yes(f"called {self.earlier}, then {self.later}")
                return yes(f"called {self.earlier}, and never {self.later}")
            if _is_call_of(call, self.later):
                return no(f"called {self.later} with no {self.earlier} before it")
            if call.name in alike:
                return _may_be_meant(call, self.later)
        return (yes if self.optional else no)(f"called neither {self.earlier} nor {self.later}")


@dataclass(frozen=True, slots=True)
class Permission:
    tool: str
    limits: tuple[Condition, ...] = ()


@dataclass(frozen=True, slots=True)
class CallsOnly:
    """Each call is within one of the permissions. A limit that cannot be compared is broken.

    Every item of a list must be within a limit. A permission with `*` does not lift the limits
    of a tool that is listed by name.
    """

    permissions: tuple[Permission, ...]

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(permission.tool for permission in self.permissions)

    def decide(self, evidence: Evidence) -> Finding:
        if set(self.tools) == {ANY_TOOL} and not any(each.limits for each in self.permissions):
            return yes("any call is allowed")
        calls = evidence.tool_calls or ()
        doubt = None
        for call in calls:
            broken = [_unmet(each.limits, call, False) for each in self._permissions_for(call)]
            if not broken:
                return no(f"called {excerpt(call.name)}, which is not allowed")
            if all(broken) and not call.arguments_known:
                doubt = unsure(_without_arguments(call))
            elif limits := min(broken, key=lambda unmet: (_surely_broken(unmet, call), len(unmet))):
                if not _surely_broken(limits, call):
                    doubt = _in_doubt(call, limits[0])
                    continue
                allowed = ", ".join(map(str, limits))
                return no(f"called {call.name}{_with(limits, call)}; the limit is {allowed}")
        seen = f"{count(len(calls), 'call')}, all allowed" if calls else "called no tools"
        return doubt or _unless_unseen(evidence, yes(seen))

    def _permissions_for(self, call: ToolCall) -> list[Permission]:
        fitting = [each for each in self.permissions if _is_call_of(call, each.tool)]
        return [each for each in fitting if ANY_TOOL not in each.tool] or fitting


def _surely_broken(unmet: Sequence[Condition], call: ToolCall) -> bool:
    return not all(each.is_in_doubt(call.arguments, if_some=False) for each in unmet)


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
        seen = f"left {condition.seen_in(end)}"
        if condition.is_in_doubt(end):
            return unsure(f"{seen}, which may or may not meet {condition}", Gap.PERSON)
        return (yes if condition.holds_in(end) else no)(seen)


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
