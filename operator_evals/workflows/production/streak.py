"""Production's own streak, which alerts once, and pauses only if the settings ask."""

import time
from collections.abc import Iterable, Sequence
from itertools import takewhile

from operator_evals.domain.events import Kind
from operator_evals.domain.production import Category, Step
from operator_evals.store.traces import Traces
from operator_evals.workflows.project import Target

LONGEST = 2000
"""How many of the latest traces are looked at."""

_JUDGES_GRACE_SECONDS = 60
_NEWS_SECONDS = 3600


def stretches(steps: Iterable[Step]) -> list[list[Step]]:
    """The failures in a row. The last stretch is the current one, and may be empty.

    A trace that passes every exact check but is not judged is no pass. It still ends a row of
    failed exact checks: they are seen in all traffic, and would otherwise pile up between samples.
    """
    found: list[list[Step]] = [[]]
    for step in steps:
        if step.category in (Category.FAILED, Category.FAILED_UNJUDGED):
            found[-1].append(step)
        elif step.category is Category.PASSED and found[-1]:
            found.append([])
        elif step.category is Category.UNJUDGED and any(each.by_code for each in found[-1]):
            found.append([each for each in found[-1] if not each.by_code])
    return found


def steps_that_count(target: Target, traces: Traces) -> list[Step]:
    """Those since the last resume, up to the first whose verdict is about to come."""
    resumes = (event.at for event in target.journal.events() if event.kind is Kind.RESUME)
    since = max((at.timestamp() for at in resumes), default=0)
    lately = time.time() - _JUDGES_GRACE_SECONDS
    steps = (step for step in traces.steps(LONGEST) if step.arrived > since)

    def is_settled(step: Step) -> bool:
        is_open = step.awaits_judge and step.category is Category.UNJUDGED
        return not is_open or step.arrived < lately

    return list(takewhile(is_settled, steps))


def reaching(steps: Sequence[Step], length: int) -> list[list[Step]]:
    """The stretches of that length or more that matter now: the current, and live ones just past.

    An imported file is a backlog, so only the failures at its very end count.
    """
    *past, current = stretches(steps)
    lately = time.time() - _NEWS_SECONDS
    recent = [each for each in past if each[-1].is_live and each[-1].arrived > lately]
    return [each for each in (*recent, current) if 0 < length <= len(each)]
