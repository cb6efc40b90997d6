"""The pretend world of a workbook, and the fresh copy of it that each trial gets."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from operator_evals.domain.agent import Tool
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem, UnreadableText, suggestion
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.placeholders import fill_leniently
from operator_evals.domain.text import excerpt
from operator_evals.simulation.arguments import check_arguments, schema_of
from operator_evals.simulation.case_setup import Fault, Setup, read_setup, with_planted
from operator_evals.simulation.changes import with_blanks_as_false
from operator_evals.simulation.records import CallFailed, Names, NoRecord, Scope, State
from operator_evals.simulation.tools import PretendTool


class World:
    """The Tools and Records tabs, once read."""

    def __init__(self, tools: Sequence[PretendTool], names: Names) -> None:
        self.pretend_tools = {tool.name: tool for tool in tools}
        self.tools = tuple(Tool(t.name, t.description, schema_of(t.arguments)) for t in tools)
        changes = [change for tool in tools for rule in tool.rules for change in rule.changes]
        self._names = with_blanks_as_false(changes, names)

    @property
    def fields(self) -> Mapping[str, Sequence[str]]:
        """By table."""
        return self._names.fields

    def problems_of(self, case: Case) -> list[Problem]:
        return [Problem(case.setup.place, error) for error in self._setup(case).errors]

    def open(self, case: Case) -> Sandbox:
        """Raises `UnreadableText` if the case's Setup has a problem."""
        setup = self._setup(case)
        if setup.errors:
            raise UnreadableText(str(Problem(case.setup.place, setup.errors[0])))
        return Sandbox(self, setup)

    def _setup(self, case: Case) -> Setup:
        # Braces that name no column are left alone: they may be part of a recorded result.
        text = fill_leniently(case.setup.text, case.variables)
        return read_setup(text, self.pretend_tools, self._names)


class Sandbox:
    """One trial's `Toolbox`. Its states share what has not changed, so treat them as read-only."""

    def __init__(self, world: World, setup: Setup) -> None:
        self.start_state: State = setup.state
        self.state: State = setup.state
        self.calls: list[ToolCall] = []
        self.turn = 0
        self._world = world
        self._faults = setup.faults

    @property
    def tools(self) -> Sequence[Tool]:
        return self._world.tools

    def call(self, name: str, arguments: Mapping[str, Any]) -> ToolCall:
        """Carry out and record a call. One that cannot be completed fails, and changes nothing."""
        sent = _copy(dict(arguments))
        try:
            result, failed = self._answer(name, sent)
        except CallFailed as error:
            result, failed = str(error), True
        self.calls.append(ToolCall(name, sent, result, failed, self.turn))
        # The caller gets copies: it must not be able to alter the log, or records that are shared.
        return ToolCall(name, _copy(sent), _copy(result), failed, self.turn)

    def _answer(self, name: str, sent: dict[str, Any]) -> tuple[Any, bool]:
        tools = self._world.pretend_tools
        if name not in tools:
            fix = suggestion(excerpt(name), tools) or f" The tools are {', '.join(tools)}."
            raise CallFailed(f'There is no tool "{excerpt(name)}".{fix}')
        check_arguments(tools[name].arguments, sent)
        scope = Scope(dict(sent), self.state)
        faults = [fault for fault in self._faults if fault.tool == name and _meets(fault, scope)]
        stand_in = next((fault for fault in faults if fault.returns), None)
        if stand_in and stand_in.returns:
            if stand_in.goes_through:
                with suppress(CallFailed):
                    self._carry_out(tools[name], scope)
            result, failed = stand_in.returns.result(scope), stand_in.returns.failed
        else:
            result, failed = self._carry_out(tools[name], scope)
        for fault in faults:
            if fault.planted:
                result = with_planted(result, fault.planted)
            if fault.once and (fault.planted or fault is stand_in):
                self._faults.remove(fault)
        return result, failed

    def _carry_out(self, tool: PretendTool, scope: Scope) -> tuple[Any, bool]:
        rule = tool.rule_for(scope)
        for change in rule.changes:
            change.apply(scope)
        result = rule.returns.result(scope)
        self.state = scope.state
        return result, rule.returns.failed


def _meets(fault: Fault, scope: Scope) -> bool:
    try:
        return fault.when.holds(scope)
    except NoRecord:
        return False


def _copy(value: Any) -> Any:
    return msgspec.to_builtins(value, enc_hook=str)
