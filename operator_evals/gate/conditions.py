"""The conditions that code decides. None is settled while an unsettled case could alter it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from operator_evals.domain.cases import Case, Severity
from operator_evals.domain.gate import Change, Pair
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Answer, Result, Tick
from operator_evals.scoring import add_up, worst

_HOW_TO_ACCEPT = " To accept one, go to its row in Eval gate: answer YES and write why in Note."

Found = tuple[Result, str, tuple[str, ...]]
"""A result, the reason, and the cases that are in the way."""


@dataclass(frozen=True, slots=True)
class Facts:
    pairs: Sequence[Pair]
    actions: Mapping[str, tuple[int, ...]]
    explanations: Mapping[str, Tick]


def tag_key(tag: str) -> str:
    """`Hand-off` and `handoff` are one tag."""
    return name_of(tag).replace("_", "") or tag


@dataclass(frozen=True, slots=True)
class Group:
    """The cases of any of these severities that have any of these tags. Empty means all."""

    severities: frozenset[Severity] = frozenset()
    tags: tuple[str, ...] = ()
    may_be_empty: bool = False

    def has(self, case: Case | CaseResult) -> bool:
        tagged = set(map(tag_key, self.tags)).intersection(map(tag_key, case.tags))
        return case.severity in (self.severities or set(Severity)) and bool(tagged or not self.tags)


@dataclass(frozen=True, slots=True)
class PassRate:
    """At least `percent` of the group's cases pass or, with `of_trials`, of their trials."""

    group: Group
    percent: Decimal = Decimal(100)
    of_trials: bool = False

    def decide(self, facts: Facts) -> Found:
        cases = [pair.candidate for pair in facts.pairs if self.group.has(pair.candidate)]
        if not cases:
            return Result.PASS, "There is no such case.", ()
        results = [(case.id, result) for case in cases for result in self._results(case)]
        passed = sum(result is Result.PASS for _, result in results)
        failed = [case for case, result in results if result is Result.FAIL]
        needed = self.percent * len(results) / 100
        # Rounded down, so that a rate just under the floor is never shown as the floor itself.
        rate = f" ({passed * 1000 // len(results) / 10:g}%)" if self.percent < 100 else ""
        total = count(len(results), "trial" if self.of_trials else "case")
        why = f"{passed:,} of {total} passed{rate}."
        if passed >= needed:
            return Result.PASS, why, ()
        if len(results) - len(failed) < needed:
            return Result.FAIL, why, tuple(dict.fromkeys(failed))
        return _held_back([each for each in results if each[1] is not Result.FAIL], why)

    def _results(self, case: CaseResult) -> list[Result]:
        return [trial.result for trial in case.trials] if self.of_trials else [case.result]


@dataclass(frozen=True, slots=True)
class NoActionFails:
    """In any trial, even one that a case's `2 of 3` forgives."""

    def decide(self, facts: Facts) -> Found:
        results = [
            (pair.id, _of_actions(trial, facts.actions[pair.id]))
            for pair in facts.pairs
            if pair.id in facts.actions
            for trial in pair.candidate.trials
        ]
        if failed := [case for case, result in results if result is Result.FAIL]:
            why = f"A check of actions failed in {count(len(failed), 'trial')}."
            return Result.FAIL, why, tuple(dict.fromkeys(failed))
        return _held_back(results, "None failed." if results else "No case checks actions.")


def _of_actions(trial: Trial, positions: Sequence[int]) -> Result:
    if trial.failure or trial.error:
        # A trial that was cut short keeps only the checks of actions that it had already failed.
        if any(verdict.answer is Answer.NO for verdict in trial.verdicts):
            return Result.FAIL
        return Result.ERROR if trial.error else Result.PASS
    checks = [verdict for at, verdict in enumerate(trial.verdicts) if at in positions]
    applies = any(verdict.answer is not Answer.NOT_APPLICABLE for verdict in checks)
    return add_up(checks, 0) if applies else Result.PASS


@dataclass(frozen=True, slots=True)
class NoNewFailure:
    """Where the current agent's result is unknown, a failure may be new, so it holds the gate."""

    unless_explained: bool = False

    def decide(self, facts: Facts) -> Found:
        explained = set(self._explained(facts))
        pairs = [pair for pair in facts.pairs if pair.id not in explained]
        if broke := tuple(pair.id for pair in pairs if pair.change is Change.BROKE):
            how = _HOW_TO_ACCEPT * self.unless_explained
            return Result.FAIL, f"{count(len(broke), 'case')} broke.{how}", broke
        unknown = [
            (pair.id, case.result)
            for pair in pairs
            if pair.change is Change.UNKNOWN and pair.current.result is not Result.FAIL
            for case in (pair.current, pair.candidate)
            if case.result is not Result.FAIL
        ]
        why = f"{count(len(explained), 'failure')} explained." if explained else "None was seen."
        return _held_back(unknown, why)

    def _explained(self, facts: Facts) -> Iterator[str]:
        for pair in facts.pairs if self.unless_explained else ():
            tick = facts.explanations.get(pair.id)
            is_new = pair.candidate.result is Result.FAIL and pair.current.result is not Result.FAIL
            if is_new and tick and tick.note and tick.answer is Answer.YES:
                yield pair.id


def _held_back(results: Sequence[tuple[str, Result]], why: str) -> Found:
    """PASS unless some of these, of which none failed, are not settled."""
    unsettled = [(case, result) for case, result in results if result is not Result.PASS]
    if not unsettled:
        return Result.PASS, why, ()
    cases = tuple(dict.fromkeys(case for case, _ in unsettled))
    result = worst(result for _, result in unsettled)
    cause = {
        Result.ERROR: "could not be evaluated",
        Result.INCOMPLETE: "had too little evidence",
        Result.REVIEW: "must be answered in Eval review",
    }
    return result, f"{why} {count(len(cases), 'case')} {cause[result]}.", cases


Condition = PassRate | NoActionFails | NoNewFailure
