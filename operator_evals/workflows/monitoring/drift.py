"""An agent's run, held against its earlier ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from operator_evals import drift
from operator_evals.domain.drift import Drift, Flag, Measure
from operator_evals.domain.events import Event, Scope
from operator_evals.domain.text import fingerprint
from operator_evals.store.journal import Journal
from operator_evals.store.measures import Readings, readings, sample_of

_RECORD = "drift"


@dataclass(frozen=True, slots=True)
class _Remembered:
    """`basis` names the copies of the runs that were compared."""

    basis: str
    drift: Drift


def drift_of(journal: Journal, run_id: str | None = None) -> Drift:
    """By default, of the latest run that called the agent or graded a log's new outputs.

    A gate, a regrade and a run that stopped early have no drift.
    """
    runs = [run for run in journal.events() if drift.called_the_agent(run)]
    latest = next((run for run in reversed(runs) if run_id in (None, run.id)), None)
    if not latest:
        return Drift(note="There is no finished run to compare.")
    earlier = drift.baseline(latest, [run for run in runs if run.id < latest.id])
    if len(earlier) < drift.FEWEST_RUNS:
        return _too_little(len(earlier))
    # Another machine's run is known before its results have been copied from the sheet.
    copied = {run.id: run.copied_at for run in journal.runs()}
    basis = fingerprint(*(f"{r.id} {r.revised} {copied.get(r.id)}" for r in (*earlier, latest)))
    known = journal.record(_RECORD, _Remembered)
    if not known or known.basis != basis:
        known = _Remembered(basis, _compared(journal, latest, earlier))
        journal.save_record(_RECORD, known)
    return known.drift


def _compared(journal: Journal, latest: Event, earlier: Sequence[Event]) -> Drift:
    is_log = latest.scope is Scope.LOG
    cases = sample_of(journal, latest.id, drift.MOST_CASES)
    now = readings(journal, latest.id, cases)
    before = [
        readings(
            journal,
            run.id,
            sample_of(journal, run.id, drift.MOST_CASES) if is_log else cases,
            usual=True,
        )
        for run in earlier
    ]
    # Every result has a reading of errors, so those tell which cases a run has.
    seen = [run[Measure.ERRORS].keys() for run in before]
    times = Counter(case for run in seen for case in run & now[Measure.ERRORS].keys())
    history = sum(map(bool, seen)) if is_log else max(times.values(), default=0)
    if history < drift.FEWEST_RUNS:
        return _too_little(history)
    flags = []
    for measure in Measure:
        if flag := _flag(measure, now, before, is_log=is_log):
            cause = drift.what_changed(_last_usual(flag, earlier, before), latest)
            flags.append(replace(flag, sentence=f"{flag.sentence} {cause}", cause=cause))
    return Drift(tuple(flags))


def _flag(
    measure: Measure, now: Readings, before: Sequence[Readings], *, is_log: bool
) -> Flag | None:
    if is_log:
        samples = [[*run[measure].values()] for run in before]
        return drift.compare(measure, [*now[measure].values()], samples)
    return drift.compare_cases(measure, now[measure], [run[measure] for run in before])


def _last_usual(flag: Flag, earlier: Sequence[Event], before: Sequence[Readings]) -> Event:
    """The last run before the change, which may be some weeks back by now."""
    for run, found in zip(reversed(earlier), reversed(before), strict=True):
        if values := found[flag.measure].values():
            mean = fmean(values)
            if abs(mean - flag.usual) < abs(mean - flag.latest):
                return run
    return earlier[0]


def _too_little(runs: int) -> Drift:
    return Drift(
        note=f"Too little history to tell: it takes {drift.FEWEST_RUNS} earlier runs "
        f"of the same cases, and there {'is' if runs == 1 else 'are'} {runs or 'none'}."
    )
