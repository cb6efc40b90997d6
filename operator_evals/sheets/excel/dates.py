"""Dates and times, which a workbook stores as numbers of days."""

from datetime import datetime, timedelta

_DAY = timedelta(days=1)
_START_1900 = datetime.fromisoformat("1899-12-30")
_START_1904 = datetime.fromisoformat("1904-01-01")
# Excel believes in 29 February 1900, so the days before this one are numbered one lower.
_MARCH_1900 = 61


def to_days(moment: datetime, from_1904: bool) -> float:
    days = (moment.replace(tzinfo=None) - (_START_1904 if from_1904 else _START_1900)) / _DAY
    return days - 1 if days < _MARCH_1900 and not from_1904 else days


def iso_to_days(text: str, from_1904: bool) -> float:
    """Strict workbooks spell out their dates, and their times too."""
    if ":" in text[:4]:
        return to_days(datetime.fromisoformat(f"1904-01-01T{text.lstrip('T')}"), from_1904=True)
    return to_days(datetime.fromisoformat(text), from_1904)


def date_text(days: float, from_1904: bool) -> str:
    whole = _seconds(days) // 86_400
    start = _START_1904 if from_1904 else _START_1900 + _DAY * (whole < _MARCH_1900)
    return (start + _DAY * whole).date().isoformat()


def clock_text(days: float, with_seconds: bool, elapsed: bool = False) -> str:
    """`18:30`, or `18:30:05` where there are seconds to show. Elapsed time may pass 24 hours."""
    minutes, seconds = divmod(_seconds(abs(days)), 60)
    hours, minutes = divmod(minutes, 60)
    text = f"{'-' * (days < 0)}{hours if elapsed else hours % 24:02}:{minutes:02}"
    return f"{text}:{seconds:02}" if with_seconds and seconds else text


def _seconds(days: float) -> int:
    return round(days * 86_400)
