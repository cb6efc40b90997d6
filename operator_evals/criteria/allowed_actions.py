"""Reading the `Allowed actions` cell: `lookup_order; issue_refund (amount <= 50)`."""

import re
from collections.abc import Mapping

from operator_evals.criteria.action_checks import Permission
from operator_evals.criteria.action_grammar import NAME
from operator_evals.criteria.conditions import read_conditions
from operator_evals.criteria.sentences import Masked, mask, undressed
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt

_NONE = r"(?i)none|nothing|no (?:tools?|actions?)|nessun[oa]?|aucune?"
_PERMISSION = rf"({NAME})(?: ?\( ?([^()]*+)\))?(?:[,; ]*[,;] ?(?:and )?| and |$)"


def read_permissions(text: str, variables: Mapping[str, str]) -> tuple[Permission, ...]:
    """Tools are parted by semicolons, commas or lines. One listed twice may meet either limit."""
    masked = mask("; ".join(filter(None, (undressed(line.strip()) for line in text.splitlines()))))
    if masked is None or not masked.text:
        raise _unreadable(text)
    if re.fullmatch(_NONE, masked.text):
        return ()
    permissions = []
    at = 0
    while at < len(masked.text):
        found = re.compile(_PERMISSION).match(masked.text, at)
        if not found:
            raise _unreadable(masked.unmasked(masked.text[at:]))
        permissions.append(_permission(found, masked, variables))
        at = found.end()
    return tuple(permissions)


def _permission(found: re.Match[str], masked: Masked, variables: Mapping[str, str]) -> Permission:
    limits = read_conditions(found[2].strip(), masked, variables) if found[2] else ()
    if limits is None:
        raise _unreadable(masked.unmasked(found[0].rstrip(",; ")))
    return Permission(masked.filled(found[1], variables), limits)


def _unreadable(text: str) -> UnreadableText:
    return UnreadableText(
        f'"{excerpt(text)}" is not a list of allowed actions. Write "none", or tools and their '
        'limits as in "lookup_order; issue_refund (amount <= 50)". Quote a value that has spaces.'
    )
