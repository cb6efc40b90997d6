"""The Monday report: read each sheet, bring it up to date, and gather what there is to say."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from operator_evals.domain.cases import Case
from operator_evals.domain.errors import OperatorError, WorkbookError
from operator_evals.domain.events import Scope
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.overview import (
    AgentReport,
    Concern,
    Failure,
    Line,
    MondayCheck,
    Overview,
    Point,
    Report,
)
from operator_evals.domain.text import count, excerpt
from operator_evals.drift import MOST_CASES, called_the_agent
from operator_evals.golden.reviewed import Reviews, reviews
from operator_evals.reports.page.rendering import render
from operator_evals.sheets.opening import is_link
from operator_evals.store.journal import Journal
from operator_evals.store.measures import passed_in, readings, result_of, sample_of
from operator_evals.workflows.books import monday_tab
from operator_evals.workflows.books.intake import (
    TREND_RUNS,
    tabs_wanted,
    take_in,
    take_in_human_results,
)
from operator_evals.workflows.books.overview import named, overview_of, short_time
from operator_evals.workflows.monitoring.due import is_overdue
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.production.findings import traces_of
from operator_evals.workflows.production.streak import steps_that_count, stretches
from operator_evals.workflows.project import Project, Target
from operator_evals.workflows.runs.preparing import prepare
from operator_evals.workflows.troubles import TROUBLES, each_agent, in_words

_MOST_FAILURES = 50


def write_report(project: Project) -> Path:
    """The page for every agent, in its usual place."""
    return write_page(gather(project, ()), page_path(project))


def page_path(project: Project, wanted: Path | None = None) -> Path:
    """The page holds customers' words, so by default it goes where git does not look."""
    if wanted and wanted.suffix.lower() not in (".html", ".htm"):
        raise OperatorError(f"{wanted} is not the name of a web page. End it in .html.")
    return (wanted or project.store.folder / "report.html").absolute()


def write_page(report: Report, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render(report), encoding="utf-8", errors="replace")
    return path


def gather(project: Project, names: Sequence[str]) -> Report:
    """Of a sheet that cannot be read, it reports the trouble and what this machine last knew."""
    now = datetime.now(UTC)
    monday: dict[str, MondayCheck] = {}
    visited: list[tuple[Target, list[Case]]] = []

    def visit(target: Target, outcome: Outcome) -> None:
        cases: list[Case] = []
        visited.append((target, cases))
        cases += _take_in(target, outcome)
        if target.standing().last_run and target.book.key not in monday:
            try:
                check, problems = monday_tab.open_week(target, target.book.snapshot(), now)
            except WorkbookError as error:
                outcome.warnings.append(str(error))
            else:
                monday[target.book.key] = check
                outcome.warnings += map(str, problems)
        settle(target, outcome)

    agents = []
    for outcome in each_agent(project, names, visit):
        found = AgentReport(Overview(outcome.agent, paused=outcome.paused))
        try:
            found = _agent_report(*visited.pop(), now) if visited else found
        except TROUBLES as error:
            outcome.errors.append(in_words(error))
        agents.append(_with_troubles(found, outcome))
    agents.sort(key=lambda agent: agent.overview.urgency)
    return Report(now, agents, [check for check in monday.values() if check.items])


def _take_in(target: Target, outcome: Outcome) -> list[Case]:
    """Other machines' runs and reviewers' ticks. Returns the active cases."""
    snapshot = target.book.snapshot()
    snapshot.prefetch(tabs_wanted(snapshot) | monday_tab.wanted(snapshot))
    outcome.warnings += map(str, take_in(target.book, snapshot))
    prepared = prepare(target)
    if errors := prepared.errors:
        more = f" See {count(len(errors) - 1, 'more problem')} with: operator-evals validate"
        outcome.errors.append(errors[0] + more * (len(errors) > 1))
    elif target.keeps_a_log:
        take_in_human_results(target, prepared.cases)
    return prepared.active


