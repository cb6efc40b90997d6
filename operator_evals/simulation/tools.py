"""A pretend tool: its rows in the Tools tab, and how one of them answers a call."""

from dataclasses import dataclass

from operator_evals.simulation.arguments import Argument
from operator_evals.simulation.changes import Change
from operator_evals.simulation.conditions import Condition
from operator_evals.simulation.records import CallFailed, NoRecord, Scope
from operator_evals.simulation.returns import Returns


@dataclass(frozen=True, slots=True)
class Rule:
    """One row. Its changes are made first, so what it returns shows them."""

    when: Condition
    changes: tuple[Change, ...]
    returns: Returns


@dataclass(frozen=True, slots=True)
class PretendTool:
    name: str
    description: str
    arguments: tuple[Argument, ...]
    rules: tuple[Rule, ...]

    def rule_for(self, scope: Scope) -> Rule:
        """The first row whose `When` holds.

        Once a row has asked about a record that is not there, only a row that tests for
        something missing can answer. Otherwise an invented order would fall through to "refunded".
        """
        missing: NoRecord | None = None
        for rule in self.rules:
            try:
                if (not missing or rule.when.expects_missing) and rule.when.holds(scope):
                    return rule
            except NoRecord as error:
                missing = missing or error
        raise missing or CallFailed(
            f"{self.name} has no answer for these arguments: none of its rows applies."
        )
