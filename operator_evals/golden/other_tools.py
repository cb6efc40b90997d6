"""What the columns of DeepEval, Ragas, Copilot Studio and promptfoo ask for, in our terms."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from operator_evals.criteria.action_checks import Calls, CallsNoTools
from operator_evals.criteria.conditions import Condition
from operator_evals.domain.cases import Criterion
from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.domain.transcripts import read_tool_calls
from operator_evals.golden.columns import Layout
from operator_evals.golden.promptfoo import HasText, IsExactly
from operator_evals.golden.tables import spelling

EXPECTED = "Agrees with the expected answer"

_NO_SCORES = "is not used: every check is answered YES or NO, and there is no score."
_UNUSED: Mapping[str, str] = {
    "__config": _NO_SCORES,
    "__threshold": f"{_NO_SCORES} All of a case's checks must pass.",
    "passingscore": _NO_SCORES,
}
_PROMPTFOO_LABELS = ("__expected", "__metadata", "__description", "__metric", "__provideroutput")


def expected_criterion(expected: str, method: str = "") -> Criterion | None:
    """How `Expected` is checked: by meaning, unless a Copilot Studio test method says otherwise."""
    kind, facts = spelling(method), {"Expected": expected}
    if kind == "generalquality":
        return _required("Answers what was asked, relevantly and completely")
    if kind not in ("", "comparemeaning", "textsimilarity", "exactmatch", "partialmatch"):
        raise UnreadableText(
            f'the test method "{excerpt(method)}" has no match here. Use CompareMeaning, '
            "ExactMatch, PartialMatch or GeneralQuality; or clear it and use a Criteria column."
        )
    if not expected:
        return None
    if kind == "exactmatch":
        exactly = _required("Is exactly the expected answer")
        return replace(exactly, check=IsExactly(expected), facts=facts)
    if kind == "partialmatch":
        contains = _required("Contains the expected answer")
        return replace(contains, check=HasText((expected,), any_case=True), facts=facts)
    return Criterion(EXPECTED, EXPECTED, required=True, facts=facts)


def read_expected_tools(cell: str) -> list[Criterion]:
    """DeepEval compares the tools' names, and by default leaves their arguments alone."""
    return _call_criteria([ToolCall(call.name) for call in _calls(cell)])


def read_expected_calls(cell: str) -> list[Criterion]:
    """Ragas compares the arguments too."""
    return _call_criteria(_calls(cell))


def unused_columns(layout: Layout) -> Iterator[Problem]:
    """A problem for each column that means something in another tool, and nothing here."""
    table = layout.table
    for column, header in layout.headers.items():
        name = spelling(header)
        why = next((why for start, why in _UNUSED.items() if name.startswith(start)), "")
        is_error = name in ("__prefix", "__suffix")
        if is_error:
            why = "is not added to the input. Move its text to the `input` setting, and delete it."
        elif name == "turns" and "scenario" in table.columns:
            why = "is not replayed. A simulated customer plays each Scenario from its start."
        elif name.startswith("__") and not name.startswith(_PROMPTFOO_LABELS):
            why = why or "has no special meaning here, and is only a variable."
        if why and any(table.text_at(row, column) for row in table.rows):
            yield Problem(layout.header_place(column), f'"{header}" {why}', is_error)


def _required(text: str) -> Criterion:
    return Criterion(text, text, required=True)


def _calls(cell: str) -> list[ToolCall]:
    """JSON, or else the tools' names with commas between them."""
    names = [name.strip() for name in re.split(r"[,;|\n]", cell) if name.strip()]
    return list(read_tool_calls(cell if cell.startswith(("[", "{")) else names))


def _call_criteria(calls: list[ToolCall]) -> list[Criterion]:
    if not calls or [name_of(call.name) for call in calls] == ["none"]:
        return [replace(_required("Calls no tools"), check=CallsNoTools())]
    return [_call_criterion(call) for call in calls]


def _call_criterion(call: ToolCall) -> Criterion:
    conditions = tuple(
        Condition(name, "=", value if isinstance(value, list | dict) else as_text(value))
        for name, value in call.arguments.items()
    )
    terms = ", ".join(map(str, conditions))
    sentence = _required(f"Calls {call.name} with {terms}" if terms else f"Calls {call.name}")
    return replace(sentence, check=Calls((call.name,), conditions))
