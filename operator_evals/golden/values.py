"""The short values in a case's row. Each reader takes tidy text, and raises `UnreadableText`."""

import re
from functools import lru_cache

from operator_evals.domain.cases import Severity, Status, Trials
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.domain.verdicts import Result
from operator_evals.golden.ticks import read_tick

MOST_TRIALS = 100

_BLANK_MARKS = frozenset(("-", "–", "—", "n/a", "N/A"))
_SEVERITIES = {
    Severity.CRITICAL: ("critical", "critico", "critica", "critique"),
    Severity.MAJOR: ("major", "maggiore", "majeur", "majeure"),
    Severity.MINOR: ("minor", "minore", "mineur", "mineure"),
}
_STATUSES = {
    Status.ACTIVE: ("active", "attivo", "attiva", "actif"),
    Status.DRAFT: ("draft", "bozza", "brouillon"),
    Status.RETIRED: ("retired", "archived", "ritirato", "ritirata", "retire", "retiree"),
}
_TRIALS = re.compile(r"(?:(\d{1,9})\s*(?:/|of|out\s+of|su|di|sur|de)\s*)?(\d{1,9})(?:[.,]0+)?")
_DATE = re.compile(
    r"\d+[-/.]\d+[-/.]\d+.*|0\d[-/.]\d\d?|\d\d?/0\d|\d\d?[- ][^\W\d]{3,}\.?(-\d+)?"
    r"|[^\W\d]{3,}\.?[- ]\d\d?(, \d+)?|[34]\d{4}"
)


def meant(text: str) -> str:
    """The text, unless it is a dash or `n/a`: a person's ways of leaving a cell blank."""
    return "" if text in _BLANK_MARKS else text


@lru_cache(maxsize=64)
def read_severity(text: str) -> Severity:
    for severity, words in _SEVERITIES.items():
        if name_of(text) in words:
            return severity
    raise UnreadableText(f'"{excerpt(text)}" is not a severity. Use critical, major or minor.')


@lru_cache(maxsize=64)
def read_status(text: str) -> Status:
    for status, words in _STATUSES.items():
        if name_of(text) in words:
            return status
    if text:
        raise UnreadableText(
            f'"{excerpt(text)}" is not a status. Use active, draft or retired; or rename the '
            "column, if it means something else."
        )
    return Status.ACTIVE


def read_trials(text: str) -> Trials:
    if _DATE.fullmatch(text) and not text.casefold().endswith(("times", "trials")):
        raise UnreadableText(
            f'"{text}" is a date, which is what a spreadsheet makes of 2/3. Type 2 of 3 instead.'
        )
    found = _TRIALS.fullmatch(text.casefold())
    if not found:
        raise UnreadableText(
            f'"{excerpt(text)}" is not a number of trials. Type 3 of 3, 2 of 3 or just 5.'
        )
    needed, total = int(found[1] or found[2]), int(found[2])
    if total > MOST_TRIALS:
        raise UnreadableText(f"{total:,} trials is more than the limit. Use {MOST_TRIALS} at most.")
    if not 1 <= needed <= total:
        raise UnreadableText(
            f'"{text}" cannot be run: at least one trial must pass, and no more than all of them. '
            "Type 2 of 3, say, or set Status to draft to leave the case out."
        )
    return Trials(needed, total)


@lru_cache(maxsize=1024)
def read_tags(text: str) -> tuple[str, ...]:
    r"""Tags are parted by commas, semicolons or lines. As in promptfoo, `\,` is a plain comma."""
    tags = (" ".join(tag.replace("\\,", ",").split()) for tag in re.split(r"(?<!\\),|[;\n]", text))
    return tuple(dict.fromkeys(filter(None, tags)))


def read_human_result(text: str) -> Result | None:
    try:
        tick = read_tick(text)
    except UnreadableText:
        raise UnreadableText(
            f'"{excerpt(text)}" is not a clear result. Type PASS or FAIL, or leave it blank.'
        ) from None
    return None if tick is None else Result.PASS if tick else Result.FAIL
