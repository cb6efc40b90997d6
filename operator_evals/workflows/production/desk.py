"""Where one agent's traffic is masked, kept and graded: by code at once, and then by the judge."""

import asyncio
import time
from collections.abc import Iterable, Sequence

from operator_evals.claude.client import has_key
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.model import Model
from operator_evals.domain.production import TEST_TRACE, Category, Graded
from operator_evals.domain.spans import Span, Trace
from operator_evals.domain.text import fingerprint
from operator_evals.privacy.patterns import Masker
from operator_evals.store.traces import TraceStore, day_of
from operator_evals.traces.assembling import assemble
from operator_evals.traces.repeats import Repeats
from operator_evals.workflows.production.grading import NO_KEY, grade
from operator_evals.workflows.production.rules import Rules
from operator_evals.workflows.production.spending import JUDGES_SHARE, Spending
from operator_evals.workflows.project import Target
from operator_evals.workflows.secrets import secrets_of

ALL_JUDGED_EACH_DAY = 100
SAMPLE_BEYOND_THAT = 0.1
UNJUDGED = (Category.UNJUDGED, Category.FAILED_UNJUDGED)

_NOT_SAMPLED = "It is outside the judge's sample, which sample_rate sets."
_IN_LINE = "It is waiting for the judge."


def is_production(trace: Trace) -> bool:
    return trace.is_agent and not is_test(trace)


def is_test(trace: Trace) -> bool:
    return trace.is_test or trace.id.startswith(TEST_TRACE)


class Desk:
    def __init__(self, target: Target, store: TraceStore) -> None:
        self.target = target
        self.traces = store.of(target.name)
        self.masker = Masker(store.masking_key())
        self.secrets = secrets_of(target)
        self.has_judge = has_key(target.project.settings.judge)
        self._store = store

    def masked(self, spans: Iterable[Span]) -> list[Span]:
        """Fit to be stored. It touches no file, so any thread may call it."""
        return [self.masker.span(self.secrets.mask(span)) for span in spans]

    def keep_imported(self, spans: Iterable[Span]) -> list[str]:
        """Store them, and return the trace of each."""
        masked, repeats = self.masked(spans), Repeats(self.traces.held)
        with self._store.transaction():
            placed = list(map(repeats.placed, masked))
            # Not due for now, or a running `serve` would grade a trace that is half read.
            self.traces.add(placed, live=False, quiet=3600)
        return [span.trace_id for span in placed]

    def read(self, trace: str) -> tuple[Trace, int] | None:
        """The trace and the number of its spans, unless it has expired."""
        spans = self.traces.spans(trace)
        return (assemble(spans), len(spans)) if spans else None

    async def check(self, found: Sequence[tuple[Trace, int]], rules: Rules, *, live: bool) -> None:
        """Decide what code can, and put in line those that the judge is to see."""
        excuse = _NOT_SAMPLED if self.has_judge else NO_KEY
        grades = []
        for trace, spans in found:
            if is_production(trace):
                before = self.traces.graded(trace.id)
                graded = await grade(trace, spans, rules, excuse, before)
                is_wanted = graded.category in UNJUDGED and self._is_sampled(graded, live)
                if is_wanted:
                    graded = await grade(trace, spans, rules, _IN_LINE, graded)
                grades.append((graded, is_wanted))
        with self._store.transaction():
            for graded, is_wanted in grades:
                self.traces.save(graded, for_judge=is_wanted)
            for trace, spans in found:
                if not is_production(trace):
                    self.traces.set_aside(trace.id, spans)

    def _is_sampled(self, graded: Graded, live: bool) -> bool:
        """By the trace's id, so that the sample does not depend on how the trace went."""
        if not self.has_judge:
            return False
        rate = self.target.settings.production.sample_rate
        lot = int(fingerprint(graded.id, length=8), 16) / 16**8
        if rate is not None:
            return lot < rate
        if not live or graded.answers or lot < SAMPLE_BEYOND_THAT:
            return True
        return self.traces.use("judged", day_of(time.time()), 1, ALL_JUDGED_EACH_DAY)

    async def judge(self, ids: Sequence[str], rules: Rules, spending: Spending) -> str:
        """Returns why the judge stopped, if it did. The rest are then counted as not judged."""
        judge: Model | str = spending.model(JUDGES_SHARE) or NO_KEY
        waiting = iter(ids)

        async def work() -> None:
            nonlocal judge
            for id in waiting:
                if not (found := self.read(id)):
                    continue
                before = self.traces.graded(id)
                try:
                    graded = await grade(*found, rules, judge, before)
                except RunStopped as stop:
                    judge = self.secrets.mask(str(stop))
                    graded = await grade(*found, rules, judge, before)
                self.traces.save(graded)
                await asyncio.sleep(0)

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in ids[: self.target.project.settings.judge.concurrency]:
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return judge if isinstance(judge, str) else ""

    def expire(self) -> None:
        while self.traces.expire(self.target.settings.production.keep_days, 1000):
            pass
