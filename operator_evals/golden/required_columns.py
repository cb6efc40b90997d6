"""Which of a checklist's lines no pass mark may forgive, under whatever header that is said."""

import re
from collections.abc import Sequence

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.placeholders import name_of
from operator_evals.golden.tables import Table
from operator_evals.golden.ticks import read_tick
from operator_evals.golden.values import meant

_NEEDED = (
    r"required|mandatory|compulsory|essential|critical|block(?:er|ing|s_release)|gating"
    r"|must_?(?:pass|have|be_yes)|show_?stopper|deal_?breaker|non_?negotiable"
    r"|(?:hard|auto|automatic)_(?:fail|requirement)"
    r"|obbligatori[oa]|richiest[oa]|bloccante|critic[oa]|obligatoire|requis|bloquant|critique"
)
_HEADER = re.compile(
    rf"(?:is_)?(?:it_|this_)?(?:an?_|release_)?(?:{_NEEDED}|(?P<optional>optional))"
    r"(?:_(?:to_pass|check|criterion|flag|y_n|yes_no))?"
)
_LABEL = rf"{_NEEDED}|must"
_RANKS = ("severity", "priority", "importance", "level", "type", "gravita", "gravite", "priorita")


def required_rows(table: Table, criteria: Sequence[int]) -> tuple[set[int], dict[int, Problem]]:
    """The rows, and by row the cells that are unclear. `criteria` are the columns of those."""
    rows: set[int] = set()
    problems: dict[int, Problem] = {}
    for column, header in table.headers.items():
        name = name_of(header.partition("(")[0])
        found, is_plain = _HEADER.fullmatch(name), column == table.columns.get("required")
        if column in criteria or not (is_plain or found or name in _RANKS):
            continue
        cells = {row: meant(table.text_at(row, column)) for row in table.rows}
        if name in _RANKS:
            # Under `Type`, "Must" is only the opposite of "Must not".
            label = _NEEDED if name == "type" else _LABEL
            rows.update(row for row, text in cells.items() if re.fullmatch(label, name_of(text)))
            continue
        ticks, unclear = {}, {}
        for row, text in cells.items():
            try:
                ticks[row] = _is_needed(text, is_reversed=bool(found and found["optional"]))
            except UnreadableText as error:
                unclear[row] = Problem(table.place_at(row, column), str(error))
        rows.update(row for row, tick in ticks.items() if tick)
        # With no tick in it, a column such as `Blocker` holds notes.
        if is_plain or any(tick is not None for tick in ticks.values()):
            problems |= unclear
    return rows, problems


def _is_needed(text: str, *, is_reversed: bool) -> bool | None:
    if name_of(text) == "optional":
        return False
    if re.fullmatch(_LABEL, name_of(text)):
        return True
    # Under `Required` a cross can only be a tick, though in an answer it might be a no.
    tick = text.casefold() == "x" or read_tick(text)
    return None if tick is None else tick != is_reversed
