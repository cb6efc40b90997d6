"""What the cells around a checklist's criterion say of it: `Must not`, or `NO` as its answer."""

import re
from collections.abc import Iterator, Mapping

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.golden.polarity import Sense, is_heading, is_negative, sense_of, sense_of_header
from operator_evals.golden.tables import Table, spelling, tidy
from operator_evals.golden.ticks import read_tick

_RIGHT_ANSWER = re.compile(
    r"expect(?:ed|ation)?|pass(?:es)?(?:if|when|on)|(?:answer)?(?:should|must)be"
    r"|(?:expected|desired|correct|right|wanted|ideal|good|pass|passing|required|target)"
    r"(?:answer|result|value|response|outcome|verdict|yesno)"
    r"|(?:risposta|esito)?attes[ao]|(?:reponse|resultat)?attendue?"
)
_SOME_ANSWER = ("answer", "risposta", "reponse")
_KINDS = re.compile(r"|.*(?:type|kind|section|category|group|polarity|rule|dont|tipo|categori[ae])")
_NO = re.compile(r"(?:no|n|non|never|false|falso|faux|[✗✘❌]\ufe0f?)(?:$|\s*[.,;:!(–—])", re.I)
_OPENS_WITH_NO = re.compile(r"(?:no|not|none|never)\b", re.I)


def senses(table: Table, problems: list[Problem]) -> Mapping[int, Sense]:
    """By row, where it is not as the header says. What is unclear is added to `problems`."""
    found: dict[int, Sense] = {}
    for row in table.rows:
        for column in _beside(table, row) if table.text(row, "criterion") else ():
            try:
                if (sense := _sense_at(table, row, column)) is not Sense.WANTED:
                    found[row] = sense
            except UnreadableText as error:
                problems.append(Problem(table.place_at(row, column), str(error)))
    if sense_of_header(table.headers[table.columns["criterion"]]) is Sense.WANTED:
        problems += dict.fromkeys(_headings(table, found))
    return found


def _beside(table: Table, row: int) -> list[int]:
    width = max(len(table.grid.rows[row]), max(table.headers) + 1)
    return [at for at in range(width) if at not in table.columns.values()]


def _sense_at(table: Table, row: int, column: int) -> Sense:
    header, text = table.headers.get(column, ""), table.text_at(row, column)
    name = spelling(header.partition("(")[0])
    if _RIGHT_ANSWER.fullmatch(name):
        if _NO.match(text):
            return Sense.FAILING
        # "No errors" is a YES to "Is it free of errors?", and a NO to "Has it errors?".
        is_question = table.text(row, "criterion").endswith("?")
        if _tick(text) is False or (is_question and _OPENS_WITH_NO.match(text)):
            raise UnreadableText(
                f'"{excerpt(text)}" does not say whether a good reply makes this criterion YES or '
                "NO. Type YES or NO."
            )
    if is_heading(header) and (_tick(text) or text.casefold() == "x"):
        return sense_of(header)
    if name in _SOME_ANSWER and _NO.match(text):
        raise UnreadableText(
            f'"{excerpt(text)}" may be the right answer to this criterion, or only one that it '
            'once got. Head the column "Expected answer" for the first, or "Notes" for the second.'
        )
    return _label(table, row, column)


def _label(table: Table, row: int, column: int) -> Sense:
    text = table.text_at(row, column)
    # Under `Last failed`, say, "Never" is no label.
    is_plain = name_of(text).startswith(("must_", "should_"))
    is_label = is_plain or _KINDS.fullmatch(spelling(table.headers.get(column, "")))
    return sense_of(text) if is_label else Sense.WANTED


def _tick(text: str) -> bool | None:
    try:
        return read_tick(text)
    except UnreadableText:
        return None


def _headings(table: Table, labelled: Mapping[int, Sense]) -> Iterator[Problem]:
    """An error for a `Must not` that may reach down to a line which does not say so itself."""
    grid = table.grid
    above = [
        (row, column)
        for row in range(table.header_row)
        for column, text in enumerate(grid.rows[row])
        if is_heading(text)
    ]
    open_labels: dict[int, int] = {}
    for row in table.rows:
        for column in _beside(table, row):
            if _label(table, row, column) is not Sense.WANTED:
                open_labels[column] = row
            elif table.text_at(row, column):
                open_labels.pop(column, None)
        text = table.text(row, "criterion")
        if not text or row in labelled or is_negative(text) or name_of(text).startswith("pass_"):
            continue
        for at in (*above, *((top, column) for column, top in open_labels.items())):
            yield Problem(
                grid.place(*at),
                f'"{excerpt(tidy(grid.text(*at)))}" may be meant for the lines below it, but each '
                "criterion is read by itself. Take it out, and make each one a whole sentence, as "
                'in: Never says "as an AI".',
            )
