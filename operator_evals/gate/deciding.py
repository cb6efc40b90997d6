"""Applies a gate's terms to both agents' results and to people's ticks."""

from collections.abc import Sequence
from dataclasses import replace

from operator_evals.criteria.reading import is_about_actions
from operator_evals.domain.cases import Case
from operator_evals.domain.gate import Change, Decision, Pair, Ruling, Terms, Ticks
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, By, Result, Tick
from operator_evals.gate.conditions import Facts
from operator_evals.gate.sentences import read_condition
from operator_evals.scoring import worst

_MOST_NAMED = 20


def terms_for(conditions: Sequence[str], cases: Sequence[Case]) -> Terms:
    actions = {
        case.id: tuple(at for at, each in enumerate(case.criteria) if is_about_actions(each))
        for case in cases
    }
    return Terms(tuple(conditions), {case: at for case, at in actions.items() if at})


def decide(gate: Decision, pairs: Sequence[Pair], ticks: Ticks) -> Decision:
    """The gate with its rulings and result. With no pairs, nothing was evaluated."""
    facts = Facts(pairs, gate.terms.actions, ticks.cases)
    rulings = []
    for at, text in enumerate(gate.terms.conditions):
        if (condition := read_condition(text)) is None:
            rulings.append(_confirmed(text, ticks.conditions.get(at, Tick(text))))
        elif pairs:
            rulings.append(Ruling(text, By.CODE, *condition.decide(facts)))
        else:
            rulings.append(Ruling(text, By.CODE, Result.ERROR, "Not evaluated."))
    return replace(
        gate,
        result=worst(ruling.result for ruling in rulings),
        rulings=rulings,
        pairs=sorted(pairs, key=lambda pair: list(Change).index(pair.change)),
    )


def _confirmed(text: str, tick: Tick) -> Ruling:
    if tick.answer is None:
        return Ruling(text, By.PERSON, Result.REVIEW, "Answer YES or NO in Eval gate.")
    result = Result.PASS if tick.answer is Answer.YES else Result.FAIL
    who = excerpt(tick.reviewer, 60) or "A reviewer"
    return Ruling(text, By.PERSON, result, f"{who} answered {tick.answer}.")


def with_cases(ruling: Ruling) -> str:
    """The reason, and the cases that it is about."""
    return f"{ruling.why} See: {listed(ruling.cases)}" if ruling.cases else ruling.why


def listed(cases: Sequence[str]) -> str:
    names = ", ".join(excerpt(case, 40) for case in cases[:_MOST_NAMED])
    return f"{names} and {more:,} more" if (more := len(cases[_MOST_NAMED:])) else names


def in_a_sentence(gate: Decision) -> str:
    change = f"{gate.candidate} may replace {gate.agent}"
    if gate.trouble:
        return f"The gate cannot tell whether {change}. {gate.trouble}"
    if gate.result is Result.PASS:
        return f"The gate is open: {change}."
    alike = count(sum(ruling.result is gate.result for ruling in gate.rulings), "condition")
    if gate.result is Result.FAIL:
        return f"The gate blocks {gate.candidate} from replacing {gate.agent}, on {alike}."
    if gate.result is Result.ERROR:
        return f"The gate cannot tell whether {change}: {alike} could not be evaluated."
    return (
        f"The gate waits for answers on {alike} before {change}. "
        "Give them in the sheet, then run: operator-evals sync"
    )
