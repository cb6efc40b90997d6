"""`{{event_name}}` stands for a case's value in the column `Event name`."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from operator_evals.domain.errors import UnreadableText, suggestion

PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}")


@lru_cache(maxsize=4096)
def name_of(header: str) -> str:
    """The name that a header, tab or placeholder goes by, whatever its case, accents or spacing."""
    letters = unicodedata.normalize("NFKD", header.casefold())
    unaccented = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    return "_".join(re.findall(r"[^\W_]+", unaccented))


def names_in(template: str) -> list[str]:
    return [name_of(inner) for inner in PLACEHOLDER.findall(template)]


def value_of(placeholder: str, variables: Mapping[str, str]) -> str:
    """The value for the text between the braces. An unknown or empty one is an error."""
    name = name_of(placeholder)
    if name not in variables:
        raise UnreadableText(f"no column gives {{{{{name}}}}}.{suggestion(name, variables)}")
    if not variables[name]:
        raise EmptyPlaceholder(name)
    return variables[name]


def fill(template: str, variables: Mapping[str, str]) -> str:
    """Fill every placeholder, once: a value that itself holds braces stays as it is."""
    return PLACEHOLDER.sub(lambda found: value_of(found[1], variables), template)


def fill_leniently(template: str, variables: Mapping[str, str]) -> str:
    """As `fill`, but braces that name no variable stay, and an empty value is no error."""
    return PLACEHOLDER.sub(lambda found: variables.get(name_of(found[1]), found[0]), template)


class EmptyPlaceholder(UnreadableText):
    """The column exists, so the place to name is the case's empty cell in it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{{{{{name}}}}} is needed, but is empty for this case. Fill it in.")
        self.name = name
