"""The records of a JSON file of any length: lines, objects back to back, or one array."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from operator_evals.domain.errors import UnreadableText

MAX_RECORD_CHARACTERS = 256_000_000

_CHUNK = 1 << 18
_LOOKAHEAD = 100
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_ENDS_A_TOKEN = re.compile(r"[\s,\]}]")
_MESSAGES = re.compile(r'\[\s*\{\s*"(role|content)"')
_DECODER = json.JSONDecoder()


class JsonStream:
    """Yields each record with the number of its first line.

    An outer array is opened up, unless it is a list of messages.
    """

    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        in_array = False
        while mark := self._next_mark():
            if mark == ("]" if in_array else "[") and not _MESSAGES.match(self._text, self._at):
                in_array = not in_array
                self._move_to(self._at + 1)
            else:
                yield self._line, self._record()
        if in_array:
            raise self._cut_off()

    def _next_mark(self) -> str:
        while True:
            gap = _BETWEEN.match(self._text, self._at)
            self._move_to(gap.end() if gap else self._at)
            # Enough is kept in hand to see what an array opens with.
            if self._at + _LOOKAHEAD < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _record(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as fault:
                ran_out = fault.msg.startswith("Unterminated") or not _ENDS_A_TOKEN.search(
                    self._text.rstrip(), fault.pos
                )
                if not ran_out:
                    raise self._invalid(fault.pos) from None
                if not self._read_more():
                    is_record = self._text[self._at] in "{["
                    raise self._cut_off() if is_record else self._invalid(self._at) from None
            except ValueError, RecursionError:
                raise self._invalid(self._at) from None
            else:
                self._move_to(end)
                return value

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_RECORD_CHARACTERS:
            raise self._problem(
                f"this record is past the limit of {MAX_RECORD_CHARACTERS // 10**6} MB. "
                "Export a shorter period, or one batch a line."
            )
        # Growing by a factor keeps the repeated attempts at a long record linear.
        more = self._file.read(min(max(_CHUNK, held * 3), MAX_RECORD_CHARACTERS + 1 - held))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _invalid(self, position: int) -> UnreadableText:
        # A line that stops short is only found wrong at the start of the next.
        line = self._line + self._text[self._at : position].rstrip().count("\n")
        return UnreadableText(
            f"{self._name}, line {line}: this is not valid JSON. Mend or remove it."
        )

    def _cut_off(self) -> UnreadableText:
        return self._problem(
            "the file is cut off in the middle of a record. Export it again, or remove that record."
        )

    def _problem(self, text: str) -> UnreadableText:
        return UnreadableText(f"{self._name}, line {self._line}: {text}")
