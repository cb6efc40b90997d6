r"""Placeholders in an input or an expected answer, where braces may also be just braces.

`{{7*7}}` and `{{"a": 1}}` name no column, so they stay. `\{{name}}` gives `{{name}}` as it is.
"""

import re
from collections.abc import Mapping

from operator_evals.domain.placeholders import name_of

_BRACES = re.compile(r"(\\?)\{\{([^{}]+)\}\}")
_NAME = re.compile(r"\s*[^\W\d][\w\s-]*")


def fill_known(text: str, values: Mapping[str, str]) -> tuple[str, list[str]]:
    """The text filled in, and the names that were left as typed for want of a value."""
    unfilled: list[str] = []

    def value(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        name = name_of(found[2])
        if values.get(name):
            return values[name]
        if name in values or _NAME.fullmatch(found[2]):
            unfilled.append(name)
        return found[0]

    return _BRACES.sub(value, text), unfilled
