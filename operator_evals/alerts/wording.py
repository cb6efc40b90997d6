"""What each alert says."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from operator_evals.alerts.topics import Topic, sequel
from operator_evals.domain.events import Event, Trigger, wall_clock
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Result
from operator_evals.pause import tally

# Five lines of this length leave a message within Discord's 2,000 characters.
_MOST_CASES = 5
_LINE = 200
_TITLES = {
    Topic.FAILURE: "failed",
    Topic.PAUSE: "is paused",
    Topic.RESUME: "is resumed",
    Topic.DRIFT: "is drifting",
    Topic.UNEVALUATED: "could not be evaluated, twice in a row",
}


@dataclass(frozen=True, slots=True)
class Grounds:
    """The run that an alert rests on, with its results and what drifted in it."""

    run: Event
    cases: Sequence[CaseResult]
    drift: Sequence[str]


def title(topic: Topic, agent: str) -> str:
    return f"{agent} {_TITLES[topic]}"


def body(
    topic: Topic,
    event: Event,
    grounds: Grounds | None,
    events: Sequence[Event],
    zone: tzinfo | None,
) -> str:
    """It gives the time, since an alert that had to be tried again arrives late."""
    lines = [excerpt(event.note, 3 * _LINE)]
    if grounds and grounds.run.cases:
        wanted = Result.ERROR if topic is Topic.UNEVALUATED else Result.FAIL
        lines += [f"{tally(grounds.run)}.", *_cases(grounds.cases, wanted), *grounds.drift]
    if topic is Topic.FAILURE:
        lines.append(_second_run(event, sequel(event, events)))
    if topic is Topic.PAUSE:
        name = f'"{event.agent}"' if " " in event.agent else event.agent
        lines.append(f"When it is mended, run: operator-evals resume {name}")
    lines.append(f"Time: {wall_clock(event.id, zone):%Y-%m-%d %H:%M}")
    return "\n".join(filter(None, lines))


def _cases(cases: Sequence[CaseResult], wanted: Result) -> list[str]:
    found = [case for case in cases if case.result is wanted]
    lines = [f"• {excerpt(c.id, 40)}: {excerpt(c.why, _LINE)}" for c in found[:_MOST_CASES]]
    more = len(found[_MOST_CASES:])
    return [*lines, f"… and {count(more, 'more case')}." if more else ""]


def _second_run(run: Event, later: Event | None) -> str:
    if run.trigger is Trigger.CONFIRMATION:
        return "This run confirmed a failure just before it."
    if not later or later.trigger is not Trigger.CONFIRMATION:
        return ""
    if later.result is Result.PASS:
        return "A second run soon after passed, so the fault comes and goes."
    return "A second run soon after could not confirm it."
