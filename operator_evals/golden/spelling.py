"""Holds the names in a criterion against Tools and Records, since a misspelt ban bans nothing."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from operator_evals.criteria.action_checks import Calls, CallsOnly, Leaves
from operator_evals.criteria.conditions import MISSING, Condition, field_at
from operator_evals.criteria.reading import is_about_actions, tools_named
from operator_evals.domain.cases import Criterion
from operator_evals.domain.errors import UnreadableText, misspelt, suggestion
from operator_evals.domain.evidence import AFTER_A_SERVER
from operator_evals.domain.text import excerpt
from operator_evals.domain.workbook import Snapshot
from operator_evals.golden.sandbox_tabs import read_stage
from operator_evals.simulation.records import ID
from operator_evals.simulation.world import World


class Spelling:
    """With `own_state`, the state is read from elsewhere, and Records says nothing of it."""

    def __init__(self, snapshot: Snapshot, *, own_state: bool) -> None:
        self._snapshot = snapshot
        self._own_state = own_state

    @cached_property
    def _world(self) -> World | None:
        """None too while the tabs have errors, which leave names out of them."""
        stage = read_stage(self._snapshot)
        return None if any(problem.is_error for problem in stage.problems) else stage.world

    def checked(self, criterion: Criterion) -> Criterion:
        """The criterion, knowing whether its arguments are declared. Raises `UnreadableText`."""
        if not is_about_actions(criterion) or not (world := self._world):
            return criterion
        for tool in sorted(tools_named(criterion)):
            _check_tool(tool, world.pretend_tools)
        match check := criterion.check:
            case Calls(tools, conditions) if _are_declared(conditions, tools, world):
                return replace(criterion, check=replace(check, declared=True))
            case CallsOnly(permissions):
                for permission in permissions:
                    _are_declared(permission.limits, [permission.tool], world)
            case Leaves(conditions) if not self._own_state:
                for condition in conditions:
                    _check_field(condition, world.fields)
        return criterion


def _check_tool(name: str, tools: Collection[str]) -> None:
    """A name that is like none of them may be one of the agent's other tools."""
    if _is_among(name, tools):
        return
    words = _words(name)
    alike = (tool for tool in tools if words and words <= _words(tool))
    without_server = re.split("|".join(map(re.escape, AFTER_A_SERVER)), name)[-1]
    if near := misspelt(without_server, tools) or next(alike, None):
        raise UnreadableText(
            f'there is no tool "{excerpt(name)}". Did you mean "{near}"? '
            "If it is another tool, give it a row in Tools."
        )


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))


def _are_declared(conditions: Sequence[Condition], tools: Sequence[str], world: World) -> bool:
    """Whether Tools lists the tools and any arguments compared. Raises for one that it lacks."""
    known = {name.casefold(): tool.arguments for name, tool in world.pretend_tools.items()}
    if not conditions:
        return all(tool.casefold() in known for tool in tools)
    if not all(known.get(tool.casefold()) for tool in tools):
        return False
    arguments = [argument for tool in tools for argument in known[tool.casefold()]]
    names = [argument.name for argument in arguments]
    numbers = [each.name for each in arguments if each.kind in ("number", "integer")]
    fields = [*names, *(name for table in world.fields.values() for name in table)]
    for condition in conditions:
        if not _is_among(name := condition.path.partition(".")[0], names):
            fix = suggestion(name, names) or f" Tools lists {', '.join(names)}."
            raise UnreadableText(f'{" or ".join(tools)} has no argument "{excerpt(name)}".{fix}')
        if _is_among(condition.path, numbers) and condition.may_name_one_of(fields):
            raise UnreadableText(
                f"{condition.path} is compared with a value, not with another field such as "
                f"{excerpt(condition.value)}. Write the number, or a {{{{column}}}} that holds it."
            )
    return True


def _check_field(condition: Condition, fields: Mapping[str, Sequence[str]]) -> None:
    """An ID may hold dots and a field may be nested, so any part after the ID may be the field."""
    table, *parts = condition.path.split(".")
    if (names := field_at(fields, table)) is MISSING:
        fix = suggestion(table, fields) or " Add it to the Records tab."
        raise UnreadableText(f'there is no table "{excerpt(table)}".{fix}')
    if isinstance(condition.value, Mapping) or not parts[1:]:
        return
    if not any(_is_among(part, (ID, *names)) for part in parts[1:]):
        fix = suggestion(parts[-1], names) or " Give it a column in the Records tab."
        raise UnreadableText(f'{table} has no field "{excerpt(parts[-1])}".{fix}')


def _is_among(name: str, names: Collection[str]) -> bool:
    return field_at(dict.fromkeys(names), name) is not MISSING
