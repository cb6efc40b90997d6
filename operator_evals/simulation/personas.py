"""Who a simulated customer is, and which of them a `Persona` cell asks for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from operator_evals.domain.errors import UnreadableText, misspelt
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import split

DEFAULT = "clear"
_EVERYONE = ("all", "all_personas", "every_persona", "tutti", "tutte", "tous", "toutes")
_DRESS = re.compile(r"^(?:the|an?)_|_(?:customer|user|persona)$")


@dataclass(frozen=True, slots=True)
class Persona:
    """One that a case describes in its own words has only a `description`, and a name from it."""

    name: str
    goal: str = ""
    facts: str = ""
    temper: str = ""
    breaking_point: str = ""
    description: str = ""


def personas_in(text: str, known: Mapping[str, Persona]) -> tuple[Persona, ...]:
    """The personas that the cell names, or the one that it describes. `known` is by `name_of`."""
    whole = name_of(text) or DEFAULT
    if whole in known:
        return (known[whole],)
    if whole in _EVERYONE:
        return tuple(known.values())
    parts = {part: _key(part, known) for part in split(text, r"[,;\n]")}
    strangers = {part: misspelt(key, known) for part, key in parts.items() if key not in known}
    if not strangers:
        return tuple(dict.fromkeys(known[key] for key in parts.values()))
    is_a_list = len(strangers) < len(parts) or all(strangers.values())
    for part, near in strangers.items():
        if near and is_a_list:
            raise UnreadableText(
                f'there is no persona "{excerpt(part)}". Did you mean "{known[near].name}"? '
                "To describe a customer of your own, write a full sentence."
            )
    return (Persona(excerpt(text, 40), description=text),)


def _key(part: str, known: Mapping[str, Persona]) -> str:
    key = name_of(part)
    return key if key in known else _DRESS.sub("", key)
