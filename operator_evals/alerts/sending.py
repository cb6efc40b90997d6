"""Sends one message to one destination, through Apprise."""

import logging
from typing import TYPE_CHECKING

from operator_evals.domain.errors import OperatorError

if TYPE_CHECKING:
    import apprise


def destination_at(address: str) -> apprise.Apprise:
    """Contacts nobody. Raises `OperatorError`, with nothing of the address in it."""
    import apprise

    # Its log lines quote addresses and servers' answers.
    logging.getLogger("apprise").disabled = True
    destination = apprise.Apprise()
    if not destination.add(address):
        hint = (
            "For a webhook of your own, write jsons:// in place of https://, or json:// for http://."
            if address.lower().startswith("http")
            else "Compare it with the examples in docs/alerts.md."
        )
        raise OperatorError(f"Its address is not one that Apprise knows. {hint}")
    return destination


def send(address: str, title: str, body: str) -> None:
    from apprise import NotifyFormat, NotifyType

    if not destination_at(address).notify(
        body, title, notify_type=NotifyType.WARNING, body_format=NotifyFormat.TEXT
    ):
        raise OperatorError("The service refused it or could not be reached. Check its address.")
