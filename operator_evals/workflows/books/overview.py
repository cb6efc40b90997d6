"""How each agent of a workbook is doing. Nothing here depends on the time of asking."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import chain

from operator_evals.domain.drift import Drift
from operator_evals.domain.events import Event, Kind, Scope, wall_clock
from operator_evals.domain.overview import COST_DAYS, CaseGrid, Concern, Line, Overview, RunColumn
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Result
from operator_evals.pause import has_moved, in_a_sentence, standing, tally
from operator_evals.reports.terminal import money
from operator_evals.scoring import concern, worst
from operator_evals.store.journal import Journal
from operator_evals.store.measures import current_results, outcomes_of
from operator_evals.tabs.summary import RECENT_RUNS
from operator_evals.workflows.monitoring import due
from operator_evals.workflows.monitoring.drift import drift_of
from operator_evals.workflows.production.findings import drift_flags, findings
from operator_evals.workflows.project import Book

_MOST_CASES = 200
_MOST_NAMED = 5
_UNSETTLED = {
    Result.FAIL: ("Failing", Concern.FAILING),
    Result.ERROR: ("Not evaluated", Concern.NOT_EVALUATED),
    Result.INCOMPLETE: ("Lacking evidence", Concern.WAITING),
}

Current = Sequence[tuple[str, str, Result]]


def summaries(book: Book) -> list[Overview]:
    """Of the agents that have been run or paused, but not a gate's candidate or a former name."""
    events = {journal: journal.events() for journal in book.journals()}
    return [
        overview_of(book, journal)
        for journal, own in events.items()
        if any(event.scope is not Scope.GATE for event in own)
        and (
            journal.name in book.project.settings.agents
            or not has_moved(own, chain(*events.values()))
        )
    ]


def overview_of(book: Book, journal: Journal) -> Overview:
    events, zone = journal.events(), book.zone(journal.name)
    now = standing(events)
    sentence = in_a_sentence(journal.name, now, zone)
    settings = book.project.settings.agents.get(journal.name)
    next_run = due.next_run(settings, events) if settings else None
    production = [
        Line(label, text, Concern.DRIFTING if label.endswith("drift") else None)
        for label, text in findings(book, journal.name)
    ]
    live_drift = drift_flags(book, journal.name)
    if not (last := now.last_run):
        return Overview(
            journal.name, sentence, now.paused, zone=zone, lines=production, live_drift=live_drift
        )
    runs = [event for event in events if event.kind is Kind.RUN and event.scope is not Scope.GATE]
    everything = sorted(current_results(journal), key=lambda row: concern(row[2]))
    # An old output stays in a log for good, and does not keep its agent failing.
    is_log = any(run.scope is Scope.LOG for run in runs) and not last.agent_version
    current = [row for row in everything if row[1] == last.id or not is_log]
    result = worst([last.result or Result.ERROR, *(result for _, _, result in current)])
    if not now.paused and result is not last.result:
        sentence += _left_from_before(current, result)
    drift, to_review = drift_of(journal), sum(journal.open_refs().values())
    paid = _paid_for(events, last)
    lines = [
        *_unsettled(current, last),
        *_drift(drift),
        *_to_review(to_review, result),
        *production,
        _last_run(last, zone, with_tally=now.paused),
        *_next_run(next_run, zone),
        _cost(paid, last),
    ]
    return Overview(
        agent=journal.name,
        sentence=sentence,
        paused=now.paused,
        streak=now.streak,
        result=result,
        last_run=last,
        next_run=next_run,
        zone=zone,
        drift=drift,
        live_drift=live_drift,
        to_review=to_review,
        cost_usd=_total(paid),
        failing=[(case, run) for case, run, its in current if its in (Result.FAIL, Result.ERROR)],
        lines=lines,
        grid=_grid(journal, runs, everything, zone),
    )


def named(cases: Sequence[str]) -> str:
    """`2 cases: a, b.`, with the first few of a long list."""
    shown = cases[: _MOST_NAMED - 1] if cases[_MOST_NAMED:] else cases
    names = ", ".join(excerpt(case, 40) for case in shown)
    more = f" and {len(cases) - len(shown):,} more" if cases[_MOST_NAMED:] else ""
    return f"{count(len(cases), 'case')}: {names}{more}."


