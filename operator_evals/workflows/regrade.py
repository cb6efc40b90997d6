"""Today's criteria on the stored outputs, with no call to the agent."""

from dataclasses import replace

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Scope
from operator_evals.domain.outcome import Outcome, Progress
from operator_evals.domain.text import count
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.pausing import settle
from operator_evals.workflows.project import Target
from operator_evals.workflows.run import finish, get_ready
from operator_evals.workflows.running import Running
from operator_evals.workflows.trials import Job


def regrade(target: Target, outcome: Outcome, progress: Progress, *, fresh: bool) -> None:
    """Unless `fresh`, the same judge is not asked the same question on the same evidence again."""
    prepared = get_ready(target, outcome)
    stored = {case.id: case for _, case in target.journal.latest()}
    jobs: list[Job] = []
    for case in prepared.active:
        before = stored.get(case.id)
        if case.logged:
            jobs.append(Job.logged(len(jobs), case, case.logged))
        # An output that answered another input proves nothing about this one.
        elif (
            before
            and before.version == case.version
            and all(t.evidence.turns for t in before.trials)
        ):
            trials = [replace(trial, verdicts=(), graded=False) for trial in before.trials]
            jobs.append(Job(len(jobs), case, before.needed, trials))
    if not jobs:
        raise OperatorError(
            f"This machine has no stored outputs of {target.name} for today's cases. Run it first."
        )
    if (left_out := len(prepared.active) - len(jobs)) and not target.keeps_a_log:
        outcome.warnings.append(
            f"{count(left_out, 'case')} left out: new, changed, or last run on another machine."
        )
    record = RunRecord(target.next_stamp(), Scope.REGRADE)
    running = Running(target, prepared, record, jobs, reuse_answers=not fresh)
    finish(outcome, running.carry_out(progress))
    settle(target, outcome)
