"""The `body` template and the `output_path`, which fit a request and its reply to an API."""

import json
import re
from collections.abc import Iterator
from typing import Any

from operator_evals.agents.requests import fields_of, fill_in
from operator_evals.domain.agent import Request
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.placeholders import PLACEHOLDER, name_of

_STRING_OR_PLACEHOLDER = re.compile(r'"(?:[^"\\]|\\.)*"|(\{\{[^{}"]+\}\})')
_STEP = re.compile(r"[^.\[\]]+")
_PATH = re.compile(r"(?:[^.\[\]]+|\[-?\d+\])(?:\.[^.\[\]]+|\[-?\d+\])*")
_EXAMPLE = 'body = { question = "{{input}}" }'


class Body:
    """Placeholders are filled after the JSON is read, so no value can change its structure."""

    def __init__(self, template: str | dict[str, Any]) -> None:
        self._template = _parsed(template) if isinstance(template, str) else template
        self.texts = [text for text in _texts(self._template) if PLACEHOLDER.search(text)]
        if not self.texts:
            raise OperatorError(
                f"`body` has no placeholder, so every case would be the same. Write {_EXAMPLE}."
            )

    def filled(self, request: Request) -> Any:
        return _filled(self._template, request)


class OutputPath:
    """`$` alone is the whole reply, and has no `text`."""

    def __init__(self, path: str) -> None:
        self.text = path.strip().removeprefix("$").removeprefix(".")
        if path.strip() != "$" and not _PATH.fullmatch(self.text):
            raise OperatorError(
                f'`output_path` "{path}" is not a path. Write it as choices.0.message.content.'
            )

    def find(self, value: Any) -> Any:
        """Raises `LookupError` where the path is not there."""
        for step in _STEP.findall(self.text):
            if isinstance(value, dict):
                value = value[step]
            elif isinstance(value, list) and step.removeprefix("-").isdecimal():
                value = value[int(step)]
            else:
                raise LookupError(step)
        return value


def _parsed(template: str) -> Any:
    quoted = _STRING_OR_PLACEHOLDER.sub(lambda at: f'"{at[1]}"' if at[1] else at[0], template)
    try:
        return json.loads(quoted, strict=False)
    except json.JSONDecodeError as error:
        raise OperatorError(
            f"`body` is not JSON ({error.msg}, on its line {error.lineno}). "
            f"Mend it, or write it as a table: {_EXAMPLE}."
        ) from None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _is_messages(value: Any) -> bool:
    found = PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
    return found is not None and name_of(found[1]) == "messages"


def _filled(value: Any, request: Request) -> Any:
    if _is_messages(value):
        return fields_of(request)["messages"]
    if isinstance(value, str):
        return fill_in(value, request)
    if isinstance(value, dict):
        return {key: _filled(item, request) for key, item in value.items()}
    if isinstance(value, list):
        # Within a list the messages are spliced, so that they can follow a system message.
        items: list[Any] = []
        for item in value:
            filled = _filled(item, request)
            items.extend(filled if _is_messages(item) else [filled])
        return items
    return value
