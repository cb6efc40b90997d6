import random
import time
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.errors import OperatorError, UnreadableText
from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.domain.settings import AgentSettings
from operator_evals.schedules import read_delay, read_schedule
from operator_evals.settings import load_settings
from operator_evals.workflows.monitoring.due import is_overdue, next_run, next_turn

FRIDAY = datetime(2027, 1, 1, 10, tzinfo=UTC)
STEP = timedelta(minutes=15)
NEW_YORK = ZoneInfo("America/New_York")


def slots(text, number, start=FRIDAY, zone=UTC):
    found = [start]
    for _ in range(number):
        found.append(read_schedule(text).after(found[-1], zone))
    return found[1:]


def run_at(moment, scope=Scope.ALL):
    return Event(f"{moment:%Y%m%d-%H%M%S-%f}-0000", Kind.RUN, "bot", scope=scope)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("monday 09:00", "Mon 04 09:00, Mon 11 09:00"),
        ("Every Monday at 9am", "Mon 04 09:00, Mon 11 09:00"),
        ("weekly on mondays at 9", "Mon 04 09:00, Mon 11 09:00"),
        ("tues, thurs 5:30 PM", "Tue 05 17:30, Thu 07 17:30"),
        ("mon-fri 8.15", "Mon 04 08:15, Tue 05 08:15"),
        ("saturday to sunday at noon", "Sat 02 12:00, Sun 03 12:00"),
        ("weekdays 12am", "Mon 04 00:00, Tue 05 00:00"),
        ("daily 07:30", "Sat 02 07:30, Sun 03 07:30"),
        ("every day at 07:30 and 19:00", "Fri 01 19:00, Sat 02 07:30"),
        ("07:30", "Sat 02 07:30, Sun 03 07:30"),
        ("daily", "Sat 02 00:00, Sun 03 00:00"),
        ("@hourly", "Fri 01 11:00, Fri 01 12:00"),
        ("every hour", "Fri 01 11:00, Fri 01 12:00"),
        ("every 6 hours", "Fri 01 12:00, Fri 01 18:00"),
        ("every 15min", "Fri 01 10:15, Fri 01 10:30"),
        ("every 30 seconds", "Fri 01 10:00, Fri 01 10:01"),
        ("every week", "Mon 04 00:00, Mon 11 00:00"),
        ("0 9 * * 1-5", "Mon 04 09:00, Tue 05 09:00"),
        ("0 9 * * MON", "Mon 04 09:00, Mon 11 09:00"),
        ("*/20 * * * *", "Fri 01 10:20, Fri 01 10:40"),
        ("5 4 3 2 1", "Mon 01 04:05, Wed 03 04:05"),
    ],
)
def test_a_schedule_is_read_as_people_write_it(text, expected):
    assert ", ".join(f"{slot:%a %d %H:%M}" for slot in slots(text, 2)) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("mondy 9:00", "monday 25:00", "daily 7:75", "daily 13pm", "every", "every 6", "9"),
        *("every 0 hours", "every 2 days at 9:00", "every 2 mondays", "monday 9:00 CET"),
        *("0 9 * *", "0 0 30 2 *", "every 9999999999999 days", "every 5 months", "every 5 ms"),
    ],
)
def test_a_schedule_that_is_unclear_is_refused(text):
    with pytest.raises(UnreadableText, match="monday 09:00"):
        read_schedule(text)


@given(st.lists(st.sampled_from([*"0159:*/-, ", "every ", "mon", "daily ", "pm", " hours"])))
def test_any_text_is_refused_or_has_a_next_slot(pieces):
    try:
        schedule = read_schedule("".join(pieces))
    except UnreadableText:
        return
    assert schedule.after(FRIDAY, NEW_YORK) > FRIDAY


