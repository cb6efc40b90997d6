"""Takes in traces and logs from files, and grades them."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Event, Kind, new_stamp
from operator_evals.domain.outcome import Outcome, Run
from operator_evals.domain.production import Category, Graded, Imported
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.spans import Trace
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Result
from operator_evals.scoring import worst
from operator_evals.sheets.delimited import read_delimited
from operator_evals.store.traces import TraceStore
from operator_evals.traces.files import spans_as_named
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.production.desk import UNJUDGED, Desk, is_test
from operator_evals.workflows.production.findings import drift_in
from operator_evals.workflows.production.rules import Rules, read_rules
from operator_evals.workflows.production.spending import Spending
from operator_evals.workflows.production.streak import steps_that_count, stretches
from operator_evals.workflows.production.telling import alert_once, get_the_tab_ready
from operator_evals.workflows.project import Target

_SPANS_AT_ONCE = 2000
_TRACES_AT_ONCE = 200
_NO_AGENT = "Not counted: it has no agent, model or tool span."


def import_files(
    target: Target, outcome: Outcome, files: Sequence[Path], imported: Imported
) -> None:
    """Fills in `imported`, and adds a run whose cases are the files' traces. It is no event."""
    with TraceStore(target.project.store.folder) as store:
        desk = Desk(target, store)
        rules = read_rules(target, desk.masker)
        desk.expire()
        ids = _keep(desk, files)
        # Two imports of one file must not both pay for it.
        with target.project.lock("import", target.name):
            cost = asyncio.run(grade_stored(desk, ids, rules, outcome))
        outcome.runs += _report(desk, ids, cost, outcome, imported)
        get_the_tab_ready(desk, outcome)
        alert_once(desk, outcome)
        imported.streak = len(stretches(steps_that_count(target, desk.traces))[-1])
    settle(target, outcome)


def _keep(desk: Desk, files: Sequence[Path]) -> list[str]:
    ids: dict[str, None] = {}
    for file in files:
        for spans in batched(spans_as_named(file, read_delimited), _SPANS_AT_ONCE, strict=False):
            ids |= dict.fromkeys(desk.keep_imported(spans))
    if not ids:
        raise OperatorError(f"{files[0]} holds no trace, log entry or conversation.")
    return list(ids)


async def grade_stored(
    desk: Desk, ids: Sequence[str], rules: Rules, outcome: Outcome
) -> float | None:
    """Grade those that are new, have grown, or were left unfinished. Returns the judge's cost."""
    for batch in batched(ids, _TRACES_AT_ONCE, strict=False):
        stale = [id for id in batch if _is_stale(desk, id, rules)]
        await desk.check(list(filter(None, map(desk.read, stale))), rules, live=False)
    ours = set(ids)
    in_line = [id for id in desk.traces.for_the_judge(-1) if id in ours]
    async with Spending(desk.target, desk.traces) as spending:
        if in_line and (stop := await desk.judge(in_line, rules, spending)):
            outcome.warnings.append(f"{stop} Import the file again to judge the rest.")
        return spending.cost_usd


def _is_stale(desk: Desk, id: str, rules: Rules) -> bool:
    graded = desk.traces.graded(id)
    if not graded or graded.basis != rules.version or desk.traces.is_due(id):
        return True
    return desk.has_judge and graded.category in (*UNJUDGED, Category.ERROR)


def _report(
    desk: Desk, ids: Sequence[str], cost: float | None, outcome: Outcome, imported: Imported
) -> list[Run]:
    cases, counted = [], []
    left_out: Counter[str] = Counter()
    for id in ids:
        if not (found := desk.read(id)):
            left_out["imported before, and expired since"] += 1
        elif is_test(found[0]):
            left_out["test traffic"] += 1
        else:
            graded = desk.traces.graded(id)
            cases.append(_as_case(found[0], graded))
            if graded:
                counted.append(graded.result)
                imported.categories[id] = graded.category
                imported.gaps.update(graded.gaps)
            else:
                left_out["no agent, model or tool span"] += 1
    outcome.notes += (f"{count(n, 'trace')} not counted: {why}." for why, n in left_out.items())
    imported.drift = drift_in(desk.traces) if counted else []
    result = worst(counted) if counted else Result.INCOMPLETE
    event = Event(new_stamp(), Kind.RUN, desk.target.name, result=result, cost_usd=cost)
    return [Run(event, cases)]


def _as_case(trace: Trace, graded: Graded | None) -> CaseResult:
    if graded is None:
        trial = Trial(1, trace.evidence, result=Result.INCOMPLETE)
        return CaseResult(trace.id, trials=(trial,), result=trial.result, why=_NO_AGENT)
    trial = Trial(
        1, trace.evidence, verdicts=graded.verdicts, failure=graded.failure, result=graded.result
    )
    return CaseResult(trace.id, trials=(trial,), result=graded.result, why=graded.why)
