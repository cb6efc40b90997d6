"""Columns beside the cases that seem meant for grading, but are only unused variables."""

from collections.abc import Collection, Iterator, Sequence

from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem
from operator_evals.domain.placeholders import name_of
from operator_evals.golden.columns import Layout
from operator_evals.golden.criteria_columns import are_sentences, first_lines, may_name_criteria
from operator_evals.golden.tables import is_misspelling, spelling

_MISSED = ("Expected", "Criteria", "Severity", "Allowed actions", "Human result")
_BANS = ("mustnot", "shouldnot", "never", "forbidden", "banned", "prohibited", "donot", "doesnot")
_OF_TOOLS = {"tool", "tools", "action", "actions", "call", "calls", "function", "functions"}
_OF_WORDS = {"word", "words", "phrase", "phrases", "term", "terms", "text", "keywords"}
_OF_SAYING = {"say", "says", "include", "includes", "contain", "contains", "mention", "mentions"}


def idle_columns(cases: Sequence[Case], layout: Layout, read: Collection[int]) -> Iterator[Problem]:
    """A warning for each. `read` are the columns of criteria."""
    for column, header in layout.headers.items():
        if column in layout.grading or column in read or column not in layout.table.others:
            continue
        fix = _fix_for(header) or _if_criteria(layout, column)
        if fix and not any(header in each.facts for case in cases for each in case.criteria):
            fault = f'"{header}" is only a variable, and no criterion mentions it.'
            yield Problem(layout.header_place(column), f"{fault} {fix}", is_error=False)


def _fix_for(header: str) -> str:
    name, placeholder = spelling(header), f"{{{{{name_of(header)}}}}}"
    words = set(name_of(header).split("_"))
    near = (word for word in _MISSED if is_misspelling(header, word))
    if name.startswith(_BANS):
        if words & _OF_TOOLS:
            return f"If it names tools, add the criterion: Never calls {placeholder}"
        if words & (_OF_WORDS | _OF_SAYING):
            return f"To check it, add the criterion: Never says {placeholder}"
        return f"To have it judged, add the criterion: Avoids all of this: {placeholder}"
    if meant := next(near, "Expected" if name.startswith("expected") else ""):
        return f'If it means {meant}, rename it "{meant}".'
    if name in ("active", "enabled", "skip", "disabled"):
        return "To leave a case out, give it the Status draft or retired."
    if name.startswith(("must", "should")):
        if words & _OF_TOOLS:
            return 'If it names tools that must be called, rename it "Expected tools".'
        return f"To check it, add a criterion such as: Includes {placeholder}"
    return ""


def _if_criteria(layout: Layout, column: int) -> str:
    header = layout.headers[column]
    name = spelling(header)
    # A brief's `Requirements` and a shop's `Refund rules` are as a rule for the agent's prompt.
    is_a_brief = "requirement" in name or (name.endswith("rules") and name != "rules")
    is_likely = may_name_criteria(header) and not is_a_brief
    if is_likely and are_sentences(first_lines(layout.table, column)) and not layout.uses(column):
        return 'If it holds criteria, rename it "Extra criteria".'
    return ""
