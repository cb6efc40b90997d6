"""Reads all that a run needs, and finds every problem before anything is spent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from operator_evals.agents.connect import templates
from operator_evals.agents.requests import BUILT_IN
from operator_evals.domain.cases import Case, Status
from operator_evals.domain.errors import OperatorError, Problem, UnreadableText, suggestion
from operator_evals.domain.placeholders import names_in, value_of
from operator_evals.domain.runs import Selection
from operator_evals.domain.settings import JudgeSettings
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.workbook import Grid
from operator_evals.golden.idle_setup import idle_setups
from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.sandbox_tabs import Stage, read_stage, tabs_wanted
from operator_evals.golden.source import Source
from operator_evals.golden.tables import find_tab
from operator_evals.settings import Settings, filled
from operator_evals.sheets.opening import DELIMITED
from operator_evals.shipped import shipped
from operator_evals.text_files import read_text
from operator_evals.workflows.books import intake
from operator_evals.workflows.project import Target

_MOST_NAMED = 20


@dataclass(frozen=True, slots=True)
class Prepared:
    """A golden set that has been read. `cases` are of every status.

    `idle_setups` are by case ID, for drafts too, since one can be run by its ID.
    """

    tab: str
    cases: Sequence[Case]
    stage: Stage
    problems: Sequence[Problem]
    idle_setups: Mapping[str, Problem] = field(default_factory=dict)

    @property
    def active(self) -> list[Case]:
        return [case for case in self.cases if case.status is Status.ACTIVE]

    @property
    def warnings(self) -> list[str]:
        return [str(problem) for problem in self.problems if not problem.is_error]

    @property
    def errors(self) -> list[str]:
        return [str(problem) for problem in self.problems if problem.is_error]

    def raise_errors(self) -> None:
        if errors := self.errors:
            more = len(errors[_MOST_NAMED:])
            rest = [f"… and {more:,} more. See them all with: operator-evals validate"] * bool(more)
            raise OperatorError("\n".join([*errors[:_MOST_NAMED], *rest]))


def prepare(target: Target) -> Prepared:
    snapshot, agent = target.book.snapshot(), target.settings
    own_state = bool(agent.read_state)
    # With no settings, the tab is only the one that was run last time, and may have been renamed.
    is_named = target.name in target.project.settings.agents or find_tab(snapshot.tabs, agent.tab)
    tab = agent.tab if is_named else ""
    source = Source(
        tab,
        _checklist(target),
        agent.input,
        target.keeps_a_log,
        own_state,
        claimed=claimed_tabs(target),
        tab_is_remembered=target.name not in target.project.settings.agents,
    )
    also = intake.tabs_wanted(snapshot) | dict.fromkeys(tabs_wanted(snapshot.tabs))
    golden = read_golden_set(snapshot, source, also, lambda: intake.last_results(target, snapshot))
    stage = read_stage(snapshot)
    prepared = Prepared(golden.tab, golden.cases, stage, ())
    problems = [*golden.problems, *stage.problems]
    if not source.is_log:
        problems += (problem for case in prepared.active for problem in stage.problems_of(case))
        problems += unfilled_placeholders(target, prepared.active)
    idle = _idle_setups(target, prepared)
    of_active = [idle[case.id] for case in prepared.active if case.id in idle]
    # One cure mends them all, so one cell is named.
    problems += sorted(of_active, key=lambda problem: not problem.is_error)[:1]
    return replace(prepared, problems=problems, idle_setups=idle)


def _idle_setups(target: Target, prepared: Prepared) -> dict[str, Problem]:
    agent, stage = target.settings, prepared.stage
    if stage.world or agent.reset or agent.is_log or any(each.is_error for each in stage.problems):
        return {}
    cases = [case for case in prepared.cases if case.status is not Status.RETIRED]
    idle = idle_setups(cases, target.book.snapshot(), _placeholders(target))
    if agent.read_state:
        # That command gets the Setup too, and may well act on it.
        return {case: replace(problem, is_error=False) for case, problem in idle.items()}
    return idle


def _placeholders(target: Target) -> set[str]:
    """Those in the agent's `body` or prompt file that a column must fill."""
    agent = target.settings
    prompt = agent.prompt and str(target.project.settings.path(agent.prompt))
    texts = templates(replace(agent, prompt=prompt))
    return {name for text in texts for name in names_in(text)} - BUILT_IN


def claimed_tabs(target: Target) -> tuple[str, ...]:
    """The tabs of this workbook that the settings name, for any agent."""
    agents = (target.project.settings.agents[name] for name in target.book.configured_agents())
    return tuple(tab for agent in agents for tab in (agent.tab, agent.checklist) if tab)


def _checklist(target: Target) -> str | Grid:
    name = target.settings.checklist
    if not name.lower().endswith(DELIMITED):
        return name
    from operator_evals.sheets.delimited import read_delimited

    return read_delimited(target.project.settings.path(name))


def unfilled_placeholders(target: Target, cases: Sequence[Case]) -> Iterator[Problem]:
    """In the agent's `body` or prompt file. An unknown name is told once, not once a case."""
    for name in sorted(_placeholders(target)):
        for case in cases:
            try:
                value_of(name, case.variables)
            except UnreadableText as error:
                if name not in case.variables:
                    yield Problem(target.settings.prompt or f"{target.name}, body", str(error))
                    break
                yield Problem(case.place, str(error))


def vanished(target: Target, prepared: Prepared) -> list[str]:
    """A warning about cases that were run last time and are no longer in the sheet."""
    gone = sorted(target.journal.latest_ids() - {case.id for case in prepared.cases})
    if not gone or target.keeps_a_log or prepared.errors:
        return []
    names = ", ".join(f'"{excerpt(case, 40)}"' for case in gone[:5]) + ", …" * (len(gone) > 5)
    return [
        f"{count(len(gone), 'case')} of the last run vanished from {prepared.tab}: {names}. "
        "To drop a case, set its Status to retired and keep its row."
    ]


def select(prepared: Prepared, selection: Selection) -> list[Case]:
    """The active cases that fit the filters. A draft runs only when it is asked for by ID."""
    ids = {case.id: case for case in prepared.cases}
    for case_id in selection.ids:
        if case_id not in ids:
            raise OperatorError(f'No case has the ID "{case_id}".{suggestion(case_id, ids)}')
        if (idle := prepared.idle_setups.get(case_id)) and idle.is_error:
            raise OperatorError(str(idle))
    tags = {tag.casefold() for case in prepared.cases for tag in case.tags}
    for tag in selection.tags:
        if tag.casefold() not in tags:
            raise OperatorError(f'No case has the tag "{tag}".{suggestion(tag, tags)}')
    wanted = {tag.casefold() for tag in selection.tags}
    cases = [
        case
        for case in prepared.cases
        if case.id in selection.ids
        or (
            case.status is Status.ACTIVE
            and (not selection.is_filtered or wanted.intersection(map(str.casefold, case.tags)))
        )
    ]
    if not cases:
        raise OperatorError(f"There is no active case to run in {prepared.tab}.")
    return cases


def judge_settings(settings: Settings, concurrency: int | None = None) -> JudgeSettings:
    judge = settings.judge
    return replace(
        judge, base_url=filled(judge.base_url), concurrency=concurrency or judge.concurrency
    )


def judge_instructions(target: Target) -> str:
    own = target.settings.judge_prompt
    return read_text(target.project.settings.path(own) if own else shipped("judges/default.md"))
