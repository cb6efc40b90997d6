"""Dates and times in the spellings that have only one reading."""

import re
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

_MOMENT = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)?(?:(?(day)[t ])(?P<hour>\d\d?)"
    r"(?P<rest>:\d\d(?::\d\d(?:\.\d{1,9})?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>z|[+-]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)


class Moment(NamedTuple):
    """A day, a time of day, or both."""

    day: date | None
    clock: time | None

    def agrees_with(self, other: Moment) -> bool:
        """In the parts that both have. Times compare as written unless both have a zone."""
        if self.clock and other.clock and self.clock.tzinfo and other.clock.tzinfo:
            if self.day and other.day:
                ours = datetime.combine(self.day, self.clock)
                return ours == datetime.combine(other.day, other.clock)
            return self.clock == other.clock
        if self.day and other.day and self.day != other.day:
            return False
        if self.clock and other.clock:
            return self.clock.replace(tzinfo=UTC) == other.clock.replace(tzinfo=UTC)
        return bool(self.day and other.day)

    def covers(self, other: Moment) -> bool:
        """Whether this has every part that the other has."""
        return bool((self.day or not other.day) and (self.clock or not other.clock))


def as_moment(value: Any) -> Moment | None:
    """`2027-02-10`, `9:00`, `6:30 pm`, `2027-02-10T18:30:00Z` and their like."""
    found = _MOMENT.fullmatch(value.strip()) if isinstance(value, str) else None
    if not found or not found[0] or (found["hour"] and not (found["rest"] or found["half"])):
        return None
    try:
        day = date.fromisoformat(found["day"]) if found["day"] else None
        return Moment(day, _clock(found) if found["hour"] else None)
    except ValueError:
        return None


def _clock(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"] in "pP" else 0)
    return time.fromisoformat(f"{hour:02}{found['rest'] or ':00'}{found['zone'] or ''}".upper())
