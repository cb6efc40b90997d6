"""What the summary and the report say of production. With no traces it opens nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date

from operator_evals.domain.drift import Flag, Measure
from operator_evals.domain.production import Category, in_totals
from operator_evals.domain.text import count
from operator_evals.store.traces import Traces, TraceStore
from operator_evals.workflows.project import Book

_MEASURES = (Measure.ERRORS, Measure.LATENCY, Measure.TOKENS, Measure.LENGTH)
_DAYS_OF_DRIFT = 56
_SAMPLE_A_DAY = 100
_TRACES_FOR_GAPS = 100
_MOST_GAPS = 3


@contextmanager
def traces_of(book: Book, agent: str) -> Iterator[Traces | None]:
    """None where the agent has had no production traffic on this machine."""
    if not TraceStore.exists(folder := book.project.store.folder):
        yield None
        return
    with TraceStore(folder) as store:
        yield store.of(agent) if store.of(agent).days(1) else None


def findings(book: Book, agent: str) -> list[tuple[str, str]]:
    """Labels with their sentences. They name their days, so they change only with the traffic."""
    with traces_of(book, agent) as traces:
        if not traces:
            return []
        drifts = (("Production drift", flag.sentence) for flag in drift_in(traces))
        return [("Production", week_of(traces)), *drifts]


def drift_flags(book: Book, agent: str) -> list[Flag]:
    with traces_of(book, agent) as traces:
        return drift_in(traces) if traces else []


def week_of(traces: Traces) -> str:
    days = traces.days(7)
    latest = next(iter(days))
    week = (totals for day, totals in days.items() if _days_between(day, latest) < 7)
    return f"In the 7 days to {latest}: {in_totals(sum(week, Counter[Category]()))}"


def day_of_traffic(traces: Traces) -> str:
    [(day, totals)] = traces.days(1).items()
    return f"On {day}: {in_totals(totals)}"


def gaps_in(traces: Traces) -> list[str]:
    """What the latest traces most often lack, with the sender's setting that would mend it."""
    gaps = Counter(gap for graded in traces.latest(_TRACES_FOR_GAPS) for gap in graded.gaps)
    return [f"{count(n, 'recent trace')}: {gap}" for gap, n in gaps.most_common(_MOST_GAPS)]


def drift_in(traces: Traces) -> list[Flag]:
    """The latest day against those before it and, for slower changes, the latest week likewise."""
    from operator_evals.drift import compare

    days = list(traces.days(_DAYS_OF_DRIFT))
    by_day = [traces.measures(day, _SAMPLE_A_DAY) for day in days]
    weeks: dict[int, list[Sequence[float | None]]] = {}
    for day, rows in zip(days, by_day, strict=True):
        weeks.setdefault(_days_between(day, days[0]) // 7, []).extend(rows)
    flags: dict[Measure, Flag] = {}
    for periods in (by_day, list(weeks.values())):
        for at, measure in enumerate(_MEASURES):
            latest, *earlier = ([v for r in rows if (v := r[at]) is not None] for rows in periods)
            if measure not in flags and (flag := compare(measure, latest, earlier)):
                flags[measure] = flag
    return list(flags.values())


def _days_between(earlier: str, later: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days