def short_time(run: Event, zone: tzinfo | None) -> str:
    when = wall_clock(run.id, zone)
    return f"{when.day} {when:%b %H:%M}"


def _left_from_before(current: Current, result: Result) -> str:
    """Why the state is worse than the last run was."""
    cases = sum(its is result for _, _, its in current)
    others = count(cases, "other case is", "other cases are")
    return f" From earlier runs, {others} still {result}." if cases else ""


def _unsettled(current: Current, last: Event) -> Iterator[Line]:
    for result, (label, why) in _UNSETTLED.items():
        if result is Result.INCOMPLETE and last.awaited:
            label = "Waiting for the judge"
        if cases := [case for case, _, its in current if its is result]:
            yield Line(label, named(cases), why)
        elif last.result is result:
            yield Line(label, last.note or "Eval history no longer says which cases.", why)


def _drift(drift: Drift) -> Iterator[Line]:
    if not drift.flags:
        yield Line("Drift", drift.note or "None. The last run was in line with earlier ones.")
        return
    moves = (flag.sentence.removesuffix(flag.cause).strip() for flag in drift.flags)
    causes = dict.fromkeys(flag.cause for flag in drift.flags)
    yield Line("Drifting", " ".join([*moves, *causes]), Concern.DRIFTING)


def _to_review(rows: int, result: Result) -> Iterator[Line]:
    if rows or result is Result.REVIEW:
        text = f"Results hang on {count(rows, 'answer') if rows else 'answers'} from a person."
        fix = "Give YES or NO in the rows marked OPEN in Eval review."
        yield Line("Waiting for review", f"{text} {fix}", Concern.WAITING)


def _last_run(run: Event, zone: tzinfo | None, *, with_tally: bool) -> Line:
    """An active agent's sentence has the tally already."""
    when = f"{wall_clock(run.id, zone):%A %Y-%m-%d %H:%M}"
    if run.scope is Scope.NONE:
        return Line("Last run", f"{when}. It could not begin.")
    kind = ", a regrade" if run.scope is Scope.REGRADE else ""
    outcome = f": {tally(run)}" if with_tally else ""
    return Line("Last run", f"{when}{kind}{outcome}. {run.note}".strip())


def _next_run(when: datetime | None, zone: tzinfo | None) -> Iterator[Line]:
    if when:
        yield Line("Next run", f"{when.astimezone(zone):%A %Y-%m-%d %H:%M}.")


def _paid_for(events: Sequence[Event], last: Event) -> list[Event]:
    since = f"{last.at - timedelta(days=COST_DAYS):%Y%m%d-%H%M%S}"
    return [event for event in events if event.kind is Kind.RUN and since < event.id <= last.id]


def _total(runs: Sequence[Event]) -> float | None:
    # Rounded as the sheet shows them, so that every machine comes to the same sum.
    costs = [round(run.cost_usd, 4) for run in runs if run.cost_usd is not None]
    return round(sum(costs), 4) if len(costs) == len(runs) else None


def _cost(paid: Sequence[Event], last: Event) -> Line:
    if _total(paid) == 0:
        return Line("Cost of evaluating", f"Nothing in the {COST_DAYS} days up to the last run.")
    text = f"{money(_total([last])).capitalize()} for the last run"
    if len(paid) > 1:
        text += f", and {money(_total(paid))} for {len(paid):,} runs in {COST_DAYS} days"
    return Line("Cost of evaluating", f"{text}.")


def _grid(journal: Journal, runs: Sequence[Event], rows: Current, zone: tzinfo | None) -> CaseGrid:
    recent = list(enumerate(runs, 1))[-RECENT_RUNS:]
    cases = [case for case, run, _ in rows if run >= recent[0][1].id]
    shown = cases[:_MOST_CASES]
    columns = [
        RunColumn(
            f"{'Regrade' if run.scope is Scope.REGRADE else 'Run'} {number}",
            short_time(run, zone),
            run,
            outcomes_of(journal, run.id, shown),
        )
        for number, run in recent
    ]
    return CaseGrid(shown, columns, len(cases) - len(shown))
