"""Carries out a run's trials: the agent's calls and the grading overlap, and each step is saved."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from operator_evals.domain.cases import Case, Trials
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.scoring import measure, score
from operator_evals.simulation.observations import SANDBOX_UNUSED
from operator_evals.simulation.personas import Persona
from operator_evals.workflows.runs.calling import Caller
from operator_evals.workflows.runs.grading import Grading

MOST_AWAITING_THE_JUDGE = 256
"""Bounds the agent calls that are wasted if the judge turns out to be unusable."""


@dataclass(slots=True)
class Job:
    """A case and its trials, each with the customer to play. One with no turns awaits the agent."""

    position: int
    case: Case
    needed: int
    trials: list[Trial]
    cast: Sequence[Persona | None] = ()
    _scored: CaseResult | None = None

    @classmethod
    def live(
        cls, position: int, case: Case, personas: Sequence[Persona | None], trials: Trials
    ) -> Job:
        cast = [persona for persona in personas for _ in range(trials.total)]
        blanks = [
            Trial(number, persona=persona.name if persona else "", graded=False)
            for number, persona in enumerate(cast, 1)
        ]
        return cls(position, case, trials.needed, blanks, cast)

    @classmethod
    def logged(cls, position: int, case: Case, evidence: Evidence) -> Job:
        return cls(
            position, case, 1, [Trial(1, evidence, human_result=case.human_result, graded=False)]
        )

    @property
    def is_done(self) -> bool:
        return all(trial.graded for trial in self.trials)

    def result(self) -> CaseResult:
        """Scored only once every trial is graded; until then it is a record to carry on from."""
        if self._scored and self._scored.trials == tuple(self.trials):
            return self._scored
        case = self.case
        result = CaseResult(
            case.id,
            case.version,
            case.severity,
            case.tags,
            self.needed,
            case.allowed_misses,
            tuple(self.trials),
        )
        if not self.is_done:
            return result
        self._scored = score(replace(result, measures=measure(self.trials)))
        self.trials = list(self._scored.trials)
        return self._scored


def restore(jobs: Sequence[Job], results: Sequence[CaseResult]) -> None:
    """Put back what was done before an interruption, where the case is still the same."""
    saved = {case.id: case for case in results}
    for job in jobs:
        before = saved.get(job.case.id)
        if before and before.version == job.case.version and len(before.trials) == len(job.trials):
            job.trials = [
                trial if trial.graded or trial.evidence.turns else replace(trial, error="")
                for trial in before.trials
            ]


class Evaluation:
    """`save` is called after each answer from the agent and after each grading."""

    def __init__(self, jobs: Sequence[Job], grading: Grading, save: Callable[[Job], None]) -> None:
        self._jobs = jobs
        self._grading = grading
        self._save = save
        self._room = asyncio.Semaphore(MOST_AWAITING_THE_JUDGE)
        self._sandbox_works = any(trial.used_sandbox for job in jobs for trial in job.trials)
        self._held_back: list[tuple[Job, Trial]] = []
        self._callers: list[asyncio.Task[None]] = []
        self.stopped: RunStopped | None = None

    async def carry_out(self, caller: Caller | None) -> None:
        """Grade what has evidence, and get the rest from the agent."""
        undone = ((job, trial) for job in self._jobs for trial in job.trials if not trial.graded)
        async with asyncio.TaskGroup() as tasks:
            self._callers = [
                tasks.create_task(self._call_each(undone, caller, tasks))
                for _ in range(caller.concurrency if caller else 1)
            ]
            await asyncio.wait(self._callers)
            for job, trial in self._held_back:
                await self._room.acquire()
                tasks.create_task(self._grade(job, trial, caller))

    async def _call_each(
        self, undone: Iterator[tuple[Job, Trial]], caller: Caller | None, tasks: asyncio.TaskGroup
    ) -> None:
        for job, trial in undone:
            await self._room.acquire()
            if caller and not trial.evidence.turns:
                try:
                    trial = await caller.call(job.case, trial, job.cast[trial.number - 1])
                except RunStopped as stop:
                    self._stop(stop)
                    return
                self._sandbox_works |= trial.used_sandbox
                self._record(job, await self._grading.to_be_stored(job.case, trial))
            if trial.evidence.partial == SANDBOX_UNUSED and not self._sandbox_works:
                # A later trial may yet show that the agent does use the sandbox.
                self._held_back.append((job, trial))
                self._room.release()
            else:
                tasks.create_task(self._grade(job, trial, caller))

    async def _grade(self, job: Job, trial: Trial, caller: Caller | None) -> None:
        if caller:
            trial = await caller.with_traced_calls(job.case, trial)
        if trial.evidence.partial == SANDBOX_UNUSED and self._sandbox_works:
            trial = replace(trial, evidence=replace(trial.evidence, partial=""))
        try:
            if not self.stopped:
                self._record(job, await self._grading.grade(job.case, trial))
        except RunStopped as stop:
            self._stop(stop)
        finally:
            self._room.release()

    def _record(self, job: Job, trial: Trial) -> None:
        job.trials[trial.number - 1] = trial
        self._save(job)

    def _stop(self, stop: RunStopped) -> None:
        """Judge calls that are under way are paid for, so they alone are left to finish."""
        self.stopped = self.stopped or stop
        self._held_back.clear()
        for caller in self._callers:
            caller.cancel()

    async def results(self) -> list[CaseResult]:
        """Every case's result. What a stop left undone is an ERROR, and can still be continued."""
        for job in self._jobs if self.stopped else ():
            # A run that stopped sends no batch, so what was put off is undone too.
            job.trials = [
                replace(trial, graded=False) if any(v.awaits for v in trial.verdicts) else trial
                for trial in job.trials
            ]
        return [job.result() if job.is_done else await self._cut_short(job) for job in self._jobs]

    async def _cut_short(self, job: Job) -> CaseResult:
        trials = []
        for trial in job.trials:
            if not trial.evidence.turns and not trial.graded:
                trial = replace(trial, error=f"Not run. {self.stopped}")
            elif not trial.graded:
                trial = await self._grading.by_code_alone(job.case, trial, self.stopped)
            trials.append(trial)
        return score(replace(job.result(), trials=tuple(trials), measures=measure(trials)))
