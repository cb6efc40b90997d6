"""Reads a schedule, and finds its slots in a time zone whose clocks may change."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from operator_evals.domain.errors import UnreadableText

_EXAMPLES = '"monday 09:00", "daily 07:30", "every 6 hours" or a cron expression: "0 9 * * 1-5"'
_UNITS = {
    **dict.fromkeys(("", "s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
    **dict.fromkeys(("w", "week"), 7 * 86400),
}
_LONGEST = timedelta(days=366)
_LENGTH = re.compile(r"(\d+(?:\.\d+)?)? ?([a-z]*?)(?:(?<=[a-z]{2})s)?")
_NAMED = {"hourly": "0 * * * *", "weekly": "0 0 * * 1", "monthly": "0 0 1 * *"}
_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {"daily": "1-7", "day": "1-7", "weekday": "1-5", "weekend": "6,7"}
_TIME = re.compile(r"\b(\d{1,2})(?:[:.h](\d\d)(?::00)?)? ?([ap]m)?\b")
_FILLERS = ("every", "each", "on", "at", "and")
# Intervals count from a Monday's midnight, so every machine finds the same slots.
_ORIGIN = datetime.fromisoformat("2024-01-01")


@dataclass(frozen=True, slots=True)
class Schedule:
    """Each of `rules` gives the next time on a wall clock.

    One that is `hourly` has slots in every hour, so it goes on through an hour that is repeated.
    """

    rules: tuple[Callable[[datetime], datetime], ...]
    hourly: bool = False

    def after(self, moment: datetime, zone: tzinfo | None) -> datetime:
        """The first slot later than the moment, in UTC. A `zone` of None is this machine's.

        A time that the clocks skip comes as they change. One that they repeat comes once.
        """
        wall = self._following(_wall(moment, zone))
        while (slot := _instant(wall, zone)) <= moment:
            wall = self._following(wall)
        slots = [slot]
        for side in (moment, slot) if self.hourly else ():
            offset = side.astimezone(zone).utcoffset() or timedelta()
            wall = self._following(_wall(moment, UTC) + offset)
            if _wall(steady := (wall - offset).replace(tzinfo=UTC), zone) == wall:
                slots.append(steady)
        return min(slots)

    def _following(self, wall: datetime) -> datetime:
        return min(rule(wall) for rule in self.rules)


def _wall(moment: datetime, zone: tzinfo | None) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None, fold=0)


def _instant(wall: datetime, zone: tzinfo | None) -> datetime:
    while True:
        instant = datetime.fromtimestamp(wall.replace(tzinfo=zone).timestamp(), UTC)
        if _wall(instant, zone) == wall:
            return instant
        wall = wall.replace(second=0) + timedelta(minutes=1)


@lru_cache(maxsize=256)
def read_schedule(text: str) -> Schedule:
    """Raises `UnreadableText`."""
    words = " ".join(text.lower().split()).removeprefix("@")
    words = _NAMED.get(words, words)
    for reader in (_interval, _days_and_times, _cron):
        with suppress(ValueError):
            return reader(words)
    raise UnreadableText(f'"{text}" is not a schedule. Write one like {_EXAMPLES}.')


def read_delay(value: bool | float | str) -> timedelta | None:
    """The setting `confirm_after`; None where it is turned off. Raises `UnreadableText`."""
    if isinstance(value, bool):
        return timedelta(minutes=1) if value else None
    try:
        return _length(str(value).strip().lower())
    except ValueError:
        raise UnreadableText(
            f'"{value}" is not a length of time. Write 90 for seconds, or "2 minutes", or false.'
        ) from None


def _length(words: str) -> timedelta:
    found = _LENGTH.fullmatch(words)
    if not words or not found or found[2] not in _UNITS:
        raise ValueError(words)
    if (seconds := float(found[1] or 1) * _UNITS[found[2]]) > _LONGEST.total_seconds():
        raise ValueError(words)
    return timedelta(seconds=seconds)


def _interval(words: str) -> Schedule:
    every, _, length = words.partition(" ")
    step = _length(length)
    if every not in _FILLERS[:2] or length[-1].isdigit() or step.microseconds or not step:
        raise ValueError(words)

    def following(wall: datetime) -> datetime:
        return _ORIGIN + ((wall - _ORIGIN) // step + 1) * step

    return Schedule((following,), hourly=step <= timedelta(hours=1))


def _days_and_times(words: str) -> Schedule:
    if re.match(r"(every|each) \d+ ", words):
        raise ValueError(words)  # In "every 2 days at 9:00", the 2 is no hour.
    words = words.replace("noon", "12:00").replace("midnight", "00:00")
    times = [_time(*found) for found in _TIME.findall(words)]
    rest = re.sub(r" ?(?:-|–|\bto\b) ?", "-", _TIME.sub(" ", words))
    names = [word for word in re.findall(r"[^\s,&]+", rest) if word not in _FILLERS]
    days = [_days(name) for name in names if name != "weekly"]
    # Bare numbers are a cron expression, or a mistake, sooner than hours.
    if not days and (names or not re.search(r"\d(:| ?[ap]m)", words)):
        raise ValueError(words)
    week = ",".join(days) or "*"
    crons = [f"{minute} {hour} * * {week}" for hour, minute in times or [(0, 0)]]
    return Schedule(tuple(rule for cron in crons for rule in _cron(cron).rules))


def _time(hour: str, minute: str, half: str) -> tuple[int, int]:
    if not half:
        return int(hour), int(minute or 0)
    if not 1 <= int(hour) <= 12:
        raise ValueError(hour)
    return int(hour) % 12 + (12 if half == "pm" else 0), int(minute or 0)


def _days(name: str) -> str:
    """`mondays`, `tues`, `mon-fri` or `weekdays`, as cron writes it."""
    if known := _DAYS.get(name.removesuffix("s")):
        return known
    start, _, end = name.partition("-")
    first, last = _weekday(start), _weekday(end or start)
    return ",".join(str((first + day) % 7 + 1) for day in range((last - first) % 7 + 1))


def _weekday(name: str) -> int:
    stem = name.removesuffix("s")
    return [len(stem) >= 3 and day.startswith(stem) for day in _WEEK].index(True)


def _cron(expression: str) -> Schedule:
    from cronsim import CronSim, CronSimError

    try:
        cron = CronSim(expression, _ORIGIN)
        next(cron)
    except CronSimError, StopIteration:
        raise ValueError(expression) from None
    return Schedule((lambda wall: next(CronSim(expression, wall)),), hourly=len(cron.hours) == 24)
