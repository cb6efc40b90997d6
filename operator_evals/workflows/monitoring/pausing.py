"""Pausing and resuming an agent, and telling everything that must know."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from operator_evals.alerts.topics import Topic, raised
from operator_evals.alerts.web import call
from operator_evals.domain.errors import OperatorError, WorkbookBusy, WorkbookError
from operator_evals.domain.events import Event, Kind
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.settings import WebRequest
from operator_evals.pause import reason_to_pause, standing
from operator_evals.settings import filled, is_web_address
from operator_evals.workflows.books.write_back import write_back
from operator_evals.workflows.monitoring.alerting import (
    owed_alerts,
    raise_alert_for_ticks,
    send_owed_alerts,
)
from operator_evals.workflows.project import Target
from operator_evals.workflows.secrets import secrets_of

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
            _switch(target, Kind.RESUME, reason, is_news=now.paused)
        if not now.paused:
            cleared = " Its streak is cleared." if now.streak else ""
            outcome.notes.append(f"{target.name} was not paused.{cleared}")
        settle(target, outcome)


def settle(target: Target, outcome: Outcome) -> None:
    """Pause the agent if its streak calls for that, send what is owed, and write the sheet.

    The sheet comes last, so that a workbook that is open in Excel cannot keep an agent running,
    and so that one write records what was sent.
    """
    with target.book.locked():
        if target.standing().due:
            # Someone may have resumed it on another machine while the run went on.
            _refresh(target)
        raise_alert_for_ticks(target)
        enforce(target, outcome)
        send_owed_alerts(target, outcome)
        try:
            outcome.warnings += write_back(target)
            # Writing takes in other machines' runs, which may complete a streak.
            if target.standing().due:
                enforce(target, outcome)
                send_owed_alerts(target, outcome)
                write_back(target)
        except WorkbookBusy as busy:
            outcome.waiting = f"{busy} The results are saved, and the next sync or run writes them."
        except WorkbookError as error:
            outcome.errors.append(f"{error} The results are saved: then run operator-evals sync.")


def is_unsettled(target: Target) -> bool:
    """Whether a pause, a hook, an alert or a write is still owed."""
    owed = target.standing().due or _owed_hook(target) or owed_alerts(target)
    return bool(owed or target.journal.unsettled())


def _refresh(target: Target) -> None:
    with suppress(OperatorError):
        target.book.take_in_events(target.book.snapshot(fresh=True))


def _switch(target: Target, kind: Kind, reason: str, *, is_news: bool = True) -> None:
    event = target.new_event(kind, reason)
    hook = f"on_{kind}"
    unsent = (hook,) if is_news and getattr(target.settings, hook) else ()
    event = replace(event, unsent=unsent).stamped()
    if is_news and target.settings.destinations:
        event = raised(event, Topic[kind.name])
    target.journal.save_event(event)


def enforce(target: Target, outcome: Outcome, *, retry: bool = True) -> None:
    """Record a pause that is due and run its hook. With `retry`, also one that failed before."""
    with target.book.locked():
        if (now := target.standing()).due:
            _switch(target, Kind.PAUSE, reason_to_pause(now))
        if now.due or retry:
            _run_owed_hook(target, outcome)


def _owed_hook(target: Target) -> Event | None:
    """The last pause or resume, if its hook has yet to run."""
    if not (event := target.standing().switch):
        return None
    hook = f"on_{event.kind}"
    # A pause made where there is no hook is still owed one by the machine that has it.
    # So is a resume, if the pause that it lifted had stopped the agent.
    lifted = standing(each for each in target.journal.events() if each.id < event.id).pause
    is_needed = event.kind is Kind.PAUSE or (lifted is not None and "on_pause" in lifted.sent)
    is_owed = hook in event.unsent or (is_needed and hook not in event.sent)
    return event if is_owed and getattr(target.settings, hook) else None


def _run_owed_hook(target: Target, outcome: Outcome) -> None:
    if not (event := _owed_hook(target)):
        return
    hook = f"on_{event.kind}"
    try:
        problem = _run_hook(target, getattr(target.settings, hook), event)
    except OperatorError as error:
        problem = f"did not start. {error}"
    if problem:
        message = f"{hook} {problem.rstrip('.')}. It is tried again on the next run or sync."
        outcome.errors.append(secrets_of(target).mask(message))
        return
    target.journal.save_event(event.having_sent(hook))
    outcome.notes.append(f"{hook} ran.")


def _run_hook(target: Target, hook: str | tuple[str, ...] | WebRequest, event: Event) -> str:
    """What went wrong, if anything. The reason is given as a variable, never in the command."""
    from operator_evals.agents.processes import run_command

    facts = {
        "agent": target.name,
        "event": str(event.kind),
        "reason": event.note,
        "sheet": target.book.address,
    }
    hook = ready_hook(hook)
    if isinstance(hook, WebRequest):
        return call(hook, facts, HOOK_SECONDS)
    env = {f"OPERATOR_EVALS_{name.upper()}": value for name, value in facts.items()}
    folder = target.project.settings.folder
    return asyncio.run(run_command(hook, folder=folder, env=env, timeout=HOOK_SECONDS)).problem


def ready_hook(hook: str | tuple[str, ...] | WebRequest) -> str | tuple[str, ...] | WebRequest:
    """A command as it is, or a request with its `${NAMES}` filled in."""
    if isinstance(hook, str) and _is_an_address(hook):
        hook = WebRequest(hook)
    if isinstance(hook, WebRequest):
        return WebRequest(filled(hook.url), hook.method, filled(hook.headers), filled(hook.body))
    return hook


def _is_an_address(hook: str) -> bool:
    """A lone `${NAME}` may stand for an address or for a command."""
    is_one_word = hook.startswith("${") and len(hook.split()) == 1
    return is_web_address(filled(hook) if is_one_word else hook)
