"""Today's criteria on the stored outputs, with no call to the agent."""

import math
from dataclasses import replace

from operator_evals.domain.cases import Case
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Scope
from operator_evals.domain.outcome import Outcome, Progress
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import count
from operator_evals.scoring import by_persona
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.run import get_ready
from operator_evals.workflows.runs.running import Running
from operator_evals.workflows.runs.trials import Job


def regrade(target: Target, outcome: Outcome, progress: Progress, *, fresh: bool) -> None:
    """Unless `fresh`, the same judge is not asked the same question on the same evidence again."""
    prepared = get_ready(target, outcome)
    stored = {case.id: case for _, case in target.journal.latest()}
    jobs: list[Job] = []
    too_few = 0
    for case in prepared.active:
        before = stored.get(case.id)
        if case.logged:
            jobs.append(Job.logged(len(jobs), case, case.logged))
        elif before and _can_be_regraded(before, case):
            trials = [replace(trial, graded=False) for trial in before.trials]
            each = len(by_persona(before)[0])
            too_few += each < case.trials.total
            needed = math.ceil(case.trials.needed * each / case.trials.total)
            jobs.append(Job(len(jobs), case, needed, trials))
    if not jobs:
        raise OperatorError(
            f"This machine has no stored outputs of {target.name} for today's cases. Run it first."
        )
    if (left_out := len(prepared.active) - len(jobs)) and not target.keeps_a_log:
        outcome.warnings.append(
            f"{count(left_out, 'case')} left out: new, changed, or last run on another machine."
        )
    if too_few:
        outcome.warnings.append(
            f"{count(too_few, 'case')} had fewer trials than the sheet now asks for, so the same "
            "share of the stored ones had to pass. A new run makes them all."
        )
    record = RunRecord(target.next_stamp(), Scope.REGRADE)
    done = Running(target, prepared, record, jobs, reuse_answers=not fresh).carry_out(progress)
    outcome.runs.append(done)
    if done.event.stopped:
        outcome.errors.append(f"{done.event.note} To finish it: operator-evals regrade")
    settle(target, outcome)


def _can_be_regraded(before: CaseResult, case: Case) -> bool:
    """An output that answered another input proves nothing about this one."""
    return before.version == case.version and all(trial.evidence.turns for trial in before.trials)
