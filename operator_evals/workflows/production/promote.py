"""Turns a production failure into a draft case, and makes it active if the failure comes back."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from operator_evals.domain.cases import Case, Status
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.production import Graded, Promotion
from operator_evals.domain.runs import CaseResult, Selection
from operator_evals.domain.spans import Trace
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, Result
from operator_evals.domain.workbook import Snapshot
from operator_evals.golden.sandbox_tabs import read_stage, tabs_wanted
from operator_evals.reports.terminal import NoProgress
from operator_evals.sheets.opening import DELIMITED
from operator_evals.simulation.records import ID, stored_name
from operator_evals.store.traces import TraceStore
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.production import drafts
from operator_evals.workflows.production.cleaning import (
    Cleaner,
    NotCleaned,
    cleaned_together,
    rewritten,
)
from operator_evals.workflows.production.desk import Desk
from operator_evals.workflows.production.drafts import COLUMNS, TAG, Draft
from operator_evals.workflows.production.importing import grade_stored
from operator_evals.workflows.production.rules import read_rules
from operator_evals.workflows.production.spending import Spending
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import Prepared, prepare, unfilled_placeholders
from operator_evals.workflows.runs.run import RunOptions, run

_PERSONAL_FIELD = re.compile(
    r"zip|post|house|street|addr|apart|civic|\bcap\b|^l(at|on|ng)|birth|\bpin\b", re.I
)
_ADDED = "Added as the"
_WORD = re.compile(r"[\w-]+")
# A count or a price. Anything longer could be a phone, an account, a date or a place.
_SHORT_NUMBER = re.compile(r"-?\d{1,4}(?:\.\d{1,2})?")


@dataclass(frozen=True, slots=True)
class PromoteOptions:
    """`turns` are the customer's, cleaned by a person. `ask` gets them from one, given the old."""

    reason: str = ""
    turns: Sequence[str] = ()
    ask: Callable[[Sequence[str]], Sequence[str]] | None = None


def promote(target: Target, outcome: Outcome, prefix: str, options: PromoteOptions) -> Promotion:
    if not TraceStore.exists(target.project.store.folder):
        raise OperatorError("This machine has no traces. Take some in with serve or import.")
    with TraceStore(target.project.store.folder) as store:
        desk = Desk(target, store)
        promotion = _promote(desk, _whole_id(desk, prefix), options, outcome)
    settle(target, outcome)
    return promotion


def promote_ticked(desk: Desk, trace: str, outcome: Outcome) -> None:
    """A tick acts once. If its case is deleted afterwards, it does not come back."""
    if desk.traces.promoted(trace).startswith(_ADDED):
        return
    own = Outcome(outcome.agent)
    try:
        done = _promote(desk, trace, PromoteOptions("Ticked in Eval production."), own)
        outcome.notes.append(done.sentence)
    except OperatorError as error:
        outcome.errors.append(f"Trace {trace} is ticked in Eval production. {error}")
        if not desk.traces.promoted(trace).startswith(_ADDED):
            desk.traces.note_promotion(trace, "Not added yet. operator-evals sync says why.")
    outcome.notes += own.notes
    outcome.errors += own.errors


def _whole_id(desk: Desk, prefix: str) -> str:
    prefix = prefix.strip().lower()
    found = desk.traces.starting_with(prefix, 2) if prefix else []
    if not found:
        days = desk.target.settings.production.keep_days
        raise OperatorError(
            f'{desk.target.name} has no trace "{excerpt(prefix)}" on this machine. Copy an id from '
            f"Eval production. Traces are kept for {days} days."
        )
    if found[1:]:
        raise OperatorError(f'Several traces start with "{prefix}". Give more of the id.')
    return found[0]


def _promote(desk: Desk, id: str, options: PromoteOptions, outcome: Outcome) -> Promotion:
    target = desk.target
    if desk.traces.is_due(id):
        asyncio.run(grade_stored(desk, [id], read_rules(target, desk.masker), outcome))
    graded, found = desk.traces.graded(id), desk.read(id)
    if not (graded and found):
        raise OperatorError(f"Trace {id} is a test, or has no agent, model or tool span.")
    if (case_id := drafts.traces_in_sheet(target).get(id)) is None:
        draft = _draft(desk, found[0], graded, options, outcome)
        _refuse_a_csv(target, draft)
        drafts.add_drafts(target, [draft])
        case_id = draft["id"]
        desk.traces.note_promotion(id, f"{_ADDED} draft case {case_id}.")
    promotion = Promotion(id, case_id, *_try_out(target, case_id, graded, outcome))
    state = "active" if promotion.is_active else "draft"
    desk.traces.note_promotion(id, f"{_ADDED} {state} case {case_id}.")
    return promotion


