"""An event promoter, and a later version of it with a fault."""

from datetime import date

from operator_evals.samples.briefs import read_brief


def write_post(brief: str) -> str:
    return f"{_invitation(brief)}\nBook your place: {read_brief(brief)['tickets']}"


def write_shorter_post(brief: str) -> str:
    """Someone tidied the closing line, and the ticket link went with it."""
    return f"{_invitation(brief)}\nBook your place today."


def _invitation(brief: str) -> str:
    event = read_brief(brief)
    day = date.fromisoformat(event["date"])
    about = ". ".join(part for part in event.get("notes", "").split(". ") if "://" not in part)
    when = f"{day:%A} {day.day} {day:%B %Y} at {event['time']}"
    return f"Join us for {event['event']} on {when}. {about.rstrip('.')}."
