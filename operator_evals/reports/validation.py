"""What `validate` prints."""

from collections import Counter
from typing import Any

from operator_evals.domain.cases import Criterion
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.validation import Validation
from operator_evals.domain.verdicts import By
from operator_evals.reports.terminal import money, say, table

_MOST_ROWS = 40


def show(found: Validation) -> None:
    inactive = f" ({found.inactive:,} more not active)" if found.inactive else ""
    trials = f", {count(found.trials, 'trial')}" if found.trials > len(found.cases) else ""
    say(f"{found.agent}: {count(len(found.cases), 'case')}{inactive}{trials}, in {found.place}")
    uses = Counter((_decider(c), c.text) for case in found.cases for c in case.criteria)
    if uses:
        say()
        rows = [(by, f"{n:,}", excerpt(text, 160)) for (by, text), n in uses.items()]
        table(("Decided by", "Cases", "Criterion"), rows[:_MOST_ROWS])
        if more := len(rows[_MOST_ROWS:]):
            say(f"… and {more:,} more; --json lists them all.")
        say()
    for label, lines in found.coverage.items():
        more_lines = f"; and {len(lines) - _MOST_ROWS:,} more" * (len(lines) > _MOST_ROWS)
        say(f"{label}: {'; '.join(lines[:_MOST_ROWS])}{more_lines}")
    if not any(by is By.JUDGE for by, _ in uses):
        return
    if found.judge_model:
        say(f"Likely cost of judging one run with {found.judge_model}: {money(found.cost_usd)}.")
    else:
        say("There is no ANTHROPIC_API_KEY, so the judge's criteria will wait for a person.")
        say(f"With a key, judging one run would likely cost {money(found.cost_usd)}.")


def as_json(found: Validation) -> dict[str, Any]:
    return {
        "agent": found.agent,
        "trials": found.trials,
        "judge_model": found.judge_model or None,
        "likely_cost_usd": found.cost_usd,
        "coverage": found.coverage,
        "cases": [
            {
                "id": case.id,
                "input": case.input or case.scenario.text,
                "expected": case.expected,
                "severity": case.severity,
                "tags": case.tags,
                "criteria": [
                    {"text": c.text, "by": _decider(c), "required": c.required}
                    for c in case.criteria
                ],
            }
            for case in found.cases
        ],
    }


def _decider(criterion: Criterion) -> By:
    return By.CODE if criterion.check else By.JUDGE
