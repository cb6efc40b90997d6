"""Regular expressions that people type in cells, held to limits of size and time."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from operator_evals.criteria.phrases import composed
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import PLACEHOLDER, value_of
from operator_evals.domain.text import excerpt

if TYPE_CHECKING:
    import regex

SECONDS_TO_MATCH = 1
MOST_REPEATS = 100_000


def read_pattern(typed: str, variables: Mapping[str, str]) -> str | None:
    """The pattern in `/body/flags`, where a placeholder stands for its value as plain text.

    None for `/a/ or /b/`, which is more than one pattern.
    """
    body, _, flags = typed[1:].rpartition("/")
    if re.search(r"(?<!\\)/[a-z]{0,4},? [a-zA-Z/]", body):
        return None
    if unknown := set(flags) - set("imsxgu"):
        raise UnreadableText(f'"{min(unknown)}" is not a flag of a pattern. Use i, m, s or x.')
    body = PLACEHOLDER.sub(lambda name: f"(?:{re.escape(value_of(name[1], variables))})", body)
    # JavaScript's g and u change nothing here.
    pattern = "".join(f"(?{flag})" for flag in flags if flag in "imsx") + body
    _compiled(pattern)
    return pattern


def first_match(pattern: str, text: str) -> str | None:
    """Raises TimeoutError after `SECONDS_TO_MATCH`."""
    found = _compiled(pattern).search(composed(text.strip()), timeout=SECONDS_TO_MATCH)
    return found[0] if found else None


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> regex.Pattern[str]:
    import regex

    shown = f"/{excerpt(pattern)}/"
    if _is_too_big(pattern):
        raise UnreadableText(f"{shown} repeats more than {MOST_REPEATS:,} times. Make it simpler.")
    try:
        return regex.compile(composed(pattern))
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise UnreadableText(
            f"{shown} is not a valid pattern: {error}. Mend it, or use Includes for plain text."
        ) from None


def _is_too_big(pattern: str) -> bool:
    """Compiling writes out each compulsory repeat, and no time limit covers that."""
    sizes, last = [0], 0
    for token in re.findall(r"\\.|\[(?:\\.|[^][\\])*+\]|\{\d{1,12}+(?:,\d*+)?\}|\S", pattern):
        if token == "(":
            sizes.append(0)
            continue
        if repeat := re.match(r"\+|\{(\d+)", token):
            last *= int(repeat[1] or 1)
        else:
            last = sizes.pop() if token == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
        if sizes[-1] > MOST_REPEATS:
            return True
    return False
