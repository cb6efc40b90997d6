"""What an interruption left undone, and whether it can still be finished."""

from collections.abc import Sequence
from dataclasses import replace

from operator_evals.domain.events import Kind, Scope
from operator_evals.domain.runs import Request
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.questions import Questions
from operator_evals.workflows.runs.trials import Job, restore
from operator_evals.workflows.runs.versions import agent_version, cases_version

_AFRESH = "or run it without --continue."


def interrupted_run(target: Target) -> RunRecord | None:
    """The agent's last run or else its last full one, if it is unfinished and no process has it."""
    runs = [run for run in target.journal.runs() if run.scope not in (Scope.GATE, Scope.REGRADE)]
    full = [run for run in runs if run.scope is not Scope.SOME]
    unfinished = next((run for run in (*runs[-1:], *full[-1:]) if not run.finished), None)
    return None if not unfinished or _is_alive(target, unfinished) else unfinished


def is_being_run(target: Target) -> bool:
    """Whether another process is in the middle of a full run."""
    full = [run for run in target.journal.runs() if run.scope in (Scope.ALL, Scope.LOG)]
    return bool(full) and not full[-1].finished and _is_alive(target, full[-1])


def _is_alive(target: Target, record: RunRecord) -> bool:
    from filelock import Timeout

    try:
        with target.project.lock("run", target.book.key, target.name, record.id).acquire(0):
            return False
    except Timeout:
        return True


def outlasts(interrupted: RunRecord, later: Request | RunRecord | None) -> bool:
    """A run of some cases does not take the place of a full one."""
    return not later or (later.selection.is_filtered and interrupted.scope is not Scope.SOME)


def obstacle(target: Target, left: Request | RunRecord) -> str:
    """A sentence, if carrying on would turn to another agent, and nobody has asked for that."""
    if target.project.is_redirected:
        return ""
    if left.redirected:
        return f"The last run of {target.name} had --url or --command. Give that again, {_AFRESH}"
    if isinstance(left, RunRecord) and left.agent_version != agent_version(target):
        trials = (trial for case in target.journal.each_result(left.id) for trial in case.trials)
        if any(trial.evidence.turns for trial in trials):
            return f"{target.name} has changed since its run began. Undo that, {_AFRESH}"
    return ""


def take_up(target: Target, record: RunRecord, jobs: Sequence[Job]) -> tuple[RunRecord, bool]:
    """Give the jobs what was saved. Returns the record to go on under, and whether to grade anew.

    The newest run's results are the current ones, so a run that was overtaken gets a new id.
    """
    journal = target.journal
    saved = journal.results(record.id)
    restore(jobs, saved)
    runs = (e for e in journal.events() if e.kind is Kind.RUN and e.scope is not Scope.GATE)
    is_overtaken = any(run.id > record.id for run in runs)
    if not is_overtaken and record.cases_version == cases_version(job.case for job in jobs):
        return record, False
    for job in jobs:
        job.trials = [replace(t, graded=False) if t.evidence.turns else t for t in job.trials]
    with target.project.store.transaction():
        Questions(journal, record.id).forget()
        if is_overtaken:
            # A run that stopped has its cost in a row of its own.
            spent = 0.0 if journal.event(record.id) else record.cost_usd
            record = replace(record, id=target.next_stamp(), cost_usd=spent)
        journal.replace_results(record.id, [job.result() for job in jobs])
    return record, True
