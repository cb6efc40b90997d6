"""Sends one message to one destination, through Apprise."""

import logging

from operator_evals.domain.errors import OperatorError


def send(address: str, title: str, body: str) -> None:
    """Raises `OperatorError`, with nothing of the address in it."""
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
    if not destination.notify(
        body, title, notify_type=apprise.NotifyType.WARNING, body_format=apprise.NotifyFormat.TEXT
    ):
        raise OperatorError("The service refused it or could not be reached. Check its address.")
