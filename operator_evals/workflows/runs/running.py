"""One run of one agent, from its first call to its event. Gates and regrades are runs too."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from operator_evals.claude.client import Claude, has_key
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.events import STOPPED, UNCONFIRMED, Event, Kind, Scope
from operator_evals.domain.evidence import Usage
from operator_evals.domain.outcome import Progress, Run
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import fingerprint
from operator_evals.judging.later import unanswered
from operator_evals.pause import marks_of
from operator_evals.review import ask, spot_checks, with_ticks
from operator_evals.simulation.conversation import needs_model
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.books.intake import totalled
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.calling import Caller
from operator_evals.workflows.runs.grading import Grading
from operator_evals.workflows.runs.preparing import Prepared, judge_settings
from operator_evals.workflows.runs.questions import Questions
from operator_evals.workflows.runs.trials import Evaluation, Job
from operator_evals.workflows.runs.versions import agent_model, agent_version, cases_version


class Running:
    """Making one checks the settings and spends nothing. `note` goes into `Eval runs`."""

    def __init__(
        self,
        target: Target,
        prepared: Prepared,
        record: RunRecord,
        jobs: Sequence[Job],
        *,
        concurrency: int | None = None,
        reuse_answers: bool = False,
        note: str = "",
    ) -> None:
        if concurrency:
            target = replace(target, settings=replace(target.settings, concurrency=concurrency))
        self._target = target
        self._tab = prepared.tab
        self._ids = {case.id for case in prepared.cases}
        self._record = record
        self._jobs = jobs
        self.note = note
        self._judge = judge_settings(target.project.settings, concurrency)
        self._claude = Claude(self._judge) if has_key(self._judge) else None
        model = self._claude.model() if self._claude else None
        self._questions = Questions(target.journal, record.id) if record.batch else None
        self._grading = Grading(target, model, reuse=reuse_answers, later=self._questions)
        self._stored: dict[str, CaseResult] = {}
        is_live = record.scope not in (Scope.LOG, Scope.REGRADE) and not target.settings.is_log
        self._caller = Caller(target, prepared.stage, self._claude) if is_live else None

    def carry_out(self, progress: Progress) -> Run:
        """Ends with the run's event in the store. The sheet is the caller's to write."""
        target, record = self._target, self._record
        # The lock tells `run --continue` that this run is alive, not interrupted.
        with target.project.lock("run", target.book.key, target.name, record.id):
            target.journal.save_run(record)
            target.journal.pack_run_before(record.id)
            progress.start(target.name, sum(not job.is_done for job in self._jobs))
            try:
                results, stop = asyncio.run(self._evaluate(progress))
            finally:
                progress.stop()
            with target.book.locked(), target.project.store.transaction():
                return self._conclude(results, stop)

    async def _evaluate(self, progress: Progress) -> tuple[list[CaseResult], RunStopped | None]:
        journal, store = self._target.journal, self._target.project.store

        def save(job: Job) -> None:
            result = self._stored[job.case.id] = job.result()
            with store.transaction():
                journal.save_results(self._record.id, [(job.position, result)])
                journal.save_run(replace(self._record, cost_usd=self._cost))
            if job.is_done:
                progress.advance(result)

        async with AsyncExitStack() as opened:
            opened.push_async_callback(self._grading.close)
            if self._claude:
                opened.push_async_callback(self._claude.close)
                if self._uses_claude:
                    self._claude.warm_up()
            if self._caller:
                await opened.enter_async_context(self._caller)
            evaluation = Evaluation(self._jobs, self._grading, save)
            try:
                await evaluation.carry_out(self._caller)
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
            if self._questions and not evaluation.stopped:
                put_off = unanswered([job.result() for job in self._jobs])
                evaluation.stopped = self._questions.over_budget(put_off, self._judge, self._cost)
            return await evaluation.results(), evaluation.stopped

    @property
    def _uses_claude(self) -> bool:
        cases = [job.case for job in self._jobs]
        criteria = [
            c for case in cases for each in case.criteria for c in (each, each.applies_when)
        ]
        return (
            any(criterion and not criterion.check for criterion in criteria)
            or bool(self._target.settings.prompt)
            or any(map(needs_model, cases))
        )

    @property
    def _cost(self) -> float | None:
        spent = self._claude.spent if self._claude else Usage()
        return (Usage(cost_usd=self._record.cost_usd) + spent).cost_usd

    def _conclude(self, scored: list[CaseResult], stop: RunStopped | None) -> Run:
        target, record, journal = self._target, self._record, self._target.journal
        ticks = target.project.store.ticks(target.book.key)
        results = [with_ticks(case, ticks) for case in scored]
        waits = bool(self._questions and unanswered(results))
        sample = set() if waits else spot_checks(results, journal.unanswered_spot_checks())
        results = [ask(case, sample) for case in results]
        note = f"{STOPPED} {stop}" if stop else _filters(record)
        event = replace(
            totalled(journal.event(record.id) or Event(record.id, Kind.RUN, target.name), results),
            tab=self._tab,
            scope=record.scope,
            awaited=(UNCONFIRMED,) if waits else (),
            marks="" if stop or waits else self._marks(results),
            pause_after=target.settings.pause_after,
            note=f"{self._grading.secrets.mask(note)} {self.note}".strip(),
            cost_usd=self._cost,
        )
        event = self._with_versions(event).stamped()
        unchanged = {case.id for case in results if case == self._stored.get(case.id)}
        journal.replace_results(record.id, results, unchanged)
        journal.mark_latest(record.id, record.scope)
        batch = record.batch if stop else waits
        journal.save_run(replace(record, cost_usd=self._cost, finished=not stop, batch=batch))
        journal.save_event(event)
        return Run(event, results)

    def _marks(self, results: Sequence[CaseResult]) -> str:
        """A log that is graded afresh from its top replaces the streak, or it would count twice.

        That happens when its rows are given new IDs, or when its history is lost.
        """
        journal, scope = self._target.journal, self._record.scope
        if scope is not Scope.LOG:
            return marks_of(scope, results, fresh=True)
        counted, versions = journal.outputs_counted(), {case.version for case in results}
        if any(case in self._ids or version not in versions for case, version in counted):
            return marks_of(scope, results, fresh=True)
        marks = marks_of(scope, results, fresh=False)
        was_counted = any(event.scope is Scope.LOG and event.marks for event in journal.events())
        return f"P{marks.removeprefix('P')}" if marks and was_counted else marks

    def _with_versions(self, event: Event) -> Event:
        judged = self._claude is not None and self._uses_claude
        return replace(
            event,
            judge_model=self._judge.model if judged else "",
            judge_version=fingerprint(self._grading.instructions) if judged else "",
            agent_model=agent_model(self._target) if self._caller else "",
            agent_version=agent_version(self._target) if self._caller else "",
            cases_version=cases_version(job.case for job in self._jobs),
        )


def _filters(record: RunRecord) -> str:
    selection = record.selection
    named = [*(f"tag {tag}" for tag in selection.tags), *(f"case {id}" for id in selection.ids)]
    return f"Only {', '.join(named[:20])}." if named else ""
