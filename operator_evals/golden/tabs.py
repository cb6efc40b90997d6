"""Choosing the tabs that hold the cases and the checklist, in as few requests as can be."""

from collections.abc import Mapping, Sequence

from operator_evals.domain.errors import Problem, suggestion
from operator_evals.domain.workbook import Snapshot
from operator_evals.golden.columns import find_layout
from operator_evals.golden.source import Source
from operator_evals.golden.spare_tabs import plain_checklist, unused_cases, unused_checklists
from operator_evals.golden.tables import HEADER_ROWS, find_tab, is_ours

CASES_TAB = ("Cases", "Test cases", "Casi", "Casi di test", "Cas", "Cas de test")
CHECKLIST_TAB = (
    "Checklist",
    "Checklists",
    "Criteria",
    "Lista di controllo",
    "Criteri",
    "Liste de contrôle",
    "Critères",
)
_HAVE_A_JOB = ("Tools", "Records", "Personas", "Gate", "Release gate", "Monday check")
_OTHER_TABS = (*CHECKLIST_TAB, *_HAVE_A_JOB)


def choose_tabs(
    snapshot: Snapshot, source: Source, also: Mapping[str, int | None]
) -> tuple[str | None, str | None, list[Problem]]:
    """The cases tab and the checklist's, each None where there is none, and what is wrong."""
    problems: list[Problem] = []
    checklist = None
    if not source.checklist:
        checklist = find_tab(snapshot.tabs, *CHECKLIST_TAB)
    elif isinstance(source.checklist, str):
        checklist = _named(snapshot, "checklist", source.checklist, problems)
    if source.tab:
        named = _named(snapshot, "tab", source.tab, problems)
        candidates = [] if named is None else [named]
    else:
        candidates = _candidates(snapshot, checklist)
        if not candidates:
            fix = 'Add a tab named "Cases" with an Input column.'
            problems.append(Problem(snapshot.book, f"no tab holds cases. {fix}"))
    is_guess = not source.tab or source.tab_is_remembered
    spare = _spare(snapshot, source, checklist) if is_guess or not source.checklist else []
    wanted: dict[str, int | None] = dict.fromkeys([*candidates, *spare], HEADER_ROWS)
    wanted.update({tab: rows for tab, rows in also.items() if tab not in wanted or rows is None})
    likely = (*candidates[:1], find_tab(candidates, *CASES_TAB), checklist)
    wanted.update({tab: None for tab in likely if tab is not None})
    snapshot.prefetch(wanted)
    cases = _first_with_cases(snapshot, candidates, source) if candidates else None
    spare = [tab for tab in spare if tab != cases]
    if not source.checklist:
        checklist = plain_checklist(snapshot, spare) if checklist is None else checklist
        checklist = None if checklist == cases else checklist
        spare = [tab for tab in spare if tab != checklist]
        problems += unused_checklists(snapshot, spare, checklist)
    if cases is not None and is_guess and cases != snapshot.linked_tab:
        problems += unused_cases(snapshot, spare, cases, source)
    return cases, checklist, problems


def _spare(snapshot: Snapshot, source: Source, checklist: str | None) -> list[str]:
    """The user's tabs that no name or setting gives a use."""
    taken = {
        checklist,
        *(find_tab(snapshot.tabs, name) for name in (*source.claimed, *_HAVE_A_JOB)),
    }
    return [tab for tab in snapshot.tabs if tab not in taken and not is_ours(tab)]


def _named(snapshot: Snapshot, setting: str, name: str, problems: list[Problem]) -> str | None:
    tab = find_tab(snapshot.tabs, name)
    if tab is not None and not is_ours(tab):
        return tab
    theirs = [tab for tab in snapshot.tabs if not is_ours(tab)]
    fix = suggestion(name, theirs) or " Use one of: " + ", ".join(f'"{tab}"' for tab in theirs)
    fault = "there is no such tab" if tab is None else "that tab holds results"
    problems.append(
        Problem(snapshot.book, f'the settings say {setting} = "{name}", but {fault}.{fix}')
    )
    return None


def _candidates(snapshot: Snapshot, checklist: str | None) -> list[str]:
    """The tabs that may hold the cases, the likeliest first."""
    theirs = [tab for tab in snapshot.tabs if not is_ours(tab)]
    free = [tab for tab in theirs if tab != checklist and find_tab([tab], *_OTHER_TABS) is None]
    if len(theirs) == 1:
        return theirs
    # People copy a link from whatever tab is open, so the linked one is only the first to try.
    linked = [tab for tab in free if tab == snapshot.linked_tab]
    named = find_tab(free, *CASES_TAB)
    return list(dict.fromkeys([*linked, *(free if named is None else [named])]))


def _first_with_cases(snapshot: Snapshot, candidates: Sequence[str], source: Source) -> str:
    """Where none has an input column, the one whose lack of it is most worth explaining."""
    named = find_tab(candidates, *CASES_TAB)
    loose = []
    for tab in candidates:
        if tab == named or len(candidates) == 1:
            return tab
        layout = find_layout(snapshot.grid(tab, HEADER_ROWS), source)
        if layout and layout.has_plain_input:
            return tab
        if layout:
            loose.append(tab)
    filled = (tab for tab in candidates if any(map(any, snapshot.grid(tab, HEADER_ROWS).rows)))
    return loose[0] if loose else next(filled, candidates[0])