@pytest.mark.parametrize(
    ("value", "seconds"), [(True, 60), (0, 0), (1.5, 1.5), ("2 minutes", 120), ("30s", 30)]
)
def test_the_wait_for_a_confirmation_is_seconds_or_words(value, seconds):
    assert read_delay(value) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('schedule = "now and then"', "is not a schedule. Write one like"),
        ("confirm_after = -5", "is not a length of time"),
        ('notify = "hunter2hunter2"', "notify takes addresses"),
        ('heartbeat = "hunter2hunter2"', "heartbeat must start with https://"),
        ('on_pause = { url = "https://a.example", metod = "PUT" }', 'Did you mean "method"'),
        ('on_pause = { method = "PUT" }', "url"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, said):
    file = tmp_path / "operator-evals.toml"
    file.write_text(f'[agents.bot]\nsheet = "a.xlsx"\n{line}', encoding="utf-8")
    with pytest.raises(OperatorError, match=said) as error:
        load_settings(file)
    assert "agents.bot" in str(error.value)
    assert "hunter2" not in str(error.value)


@cache
def clock_readings(zone):
    """Each quarter of an hour in a year, with what the clock showed and the times that it passed.

    Found by watching a clock, so that it shares no reasoning with the code under test.
    """
    readings, moment = [], FRIDAY
    furthest = moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)
    for _ in range(365 * 96):
        moment += STEP
        shown, passed = moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None), []
        while furthest < shown:
            passed.append(furthest := furthest + STEP)
        readings.append((moment, shown, passed))
    return readings


KINDS = {
    "monday 09:00": lambda t: (t.weekday(), t.hour, t.minute) == (0, 9, 0),
    "daily 02:30": lambda t: (t.hour, t.minute) == (2, 30),
    "daily 01:30": lambda t: (t.hour, t.minute) == (1, 30),
    "every 6 hours": lambda t: t.hour % 6 == 0 and t.minute == 0,
    "15 0-3 * * 0": lambda t: t.weekday() == 6 and t.hour <= 3 and t.minute == 15,
    "every 30 minutes": lambda t: t.minute % 30 == 0,
}


@pytest.mark.parametrize("text", KINDS)
@pytest.mark.parametrize(
    "zone", ["America/New_York", "Europe/Rome", "Australia/Lord_Howe", "America/Santiago"]
)
def test_in_a_year_each_slot_runs_once_or_is_caught_up_once(zone, text):
    expected = [
        moment
        for moment, shown, passed in clock_readings(zone)
        if any(map(KINDS[text], [shown, *passed] if "minutes" in text else passed))
    ]
    settings, chance = AgentSettings("a.xlsx", schedule=text, timezone=zone), random.Random(7)
    # Nothing but the last run is kept from one poll to the next, so each is also a restart.
    now = before = FRIDAY
    due, caught_up = next_turn(settings, [run_at(now)], now).at, 0
    while now < FRIDAY + timedelta(days=360):
        sleeps = chance.random() < 0.0005 and now.month not in (3, 4, 9, 10, 11)
        now += timedelta(seconds=chance.uniform(1, 16 * 86400 if sleeps else 1700))
        passed = bisect_right(expected, now) - bisect_right(expected, before)
        assert (due <= now) == (passed > 0) or now > expected[-1], (now, due)
        if due <= now:
            due = next_turn(settings, [run_at(now)], now).at
            caught_up += passed > 1
        before = now
    assert caught_up or text == "monday 09:00"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the machine's zone cannot be changed")
@pytest.mark.parametrize("text", ["daily 02:30", "daily 01:30", "every 30 minutes"])
@pytest.mark.parametrize("day", [(3, 13), (11, 6)])
def test_the_machines_own_zone_follows_clock_changes_too(monkeypatch, text, day):
    start = datetime(2027, *day, 23, tzinfo=UTC)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", NEW_YORK.key)
        time.tzset()
        local = slots(text, 30, start, None)
    time.tzset()
    assert local == slots(text, 30, start, NEW_YORK)


def test_only_a_full_run_uses_up_a_slot():
    settings = AgentSettings("a.xlsx", schedule="monday 09:00", timezone="UTC")
    monday = datetime(2027, 1, 4, 9, tzinfo=UTC)
    others = [run_at(monday + STEP, scope) for scope in (Scope.SOME, Scope.REGRADE, Scope.GATE)]
    assert next_run(settings, others) is None
    assert next_turn(settings, others, monday).at < monday
    assert next_run(settings, [run_at(FRIDAY), *others]) == monday
    assert not is_overdue(settings, [run_at(FRIDAY)], monday + STEP)
    assert is_overdue(settings, [run_at(FRIDAY)], monday + timedelta(days=1))
