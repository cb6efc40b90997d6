"""An import and a promotion, for a person at a terminal and as JSON."""

from collections import Counter
from dataclasses import replace

from operator_evals.domain.outcome import Outcome
from operator_evals.domain.production import Imported, Promotion, in_totals, rates
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Result
from operator_evals.reports import terminal
from operator_evals.reports.as_json import Json, runs
from operator_evals.reports.terminal import money, say, table
from operator_evals.scoring import concern

_MOST_ROWS = 20
_MOST_GAPS = 5


def import_as_json(outcome: Outcome, imported: Imported) -> Json:
    """A run's JSON in which a case is a trace, and the streak is production's own."""
    document = runs([outcome])
    totals = Counter(imported.categories.values())
    pass_rate, coverage = rates(totals)
    for run in document["runs"]:
        for case in run["cases"]:
            case["counted_as"] = imported.categories.get(case["id"])
        run |= {
            "covers": "production",
            "streak": imported.streak,
            "pass_rate": pass_rate,
            "coverage": coverage,
            "totals": {str(category): traces for category, traces in totals.items()},
            "gaps": list(imported.gaps),
            "drift": imported.drift,
        }
    return document


def show_import(outcome: Outcome, imported: Imported) -> None:
    for run in outcome.runs:
        counted = (case for case in run.cases if case.id in imported.categories)
        cases = sorted(counted, key=lambda case: concern(case.result))
        if cases:
            rows = [(case.result, case.id, case.why) for case in cases[:_MOST_ROWS]]
            table(("Result", "Trace", "Why"), rows)
        if more := len(cases[_MOST_ROWS:]):
            say(f"… and {count(more, 'more trace')}. To see them all, add --json.")
        totals = in_totals(Counter(imported.categories.values()))
        say(f"\n{outcome.agent}: {totals} The judge cost {money(run.event.cost_usd)}.")
        for gap, traces in imported.gaps.most_common(_MOST_GAPS):
            say(f"{count(traces, 'trace')}: {gap}", colour="cyan")
        for flag in imported.drift:
            say(f"Drift: {flag.sentence}", colour="yellow")
        if run.event.result is Result.FAIL:
            say(f"To make a failure a test case: operator-evals promote {outcome.agent} TRACE")
        if not (outcome.waiting or outcome.errors):
            say(f"Results: {outcome.location}")
    show_the_rest(outcome)


def show_promotion(outcome: Outcome, promotion: Promotion | None) -> None:
    for run in outcome.runs:
        table(("Result", "Case", "Why"), [(case.result, case.id, case.why) for case in run.cases])
    if promotion:
        say(promotion.sentence, colour="green" if promotion.is_active else "yellow")
    show_the_rest(outcome)


def show_the_rest(outcome: Outcome) -> None:
    """The notes and troubles, and the agent's state only if it is paused."""
    terminal.show(replace(outcome, runs=[], state=outcome.state if outcome.paused else ""))
