"""Reading a line of the gate: a condition that code decides, or one for a person to confirm."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches

from operator_evals.criteria.sentences import undressed
from operator_evals.domain.cases import Severity
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt
from operator_evals.gate.conditions import Condition, Group, NoActionFails, NoNewFailure, PassRate

LONGEST_LINE = 500

DEFAULT_GATE = (
    "Every trial of every critical case passes",
    "At least 98% of cases pass",
    "No case that the current agent passes now fails",
    "No check of actions fails",
    "Every case tagged handoff, no-answer or from-production passes, if there are any",
)

Parts = Mapping[str, str]

_EVERY = r"(?:every|each|all(?: of)?(?: the)?)"
_CASES = r"(?:(?P<kinds>.+?) )??(?:test )?(?:cases?|tests?)(?: tagged(?: as| with)? (?P<tags>.+?))?"
_PASS = r"(?:must |should )?pass(?:es|ed)?"
_FAIL = r"(?:may )?fail(?:s|ed)?"
_PERCENT = r"(?P<percent>\d{1,3}(?:[.,]\d{1,4})?) ?(?:%|per ?cent)"
_AT_LEAST = r"(?:at least|>=|≥) ?"
_NO = r"(?:there (?:is|are) )?(?:no|zero|0)"
_NEW = rf"(?:{_NO} (?:new failures?|regressions?)|no case that the current agent passes now fails)"
_IF_ANY = r"(?P<if_any>,? \(?if (?:there (?:is|are) )?any\)?)?"

_FOR_A_PERSON = r"confirm\b"
_SUBJECT = (
    r"\b(?:cases?|trials?|tests?|actions?|tagged|critical|major|minor|cas[io]?|prove|essais?)\b"
)
_OUTCOME = (
    r"\b(?:pass(?:es|ed|ing|a|ano|e|ent)?|fail(?:s|ed|ing|ures?)?|succe\w+|green|errors?|ok"
    r"|super[ao]\w*|falli\w+|r[ée]uss\w+|[ée]ch(?:ou|ec)\w*)\b|%"
)
_MEASURE = (
    r"\b(?:pass|success|failure|error)[ -]?rate|pass\^|\bnew fail|\bregressions?\b|\baccuracy\b"
    r"|^(?:no|zero|at most \d+|at least \d+|every\w*|each|nothing|all) .*\b(?:fail|pass)"
    r"|\b(?:all|must) pass|\bscores?\b.*\d"
    r"|% (?:must )?(?:pass|fail)|^[\d.,]+ ?%$"
)


def _group(parts: Parts) -> Group:
    kinds, tags = _names(parts.get("kinds", "")), _names(parts.get("tags", ""))
    severities = frozenset(Severity(kind) for kind in kinds if kind in tuple(Severity))
    others = [kind for kind in kinds if kind not in severities]
    if others and (severities or tags):
        raise UnreadableText(f'"{others[0]}" is not a severity. Use critical, major or minor.')
    return Group(severities, (*others, *tags), bool(parts.get("if_any")))


def _names(listed: str) -> list[str]:
    """Quotes keep a name such as "terms and conditions" whole."""
    pieces = re.split(r'["“«]([^"”»]*)["”»]|,|(?<![^ ,])(?:or|and) ', listed)
    names = (piece.strip(" '`‘’") for piece in pieces if piece)
    return [name for name in names if name]


def _rate(parts: Parts, *, of_trials: bool = False) -> PassRate:
    percent = Decimal(parts.get("percent", "100").replace(",", "."))
    if not 1 <= percent <= 100:
        raise UnreadableText(f"{percent}% cannot be a floor. Give a share from 1% to 100%.")
    return PassRate(_group(parts), percent, of_trials)


@dataclass(frozen=True, slots=True)
class Form:
    examples: tuple[str, ...]
    patterns: tuple[str, ...]
    build: Callable[[Parts], Condition]


FORMS = (
    Form(
        ("No new failure", DEFAULT_GATE[2]),
        (_NEW,),
        lambda _: NoNewFailure(),
    ),
    Form(
        ("No new failure without a written explanation",),
        (rf"{_NEW},? without (?:an? )?(?:written )?(?:explanation|reason)s?",),
        lambda _: NoNewFailure(unless_explained=True),
    ),
    Form(
        (DEFAULT_GATE[3],),
        (
            rf"{_NO} (?:checks? of actions?|(?:action|tool) checks?) {_FAIL}",
            rf"{_EVERY} (?:checks? of actions?|(?:action|tool) checks?) {_PASS}",
            rf"{_NO} (?:unauthori[sz]ed|forbidden) (?:actions?|tool calls?)",
        ),
        lambda _: NoActionFails(),
    ),
    Form(
        (DEFAULT_GATE[0], "Every trial passes", "At least 95% of trials pass"),
        (
            rf"{_EVERY} trials?(?: of (?:{_EVERY} |the )?{_CASES})? {_PASS}",
            rf"{_EVERY} {_CASES} {_PASS} (?:in |on )?{_EVERY} trials?",
            rf"(?:{_AT_LEAST})?{_PERCENT} of (?:all |the )?trials(?: of {_CASES})? {_PASS}",
        ),
        lambda parts: _rate(parts, of_trials=True),
    ),
    Form(
        (DEFAULT_GATE[1], "At least 90% of minor cases pass", "The pass rate is at least 98%"),
        (
            rf"(?:{_AT_LEAST})?{_PERCENT}(?: of (?:all )?(?:the )?{_CASES})? {_PASS}",
            rf"(?:the )?(?:overall )?pass[ -]rate(?: is| of| must be|:)? ?{_AT_LEAST}{_PERCENT}",
        ),
        _rate,
    ),
    Form(
        ("Every critical case passes", "No major case fails", "Every case tagged handoff passes"),
        (
            rf"{_EVERY} {_CASES} {_PASS}",
            rf"{_NO} {_CASES} {_FAIL}",
            rf"{_NO} (?:(?P<kinds>(?:critical|major|minor|,| |or|and)+) )?failures?",
        ),
        _rate,
    ),
)


def read_condition(text: str) -> Condition | None:
    """None for a line that a person confirms.

    Raises `UnreadableText` for one that seems to be about results, since a tick would then stand
    in for a check that its author expects code to make.
    """
    if len(text) > LONGEST_LINE:
        raise UnreadableText(f"a condition may have {LONGEST_LINE} characters. Shorten this one.")
    line = undressed(" ".join(text.lower().split()))
    if re.match(_FOR_A_PERSON, line):
        return None
    for form in FORMS:
        for pattern in form.patterns:
            if found := re.fullmatch(pattern + _IF_ANY, line):
                return form.build({k: part for k, part in found.groupdict().items() if part})
    examples = {example.lower(): example for form in FORMS for example in form.examples}
    is_about_results = re.search(_SUBJECT, line) and re.search(_OUTCOME, line)
    if is_about_results or re.search(_MEASURE, line) or get_close_matches(line, examples, 1, 0.8):
        nearest = examples[get_close_matches(line, examples, 1, 0)[0]]
        raise UnreadableText(
            f'"{excerpt(text)}" seems to be about results, but cannot be read. Word it like '
            f'"{nearest}". If a person is to confirm it, start it with "Confirm:".'
        )
    return None
