"""From a row to a case."""

from operator_evals.domain.cases import Case, Severity, Status, Trials, Written
from operator_evals.domain.errors import Problem
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.placeholders import EmptyPlaceholder
from operator_evals.domain.transcripts import read_tool_calls
from operator_evals.golden.braces import fill_known
from operator_evals.golden.grading import Grading
from operator_evals.golden.row import Row
from operator_evals.golden.shape import overflow
from operator_evals.golden.values import (
    read_severity,
    read_status,
    read_tags,
    read_trials,
)

_ARTICLE_WORDS = 150
_ONCE, _THRICE = Trials(), Trials(3, 3)


def read_case(row: Row, grading: Grading) -> Case:
    """What is wrong is noted in `row.problems`, and the case has a default in its place."""
    entry, is_log = row.entry, row.layout.source.is_log
    row.problems += overflow(row.layout.table, entry.row)
    _check_sent(row)
    expected = _expected(row)
    criteria, allowed_misses = grading.criteria(row, expected)
    severity = row.read("severity", read_severity, Severity.MAJOR)
    usual = _THRICE if severity is Severity.CRITICAL else _ONCE
    place = row.place("input" if entry.text("input") or not entry.scenario else "scenario")
    return Case(
        id=entry.id,
        input=entry.input,
        place=place,
        version=entry.version,
        criteria=criteria,
        allowed_misses=allowed_misses,
        expected=expected,
        example=row.meant("example"),
        variables=row.variables,
        severity=severity,
        status=row.read("status", read_status, Status.ACTIVE),
        trials=_ONCE if is_log else row.read("trials", read_trials, usual),
        tags=row.read("tags", read_tags, ()),
        last_reviewed=entry.text("last_reviewed"),
        scenario=Written(entry.scenario, row.place("scenario")) if entry.scenario else Written(),
        persona=row.written("persona"),
        setup=row.written("setup"),
        logged=_logged(row) if is_log else None,
    )


def _check_sent(row: Row) -> None:
    """Note the faults and unfilled placeholders in what the agent is sent."""
    layout = row.layout
    for key in ("id", "input", "scenario") if row.faults else ():
        row.text(key)
    for key, names in row.entry.unfilled.items():
        # A log's input has been sent already, with whatever braces it had.
        if layout.source.is_log and key != "template":
            continue
        for name in names:
            if name in layout.sendable and layout.sendable[name] != row.entry.columns.get(key):
                row.blame(EmptyPlaceholder(name), row.place(key))
            elif key != "template":
                row.problems.append(Problem(row.place(key), _unknown(name, row)))


def _unknown(name: str, row: Row) -> str:
    braces = f"{{{{{name}}}}}"
    keep = f"If the braces are part of the text, type \\{braces}."
    return f"this uses {braces}, {row.layout.why_not_sent(name)} {keep}"


def _expected(row: Row) -> str:
    # `N/A` may well be the right answer, which a dash never is.
    typed = row.text("expected")
    expected = typed if typed.upper() == "N/A" else row.meant("expected")
    if "{{" in expected:
        expected, unfilled = fill_known(expected, row.values)
        for name in unfilled:
            if name in row.values:
                row.blame(EmptyPlaceholder(name), row.place("expected"))
            else:
                row.problems.append(Problem(row.place("expected"), _unknown(name, row)))
        row.values["expected"] = expected
    if len(expected) > _ARTICLE_WORDS * 2 and len(expected.split()) > _ARTICLE_WORDS:
        row.warn(
            row.place("expected"),
            "this is a whole article, and a reply must agree with every fact in it to pass. If it "
            "only shows what good looks like, move it to a column named Example.",
        )
    return expected


def _logged(row: Row) -> Evidence | None:
    """None until the row has a reply or a call. An agent may act, and then say nothing."""
    output = row.text("output")
    calls = row.read("tool_calls", read_tool_calls, None)
    if not output and not calls:
        return None
    asked = Turn("user", row.entry.input or row.entry.scenario)
    return Evidence((asked, Turn("assistant", output)) if output else (asked,), calls)
