"""The main job: run an agent's cases, settle its streak, and write the sheet."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

from operator_evals.domain.cases import Case, Trials
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Scope, Trigger, new_stamp, wall_clock
from operator_evals.domain.outcome import Outcome, Progress, Run
from operator_evals.domain.runs import Request, Selection
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.books.intake import take_in, take_in_human_results
from operator_evals.workflows.monitoring.alerting import raise_alert
from operator_evals.workflows.monitoring.drift import drift_of
from operator_evals.workflows.monitoring.due import last_full_run
from operator_evals.workflows.monitoring.pausing import enforce, settle
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.batches import check_batches, collect, move_on, waiting_note
from operator_evals.workflows.runs.continuing import interrupted_run, obstacle, outlasts, take_up
from operator_evals.workflows.runs.preparing import Prepared, prepare, select, vanished
from operator_evals.workflows.runs.questions import Questions
from operator_evals.workflows.runs.requests import run_not_begun
from operator_evals.workflows.runs.running import Running
from operator_evals.workflows.runs.trials import Job
from operator_evals.workflows.runs.versions import agent_version, cases_version


@dataclass(frozen=True, slots=True)
class RunOptions:
    selection: Selection = Selection()
    concurrency: int | None = None
    carry_on: bool = False
    trigger: Trigger | None = None
    batch: bool = False


def run(target: Target, outcome: Outcome, options: RunOptions, progress: Progress) -> None:
    # Two processes that took up one interrupted run would each make all its calls.
    turn = target.project.lock("continue", target.book.key, target.name)
    with turn if options.carry_on else nullcontext():
        _run(target, outcome, options, progress)
        # By now the cases and jobs are freed, and the write-back can use their memory.
        settle(target, outcome)


def _run(target: Target, outcome: Outcome, options: RunOptions, progress: Progress) -> None:
    try:
        prepared = get_ready(target, outcome)
    except OperatorError:
        # A broken sheet must not keep a paused agent running.
        enforce(target, outcome)
        raise
    interrupted, request = interrupted_run(target), run_not_begun(target)
    left = interrupted if interrupted and outlasts(interrupted, request) else request
    if not options.carry_on:
        left = Request("", options.selection)
    elif left and (sentence := obstacle(target, left)):
        raise OperatorError(sentence)
    record = _new_record(target, left) if isinstance(left, Request) else left
    jobs = jobs_for(target, prepared, record) if record else []
    if not (record and jobs):
        if options.carry_on and not options.trigger:
            _report_last_run(target, outcome)
        else:
            _report_nothing_new(target, outcome, options)
        return
    anew = False
    if record is interrupted:
        record, anew = take_up(target, record, jobs)
    else:
        outcome.notes += _starting_afresh(target, record, interrupted, options)
    record = replace(
        record,
        batch=record.batch or options.batch,
        request=request.id if request else record.request,
        redirected=target.project.is_redirected,
        agent_version=agent_version(target),
        cases_version=cases_version(job.case for job in jobs),
    )
    if record.batch:
        check_batches(target)
    done = Running(
        target, prepared, record, jobs, concurrency=options.concurrency, reuse_answers=anew
    ).carry_out(progress)
    finish(outcome, _send_batch(target, outcome, done) if done.event.awaited else done)
    _follow_up(target, done.event.id, options.trigger)
    outcome.warnings[:0] = [flag.sentence for flag in drift_of(target.journal, record.id).flags]


def _starting_afresh(
    target: Target, record: RunRecord, interrupted: RunRecord | None, options: RunOptions
) -> Iterator[str]:
    if options.carry_on:
        yield "The last run was stopped before it began, so all of it was done now."
    if interrupted and outlasts(interrupted, record):
        yield "An earlier run of all cases is unfinished. To finish it: run --continue"
    elif interrupted:
        Questions(target.journal, interrupted.id).forget()
        if not target.journal.event(interrupted.id):
            yield "An earlier run was interrupted. This one starts afresh."


def _report_nothing_new(target: Target, outcome: Outcome, options: RunOptions) -> None:
    outcome.notes.append(
        "No output is new or changed, so there was nothing to grade. "
        "To apply changed criteria to old ones: operator-evals regrade"
    )
    revised = (event for event in target.journal.unsettled() if event.scope is Scope.LOG)
    outcome.runs += (Run(event, target.journal.results(event.id)) for event in revised)
    if any(target.journal.open_refs().values()):
        outcome.waiting = "Earlier outputs still wait for a person, in Eval review."
    for event in target.journal.events():
        outcome.waiting = "".join(waiting_note(event)) or outcome.waiting
    if options.trigger:
        _note_nothing_new(target)


def _send_batch(target: Target, outcome: Outcome, done: Run) -> Run:
    done, trouble = move_on(target, done.event.id)
    if trouble:
        outcome.errors.append(f"{trouble} The outputs are saved: then run operator-evals sync.")
    else:
        outcome.notes += waiting_note(done.event)
    return done


def _follow_up(target: Target, run_id: str, trigger: Trigger | None) -> None:
    with target.book.locked():
        event = target.journal.event(run_id)
        assert event
        if trigger:
            event = replace(event, trigger=trigger).stamped()
            target.journal.save_event(event)
        raise_alert(target, event)


def _note_nothing_new(target: Target) -> None:
    """Use up the slot without a row of its own, of which a quiet log would get thousands."""
    with target.book.locked():
        if last := last_full_run(target.journal.events()):
            target.journal.save_event(replace(last, checked=new_stamp(last.id)).stamped())


def get_ready(target: Target, outcome: Outcome) -> Prepared:
    """Read the sheet and take in its ticks. Raises unless cases can be run and written back."""
    prepared = prepare(target)
    outcome.warnings += map(str, take_in(target.book, target.book.snapshot()))
    if target.keeps_a_log and not prepared.errors:
        take_in_human_results(target, prepared.cases)
    collect(target, outcome)
    # Ticks or a batch may have completed a streak, and this run must not hide that.
    enforce(target, outcome, retry=False)
    outcome.warnings += [*prepared.warnings, *vanished(target, prepared)]
    prepared.raise_errors()
    target.book.workbook.check_writable(prepared.tab)
    target.book.forget_snapshot()
    return prepared


def finish(outcome: Outcome, done: Run) -> None:
    outcome.runs.append(done)
    if done.event.stopped:
        outcome.errors.append(f"{done.event.note} To finish it: operator-evals run --continue")


def _new_record(target: Target, request: Request) -> RunRecord:
    whole = Scope.LOG if target.settings.is_log else Scope.ALL
    scope = Scope.SOME if request.selection.is_filtered else whole
    return RunRecord(target.next_stamp(), scope, request.selection, batch=request.batch)


def _report_last_run(target: Target, outcome: Outcome) -> None:
    records = target.journal.runs()
    last = target.standing().last_run
    if records and not records[-1].finished and (not last or records[-1].id > last.id):
        raise OperatorError(f"{target.name} is being run by another process. Wait for it to end.")
    if not last:
        raise OperatorError(f"{target.name} has no run to continue. Run it without --continue.")
    began = f"{wall_clock(last.id, target.book.zone(target.name)):%Y-%m-%d %H:%M}"
    outcome.notes.append(f"The last run, of {began}, had finished, so no agent was called.")
    outcome.notes += waiting_note(last)
    outcome.runs.append(Run(last, target.journal.results(last.id)))


def jobs_for(target: Target, prepared: Prepared, record: RunRecord) -> list[Job]:
    cases = select(prepared, record.selection)
    if target.settings.is_log:
        return _log_jobs(target, cases, record)
    return [
        Job.live(position, case, prepared.stage.cast(case), _trials(case, record.selection.trials))
        for position, case in enumerate(cases)
    ]


def _trials(case: Case, override: Trials | None) -> Trials:
    """A bare number of trials keeps the share of them that the case must pass."""
    if override is None:
        return case.trials
    if override.needed < override.total:
        return override
    return Trials(-(-case.trials.needed * override.total // case.trials.total), override.total)


def _log_jobs(target: Target, cases: list[Case], record: RunRecord) -> list[Job]:
    """New and changed outputs, and those that could not be evaluated last time."""
    if not any(case.logged for case in cases):
        raise OperatorError(
            f"{target.name} has nothing to grade. Say how to reach the agent, with --url, "
            "--command or the settings, or paste its replies into a column named Output."
        )
    graded = target.journal.outputs_counted()
    fresh = [
        (case, case.logged)
        for case in cases
        if case.logged and (record.scope is Scope.SOME or (case.id, case.version) not in graded)
    ]
    return [Job.logged(position, *pair) for position, pair in enumerate(fresh)]
