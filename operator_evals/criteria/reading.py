"""From a cell's sentence to a criterion, and what other packages may ask about one."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from operator_evals.criteria.action_checks import (
    ActionCheck,
    Calls,
    CallsBefore,
    CallsEach,
    CallsOnly,
)
from operator_evals.criteria.action_grammar import tools_called_in
from operator_evals.criteria.allowed_actions import read_permissions
from operator_evals.criteria.form import Form, Parts, Reads
from operator_evals.criteria.forms import FORMS
from operator_evals.criteria.phrases import has_phrase
from operator_evals.criteria.sentences import Masked, cores, mask, undressed
from operator_evals.criteria.text_checks import AllLinksWork
from operator_evals.criteria.tool_names import ANY_TOOL
from operator_evals.domain.cases import Check, Criterion
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import fill, name_of, names_in, value_of
from operator_evals.domain.text import excerpt

_PASS_MARK = re.compile(
    r"(?:the )?(?:pass(?:ing)?[ -]?mark|pass(?:ing)? (?:score|threshold)(?= ?[:=]| \d)"
    r"|soglia(?: di (?:superamento|sufficienza)|(?= ?[:=]| \d))|punteggio minimo"
    r"|seuil(?: de r[ée]ussite|(?= ?[:=]| \d))|note (?:de passage|minimale))\b(.*)"
)
_SCORE = re.compile(
    r" ?(?:[:=–—-]|is)? ?(?:at least |almeno |au moins )?(\d{1,4})"
    r" ?(?:/|of|out of|su|di|sur|de) ?(\d{1,4})(?: criteria| criteri| critères| checks| yes)?"
)


class Limit(NamedTuple):
    """A comparison on a tool's argument. `value` is text, or a list or object typed as JSON."""

    tool: str
    argument: str
    sign: str
    value: Any


class Recognised(NamedTuple):
    form: Form
    groups: Mapping[str, str]
    masked: Masked


def read_criterion(
    text: str, variables: Mapping[str, str], headers: Mapping[str, str], *, required: bool = False
) -> Criterion:
    """The criterion for one case. `variables` and `headers` are keyed by placeholder name.

    Raises UnreadableText for an unknown or empty placeholder, a bad regex or an impossible range.
    """
    text = text.strip()
    placeholders, mentioned = _names(text, tuple(variables))
    values = tuple(
        [(name, variables.get(name) or value_of(name, variables)) for name in placeholders]
    )
    question, check, is_action = _read(text, values)
    facts = {headers.get(name, name): variables[name] for name in mentioned if variables[name]}
    return Criterion(text, question, check, required or is_action, facts)


def read_allowed_actions(text: str, variables: Mapping[str, str]) -> Criterion:
    """The required criterion for a cell such as `lookup_order; issue_refund (amount <= 50)`."""
    label = f"Allowed actions: {text.strip()}"
    question = fill(label, variables)
    return Criterion(label, question, CallsOnly(read_permissions(text, variables)), required=True)


@lru_cache(maxsize=4096)
def read_pass_mark(text: str) -> tuple[int, int] | None:
    """`(4, 5)` for `Pass mark: 4 of 5`; None for a line that is no pass mark."""
    line = _PASS_MARK.match(undressed(" ".join(text.lower().split())))
    if not line:
        return None
    score = _SCORE.fullmatch(line[1].replace("*", ""))
    if not score or not 0 < int(score[1]) <= int(score[2]):
        raise UnreadableText(
            f'"{excerpt(text)}" is not a pass mark. '
            'Say how many criteria must be YES, from 1 to all of them, as in "Pass mark: 4 of 5".'
        )
    return int(score[1]), int(score[2])


@lru_cache(maxsize=4096)
def recognise(text: str) -> Recognised | None:
    """The form that the whole sentence has, whatever its placeholders turn out to hold."""
    if (masked := mask(text)) is None:
        return None
    for core in cores(masked):
        for form in FORMS:
            if core.is_about_every_reply and form.reads is not Reads.EVERY_REPLY:
                continue
            for pattern in form.patterns:
                if found := re.fullmatch(pattern, core.text, re.IGNORECASE):
                    always = {"always": "always"} if core.says_always else {}
                    return Recognised(form, found.groupdict("") | always, masked)
    return None


def asks_for_links(criterion: Criterion) -> bool:
    """Whether `Evidence.links` must be filled in before this criterion is decided."""
    return isinstance(criterion.check, AllLinksWork)


def is_about_actions(criterion: Criterion) -> bool:
    """Whether code decides it from calls or state, or it asks the judge about a named tool."""
    return _is_action(criterion.text, criterion.check)


def tools_named(criterion: Criterion) -> set[str]:
    if isinstance(criterion.check, Calls | CallsEach | CallsBefore | CallsOnly):
        return {tool for tool in criterion.check.tools if ANY_TOOL not in tool}
    return set() if criterion.check else set(_tools_in(criterion.text))


def limits_of(criterion: Criterion) -> list[Limit]:
    """The comparisons in `Calls … with`, `Never calls … with` or `Allowed actions`."""
    match criterion.check:
        case Calls(tools, conditions):
            return [
                Limit(tool, each.path, each.sign, each.value)
                for tool in tools
                for each in conditions
            ]
        case CallsOnly(permissions):
            return [
                Limit(permission.tool, each.path, each.sign, each.value)
                for permission in permissions
                for each in permission.limits
            ]
    return []


@lru_cache(maxsize=4096)
def _names(text: str, columns: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The sentence's placeholders, and the columns that it mentions in any way."""
    words = name_of(text)
    mentioned = (
        name
        for name in columns
        if name and (has_phrase(words, name) or f"_{name}s_" in f"_{words}_")
    )
    return tuple(dict.fromkeys(names_in(text))), tuple(mentioned)


@lru_cache(maxsize=4096)
def _read(text: str, values: tuple[tuple[str, str], ...]) -> tuple[str, Check | None, bool]:
    variables = dict(values)
    found = recognise(text)
    check = found.form.build(Parts(found.groups, found.masked, variables)) if found else None
    return fill(text, variables), check, _is_action(text, check)


def _is_action(text: str, check: Check | None) -> bool:
    return isinstance(check, ActionCheck) if check else bool(_tools_in(text))


@lru_cache(maxsize=4096)
def _tools_in(text: str) -> frozenset[str]:
    return frozenset(tools_called_in(masked) if (masked := mask(text)) else ())