def _with_troubles(report: AgentReport, outcome: Outcome) -> AgentReport:
    errors = list(dict.fromkeys(outcome.errors))
    lines = [Line("Problem", error, Concern.NOT_EVALUATED) for error in errors]
    overview = replace(report.overview, lines=[*lines, *report.overview.lines])
    if errors and not overview.paused:
        # We may not have heard of a pause, so "active" is not ours to say.
        known = " The rest is what this machine last knew." if overview.last_run else ""
        overview = replace(overview, sentence=f"{outcome.agent} could not be fully checked.{known}")
    warnings = [*outcome.warnings, *filter(None, [outcome.waiting])]
    return replace(
        report, overview=overview, location=outcome.location, errors=errors, warnings=warnings
    )


def _agent_report(target: Target, cases: Sequence[Case], now: datetime) -> AgentReport:
    overview, address = overview_of(target.book, target.journal), target.book.address
    days = target.settings.review_cases_after_days
    reviewed = reviews(
        cases if days and overview.last_run else (), now.astimezone(overview.zone).date(), days
    )
    lines = [*overview.lines, *_production_streak(target), *_unreviewed(reviewed, days)]
    if overdue := is_overdue(target.settings, target.journal.events(), now):
        slot = next(line for line in lines if line.label == "Next run")
        text = f"It was due on {slot.text} Check that the scheduler is still running."
        lines[lines.index(slot)] = Line("Overdue", text, Concern.OVERDUE)
    return AgentReport(
        replace(overview, lines=lines),
        book="Google Sheets" if is_link(address) else Path(address).name,
        overdue=overdue,
        unreviewed=[case.id for case in reviewed.old],
        trend=_trend(target.journal, overview),
        failures=list(_failures(target.journal, overview)),
    )


def _production_streak(target: Target) -> Iterator[Line]:
    with traces_of(target.book, target.name) as traces:
        streak = len(stretches(steps_that_count(target, traces))[-1]) if traces else 0
    if 0 < target.settings.production.alert_after <= streak:
        text = f"The last {count(streak, 'graded trace')} failed. See Eval production."
        yield Line("Failing in production", text, Concern.FAILING)


def _unreviewed(found: Reviews, days: int) -> Iterator[Line]:
    def ids(cases: Sequence[Case]) -> str:
        return named([case.id for case in cases])

    if found.old:
        text = f"Not in the last {count(days, 'day')}, for {ids(found.old)}"
        yield Line("Not reviewed", text, Concern.UNREVIEWED)
    if found.undated:
        yield Line("No review date", ids(found.undated), Concern.UNREVIEWED)
    if found.unclear:
        typed = excerpt(found.unclear[0].last_reviewed, 40)
        text = f'{ids(found.unclear)} "{typed}" is not clearly one past day. Write YYYY-MM-DD.'
        yield Line("Unclear review date", text, Concern.UNREVIEWED)


def _trend(journal: Journal, overview: Overview) -> list[Point]:
    runs = [r for r in journal.events() if called_the_agent(r) and r.scope is not Scope.SOME]
    points = []
    for run in runs[-TREND_RUNS:]:
        found = readings(journal, run.id, sample_of(journal, run.id, MOST_CASES))
        means = {measure: fmean(values.values()) for measure, values in found.items() if values}
        points.append(Point(short_time(run, overview.zone), run, means))
    return points


def _failures(journal: Journal, overview: Overview) -> Iterator[Failure]:
    # An abridged run may lack the case, so an earlier one could not be said to be its last pass.
    since = max((run.id for run in journal.runs() if run.abridged), default="")
    runs = {e.id: e for e in journal.events() if e.scope is not Scope.GATE and e.id > since}
    for case_id, run in overview.failing[:_MOST_FAILURES]:
        case = result_of(journal, run, case_id)
        if not (passes := passed_in(journal, [other for other in runs if other < run], case)):
            yield Failure(case)
            continue
        trial = result_of(journal, passes[0], case_id).telling_trial
        when = short_time(runs[passes[0]], overview.zone)
        yield Failure(case, when, trial if trial.evidence.turns else None)
