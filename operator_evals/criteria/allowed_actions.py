"""Reading the `Allowed actions` cell: `lookup_order; issue_refund (amount <= 50)`."""

import re
from collections.abc import Mapping

from operator_evals.criteria.action_checks import Permission
from operator_evals.criteria.action_grammar import NAME
from operator_evals.criteria.conditions import as_choices, read_conditions
from operator_evals.criteria.sentences import VARIABLE, Masked, mask, undressed
from operator_evals.criteria.tool_names import ANY_TOOL, NO_TOOLS, listed_tools
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt

_ALL = (
    r"(?i:(?:all|any|every)(?: (?:other )?(?:tools?|actions?))?|anything|everything|unrestricted"
    r"|no (?:limits?|restrictions?)|tutt[eio]|qualsiasi|tou(?:s|t|tes)|\*)"
)
_PERMISSION = rf"({_ALL}|{NAME})(?: ?\( ?([^()]*+)\))?(?:[,; ]*[,;] ?(?:and )?| and |$)"


def read_permissions(text: str, variables: Mapping[str, str]) -> tuple[Permission, ...]:
    """Tools are parted by semicolons, commas or lines. One listed twice may meet either limit."""
    if text.strip() == ANY_TOOL:
        return (Permission(ANY_TOOL),)
    masked = mask("; ".join(filter(None, (undressed(line.strip()) for line in text.splitlines()))))
    if masked is None or not masked.text:
        raise _unreadable(text)
    if re.fullmatch(NO_TOOLS, masked.text):
        return ()
    permissions: list[Permission] = []
    at = 0
    while at < len(masked.text):
        found = re.compile(_PERMISSION).match(masked.text, at)
        if not found:
            raise _unreadable(masked.unmasked(masked.text[at:]))
        permissions += _permissions(found, masked, variables)
        at = found.end()
    return tuple(permissions)


def _permissions(
    found: re.Match[str], masked: Masked, variables: Mapping[str, str]
) -> tuple[Permission, ...]:
    """A placeholder may hold one tool, a list of them, or all that this cell could."""
    limits = read_conditions(found[2].strip(), masked, variables) if found[2] else ()
    if limits is None:
        raise _unreadable(masked.unmasked(found[0].rstrip(",; ")))
    if re.fullmatch(_ALL, found[1]):
        return (Permission(ANY_TOOL, as_choices(limits)),)
    named = masked.filled(found[1], variables)
    tools = listed_tools(named)
    is_a_list = tools and not re.fullmatch(f"{NO_TOOLS}|{_ALL}", named.strip())
    if re.fullmatch(VARIABLE, found[1]) and not limits and not is_a_list:
        return read_permissions(named, {})
    return tuple(Permission(tool, as_choices(limits)) for tool in tools or (named,))


def _unreadable(text: str) -> UnreadableText:
    return UnreadableText(
        f'"{excerpt(text)}" is not a list of allowed actions. Write "none", or tools and their '
        'limits as in "lookup_order; issue_refund (amount <= 50)". Quote a value that has spaces.'
    )
