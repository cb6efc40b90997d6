"""Raises the alerts that events call for, and sends each to each destination once."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from operator_evals.alerts import topics, wording
from operator_evals.alerts.inert import inert
from operator_evals.alerts.sending import send
from operator_evals.alerts.topics import Topic
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Event, Kind
from operator_evals.domain.outcome import Outcome
from operator_evals.pause import standing
from operator_evals.settings import filled
from operator_evals.workflows.books.intake import copy_runs_made_elsewhere
from operator_evals.workflows.monitoring.drift import drift_of
from operator_evals.workflows.monitoring.due import confirmation_at, last_full_run
from operator_evals.workflows.project import Target
from operator_evals.workflows.secrets import secrets_of

TRIED_FOR = timedelta(days=30)
# If the scheduler died before it could confirm a failure, whoever comes next tells of it.
_WAITS_FOR_CONFIRMATION = timedelta(hours=1)


def send_alert(target: Target, title: str, body: str) -> str:
    """Send to every destination now. Returns what went wrong, or "".

    The text is masked and made inert here, and the sheet's place is added.
    """
    problems = (_send(target, address, title, body) for address in target.settings.destinations)
    return " ".join(filter(None, problems))


def raise_alert(target: Target, run: Event) -> None:
    """Record the alert that a run calls for, if any. A failure's alert tells of drift too."""
    if not target.settings.destinations or not run.is_full_run:
        return
    events = target.journal.events()
    topic = topics.trouble_in(run, events)
    if not topic and not run.failed and _is_a_new_shift(target, run, events):
        topic = Topic.DRIFT
    if topic:
        target.journal.save_event(topics.raised(run, topic))


def raise_alert_for_ticks(target: Target) -> None:
    """A reviewer's late NO can turn the last run into a failure."""
    run = last_full_run(target.journal.events())
    if run and run.failed and not run.checked and run in target.journal.unsettled():
        raise_alert(target, run)


def _is_a_new_shift(target: Target, run: Event, events: Sequence[Event]) -> bool:
    def shifts(of: Event) -> set[tuple[str, bool]]:
        flags = drift_of(target.journal, of.id).flags
        return {(flag.measure, flag.latest > flag.usual) for flag in flags}

    shifted = shifts(run)
    earlier = [each for each in events if each.is_full_run and each.cases and each.id < run.id]
    # Looking back further than one run keeps a shift near the threshold from alerting twice.
    for before in earlier[-3:] if shifted else ():
        shifted -= shifts(before)
    return bool(shifted) and not topics.was_raised(run, Topic.DRIFT)


def owed_alerts(target: Target) -> list[tuple[str, Topic]]:
    """The id of each event with an alert to send now, oldest first."""
    if not target.settings.destinations:
        return []
    events, now = target.journal.events(), datetime.now(UTC)
    confirmed_at = confirmation_at(target.settings, events)
    is_waiting = confirmed_at and now < confirmed_at + _WAITS_FOR_CONFIRMATION
    held = last_full_run(events) if is_waiting else None
    return [
        (event.id, topic)
        for event in events
        if event.unsent and event is not held and now - event.at < TRIED_FOR
        for topic in Topic
        if topic in event.unsent
    ]


def send_owed_alerts(target: Target, outcome: Outcome) -> None:
    """The caller holds the book's lock. An alert that fails is a warning, and stays owed."""
    down: set[str] = set()
    for event_id, topic in owed_alerts(target):
        events = target.journal.events()
        event = next(each for each in events if each.id == event_id)
        if topic is Topic.FAILURE and topics.is_told_later(event, events):
            event = event.having_sent(f"{topic} within the next")
            target.journal.save_event(topics.closed(event, topic))
            continue
        receipts = {to: topics.receipt(topic, to) for to in target.settings.destinations}
        title, body = _message(target, topic, event, events)
        for address, receipt in receipts.items():
            if receipt in event.sent or address in down:
                continue
            if problem := _send(target, address, title, body):
                down.add(address)
                outcome.warnings.insert(0, f"{problem} It is tried again on the next run or sync.")
            else:
                event = event.having_sent(receipt)
                target.journal.save_event(event)
        if set(receipts.values()) <= set(event.sent):
            target.journal.save_event(topics.closed(event, topic))
            outcome.notes.append(f"Alert sent: {title}.")


def _message(
    target: Target, topic: Topic, event: Event, events: Sequence[Event]
) -> tuple[str, str]:
    run = event if event.kind is Kind.RUN else None
    if event.kind is Kind.PAUSE:
        before = standing(each for each in events if each.id < event.id)
        # A log's streak may have ended within the very run that pauses it.
        run = before.failures[-1] if before.failures else before.last_run if before.due else None
    grounds = None
    if run:
        if run.cases and not target.journal.outcomes(run.id):
            with suppress(OperatorError):
                copy_runs_made_elsewhere(target.book, target.book.snapshot())
        drift = [flag.sentence for flag in drift_of(target.journal, run.id).flags]
        grounds = wording.Grounds(run, target.journal.results(run.id), drift)
    zone = target.book.zone(target.name)
    return wording.title(topic, target.name), wording.body(topic, event, grounds, events, zone)


def _send(target: Target, address: str, title: str, body: str) -> str:
    mask = secrets_of(target).mask
    try:
        send(filled(address), inert(mask(title)), f"{inert(mask(body))}\nSheet: {_place(target)}")
    except OperatorError as error:
        number = target.settings.destinations.index(address) + 1
        return f"An alert was not sent to address {number} in notify. {error}"
    return ""


def _place(target: Target) -> str:
    try:
        target.project.address(target.settings.sheet)
        return target.book.workbook.location
    except OperatorError:
        return target.settings.sheet
