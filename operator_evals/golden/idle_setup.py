"""A `Setup` that nothing carries out, which would let a case pass without its fault or records."""

from collections.abc import Collection, Sequence

from operator_evals.criteria.reading import tools_named
from operator_evals.criteria.tool_names import is_in_code
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem
from operator_evals.domain.workbook import Snapshot
from operator_evals.golden.sandbox_tabs import misnamed_tools_tab
from operator_evals.simulation.case_setup import subjects_in


def idle_setups(
    cases: Sequence[Case], snapshot: Snapshot, sent: Collection[str]
) -> dict[str, Problem]:
    """By case ID, where there is no sandbox: an error for an instruction, a warning for a note.

    `sent` are the placeholders that the agent is given.
    """
    idle = [case for case in cases if case.setup.text and not _is_sent(case, sent)]
    tab = misnamed_tools_tab(snapshot) if idle else None
    fix = f'Rename "{tab}" to "Tools".' if tab else "Add one, or head this column Notes."
    text = f"Setup has no effect without a Tools tab or a reset command. {fix}"
    return {
        case.id: Problem(case.setup.place, text, _is_an_instruction(case, has_tools=bool(tab)))
        for case in idle
    }


def _is_sent(case: Case, sent: Collection[str]) -> bool:
    setup = case.setup.text
    in_a_template = any(case.variables.get(name) == setup for name in sent)
    return in_a_template or setup in case.input or setup in case.scenario.text


def _is_an_instruction(case: Case, *, has_tools: bool) -> bool:
    """`Customer returns a racket` has an instruction's wording, but names no tool."""
    # A case made from a trace keeps the tools' results in Setup, with a Tools tab or without.
    if case.variables.get("source", "").startswith("trace "):
        return False
    named = {tool.casefold() for criterion in case.criteria for tool in tools_named(criterion)}
    return any(
        tool is None
        or is_in_code(tool)
        or tool.casefold() in named
        or (has_tools and tool.islower())
        for tool in subjects_in(case.setup.text)
    )
