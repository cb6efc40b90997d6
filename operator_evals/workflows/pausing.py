"""Pausing and resuming an agent, and telling everything that must know."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from operator_evals.domain.errors import OperatorError, WorkbookBusy, WorkbookError
from operator_evals.domain.events import Event, Kind
from operator_evals.domain.outcome import Outcome
from operator_evals.pause import reason_to_pause
from operator_evals.workflows.project import Target
from operator_evals.workflows.secrets import secrets_of
from operator_evals.workflows.write_back import write_back

HOOK_SECONDS = 60


def pause(target: Target, outcome: Outcome, reason: str) -> None:
    """Works even if the sheet cannot be read: stopping an agent must never wait."""
    with target.book.locked():
        _refresh(target)
        if target.standing().pause:
            outcome.notes.append(f"{target.name} was already paused.")
        else:
            _switch(target, Kind.PAUSE, reason or "Paused by hand.")
        settle(target, outcome)


def resume(target: Target, outcome: Outcome, reason: str) -> None:
    with target.book.locked():
        _refresh(target)
        now = target.standing()
        if now.paused or now.streak:
            _switch(target, Kind.RESUME, reason, with_hook=now.paused)
        if not now.paused:
            cleared = " Its streak is cleared." if now.streak else ""
            outcome.notes.append(f"{target.name} was not paused.{cleared}")
        settle(target, outcome)


def settle(target: Target, outcome: Outcome) -> None:
    """Pause the agent if its streak calls for that, run a hook that is owed, write the sheet.

    The hook goes first, so that a workbook that is open in Excel cannot keep an agent running.
    """
    with target.book.locked():
        if target.standing().due:
            # Someone may have resumed it on another machine while the run went on.
            _refresh(target)
        enforce(target, outcome)
        try:
            outcome.warnings += write_back(target)
            # Writing takes in other machines' runs, which may complete a streak.
            if target.standing().due:
                enforce(target, outcome)
                write_back(target)
        except WorkbookBusy as busy:
            outcome.waiting = f"{busy} The results are saved, and the next sync or run writes them."
        except WorkbookError as error:
            outcome.errors.append(f"{error} The results are saved: then run operator-evals sync.")


def _refresh(target: Target) -> None:
    with suppress(OperatorError):
        target.book.take_in_events(target.book.snapshot(fresh=True))


def _switch(target: Target, kind: Kind, reason: str, *, with_hook: bool = True) -> None:
    event = target.new_event(kind, reason)
    hook = f"on_{kind}"
    unsent = (hook,) if with_hook and getattr(target.settings, hook) else ()
    target.journal.save_event(replace(event, unsent=unsent).stamped())


def enforce(target: Target, outcome: Outcome, *, retry: bool = True) -> None:
    """Record a pause that is due and run its hook. With `retry`, also one that failed before."""
    with target.book.locked():
        if (now := target.standing()).due:
            _switch(target, Kind.PAUSE, reason_to_pause(now))
        if now.due or retry:
            _run_owed_hook(target, outcome)


def _run_owed_hook(target: Target, outcome: Outcome) -> None:
    if not (event := target.standing().switch):
        return
    hook = f"on_{event.kind}"
    # A pause made where there is no hook is still owed one by the machine that has it.
    is_owed = hook in event.unsent or (event.kind is Kind.PAUSE and hook not in event.sent)
    if not is_owed or not getattr(target.settings, hook):
        return
    if problem := asyncio.run(_run_hook(target, hook, event)):
        message = f"{hook} {problem.rstrip('.')}. It is tried again on the next run or sync."
        outcome.errors.append(secrets_of(target).mask(message))
        return
    unsent = tuple(name for name in event.unsent if name != hook)
    target.journal.save_event(replace(event, sent=(*event.sent, hook), unsent=unsent).stamped())
    outcome.notes.append(f"{hook} ran.")


async def _run_hook(target: Target, hook: str, event: Event) -> str:
    """What went wrong, if anything. The reason is given as a variable, never in the command."""
    from operator_evals.agents.processes import run_command

    env = {
        "OPERATOR_EVALS_AGENT": target.name,
        "OPERATOR_EVALS_EVENT": str(event.kind),
        "OPERATOR_EVALS_REASON": event.note,
        "OPERATOR_EVALS_SHEET": target.book.address,
    }
    command, folder = getattr(target.settings, hook), target.project.settings.folder
    try:
        return (await run_command(command, folder=folder, env=env, timeout=HOOK_SECONDS)).problem
    except OperatorError as error:
        return f"did not start. {error}"
