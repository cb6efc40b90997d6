"""Decides which events raise an alert, and sends each to each destination once."""

from operator_evals.alerts.inert import inert
from operator_evals.alerts.sending import send
from operator_evals.domain.errors import OperatorError
from operator_evals.settings import filled
from operator_evals.workflows.project import Target
from operator_evals.workflows.secrets import secrets_of


def send_alert(target: Target, title: str, body: str) -> str:
    """Send to every destination now. Returns what went wrong, or "".

    The text is masked and made inert here, and the sheet's place is added.
    """
    problems = (_send(target, address, title, body) for address in target.settings.destinations)
    return " ".join(filter(None, problems))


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
        return target.book.workbook.location
    except OperatorError:
        return target.book.address