def _draft(
    desk: Desk, trace: Trace, graded: Graded, options: PromoteOptions, outcome: Outcome
) -> Draft:
    target = desk.target
    world = read_stage(target.book.snapshot()).world
    made = trace.evidence.tool_calls or ()
    calls = drafts.replayable(made, world)
    typed = [desk.masker.text(turn) for turn in options.turns if turn.strip()]
    turns = typed or [turn for turn in trace.evidence.requests if turn.strip()]
    if not turns:
        raise OperatorError(
            f"Trace {trace.id} does not hold the customer's words. Give them with --input."
        )
    try:
        cleaned, calls = asyncio.run(_cleaned(desk, [] if typed else turns, calls))
        turns = typed or cleaned
    except NotCleaned as error:
        if not typed and not options.ask:
            raise OperatorError(
                f"{error} Or give the customer's words without them: "
                f'operator-evals promote {target.name} {trace.id} --input "…"'
            ) from None
        if not typed and options.ask:
            turns = [desk.masker.text(turn) for turn in options.ask(turns)]
        known = _known_words(target.book.snapshot(), turns)
        calls = [call for call in calls if _says_nothing_new(call, known)]
    lines = list(drafts.setup_lines(calls, world))
    if (left_out := sum(call.result is not None for call in made) - len(lines)) > 0:
        outcome.notes.append(
            f"{count(left_out, 'tool result')} left out of Setup: a result needs its tool in "
            "the Tools tab, and its names masked."
        )
    return drafts.draft_of(
        target,
        trace.id,
        turns,
        setup="\n".join(lines),
        criteria="\n".join(graded.missed),
        why_added=desk.masker.text(options.reason) or f"{graded.result} in production.",
    )


async def _cleaned(
    desk: Desk, turns: Sequence[str], calls: Sequence[ToolCall]
) -> tuple[list[str], list[ToolCall]]:
    async with Spending(desk.target, desk.traces) as spending:
        cleaner = Cleaner(desk.target.settings.production.names, desk.masker, spending)
        return await cleaned_together(cleaner, turns, calls)


def _known_words(snapshot: Snapshot, turns: Sequence[str]) -> set[str]:
    """Those of the cleaned turns and of the sandbox's tabs, where a header also names a field."""
    rows = (row for tab in tabs_wanted(snapshot.tabs) for row in snapshot.grid(tab).rows)
    cells = {cell for row in rows for cell in row}
    return {ID, *map(stored_name, cells), *_WORD.findall(" ".join([*turns, *cells]))}


def _says_nothing_new(call: ToolCall, known: set[str]) -> bool:
    """Whether all of its keys, texts and long numbers are known words, and so no secret."""
    doubts = []

    def note(key: str | None, value: Any) -> Any:
        is_slight = not isinstance(value, str) and (
            value is None or isinstance(value, bool) or _SHORT_NUMBER.fullmatch(str(value))
        )
        is_new = not is_slight and not known.issuperset(_WORD.findall(str(value)))
        if is_new or _PERSONAL_FIELD.search(key or ""):
            doubts.append(value)
        return value

    rewritten([call.arguments, call.result], note)
    return not doubts


def _refuse_a_csv(target: Target, draft: Draft) -> None:
    if target.book.address.lower().endswith(DELIMITED):
        cells = "\n".join(f"  {COLUMNS[key].header}: {text}" for key, text in draft.items())
        raise OperatorError(
            f"{target.book.key} is a CSV file, which is never changed. Save it as an Excel "
            f"workbook and name that in the settings, or add this row to it yourself:\n{cells}"
        )


def _try_out(target: Target, case_id: str, graded: Graded, outcome: Outcome) -> tuple[bool, str]:
    """Whether the case is active now, and a sentence that says why."""
    draft = f"Case {case_id} is a draft"
    if target.settings.is_log:
        return False, f"{draft}. To try it, say in the settings how to reach {target.name}."
    prepared = prepare(target)
    case = next((case for case in prepared.cases if case.id == case_id), None)
    if case is None or case.status is not Status.DRAFT:
        is_active = case is not None and case.status is Status.ACTIVE
        return is_active, f"This trace is in the sheet already{f', as {case_id}' * bool(case)}."
    again = f"Then: operator-evals promote {target.name} {graded.id}"
    if problems := _problems_of(target, prepared, case):
        return False, "\n".join([f"{draft}, and cannot be run yet.", *problems, again])
    run(target, outcome, RunOptions(Selection(ids=(case_id,))), NoProgress())
    result = outcome.runs[-1].cases[0]
    if _reproduces(result, graded):
        drafts.activate(target, case_id)
        return True, (
            f"The failure came back. Case {case_id} is now active and tagged {TAG}, "
            "so the gate needs it to pass."
        )
    how = "failed in another way" if result.result is Result.FAIL else f"is {result.result}"
    return False, (
        f"{draft}: the failure did not come back, and its run {how}. Set its Status to "
        f"active to keep it as it is, or change its cells. {again}"
    )


def _problems_of(target: Target, prepared: Prepared, case: Case) -> list[str]:
    """A draft's faults are mere warnings, but once it is active they would stop every run."""
    tab, row = re.sub(r"[A-Z]+\d+$", "", case.place), re.sub(r".*[A-Z]", "", case.place)
    in_its_row = re.compile(rf"{re.escape(tab)}[A-Z]+{row}")
    problems = [
        *(problem for problem in prepared.problems if in_its_row.fullmatch(problem.place)),
        *(problem for problem in prepared.stage.problems_of(case) if problem.is_error),
        *unfilled_placeholders(target, [case]),
    ]
    if not case.criteria:
        return [f"{case.place}: there is nothing to check. Fill in its Criteria."]
    return list(map(str, problems))


def _reproduces(result: CaseResult, graded: Graded) -> bool:
    """It fails as it did in production. For a trace that passed there, any failed criterion."""
    if result.result is not Result.FAIL:
        return False
    if graded.failure and any(trial.failure for trial in result.trials):
        return True
    verdicts = (verdict for trial in result.trials for verdict in trial.verdicts)
    missed = {verdict.text for verdict in verdicts if verdict.answer is Answer.NO}
    return bool(missed.intersection(graded.missed) if graded.result is Result.FAIL else missed)
