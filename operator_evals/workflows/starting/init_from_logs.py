"""Starts a golden set from logged conversations: a draft case for each different one."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.spans import Span, Trace
from operator_evals.golden.sandbox_tabs import read_stage
from operator_evals.sheets.delimited import read_delimited
from operator_evals.sheets.opening import DELIMITED
from operator_evals.store.traces import TraceStore
from operator_evals.traces.assembling import assemble
from operator_evals.traces.files import read_spans
from operator_evals.workflows.production import drafts
from operator_evals.workflows.production.cleaning import Cleaner, NotCleaned, cleaned_together
from operator_evals.workflows.production.desk import Desk, is_production
from operator_evals.workflows.production.spending import Spending
from operator_evals.workflows.project import Project
from operator_evals.workflows.starting.init import Started, init

MOST_DRAFTS = 100
"""At one go: a person has to read each of them."""


def init_from(
    project: Project, log: Path, sheet: str, credentials: str, *, is_clean: bool
) -> Started:
    """Unless the file `is_clean`, a conversation is added only with its names masked."""
    conversations = _conversations(log)
    if not sheet and not project.settings.agents:
        name = name_of(conversations[0][0].service).replace("_", "-") or "agent"
        sheet = str(project.settings.folder / "golden_sets" / f"{name}.xlsx")
    if sheet.lower().endswith(DELIMITED):
        raise OperatorError(f"{sheet} is a CSV file, which is never changed. Name a workbook.")
    started = init(project, None, sheet, credentials=credentials, blank=True)
    with Project(project.settings.file) as now, TraceStore(now.store.folder) as store:
        desk = Desk(now.target(started.agent), store)
        known = drafts.traces_in_sheet(desk.target)
        news = [spans for spans in conversations if spans[0].trace_id not in known]
        traces = [assemble(desk.masked(spans)) for spans in news[:MOST_DRAFTS]]
        try:
            rows = asyncio.run(_drafts(desk, traces, log, is_clean))
        except NotCleaned as error:
            raise OperatorError(
                f"{error} Or take them out of {log.name} yourself, and add --cleaned."
            ) from None
        drafts.add_drafts(desk.target, rows)
    return replace(started, drafts_added=len(rows), drafts_left_out=len(news) - len(rows))


def _conversations(log: Path) -> list[list[Span]]:
    """The spans of each trace in which the customer said something new."""
    by_trace: dict[str, list[Span]] = {}
    for span in read_spans(log, read_delimited):
        by_trace.setdefault(span.trace_id, []).append(span)
    by_words: dict[tuple[str, ...], list[Span]] = {}
    for spans in by_trace.values():
        if is_production(trace := assemble(spans)) and (turns := _turns(trace)):
            by_words.setdefault(turns, spans)
    if not by_words:
        raise OperatorError(f"{log.name} holds no customer's words, so no case can be made of it.")
    return list(by_words.values())


def _turns(trace: Trace) -> tuple[str, ...]:
    return tuple(turn for turn in trace.evidence.requests if turn.strip())


async def _drafts(
    desk: Desk, traces: Sequence[Trace], log: Path, is_clean: bool
) -> list[drafts.Draft]:
    target = desk.target
    world = read_stage(target.book.snapshot()).world

    async def one(trace: Trace) -> drafts.Draft:
        turns = list(_turns(trace))
        calls = drafts.replayable(trace.evidence.tool_calls or (), world)
        if not is_clean:
            turns, calls = await cleaned_together(cleaner, turns, calls)
        setup = "\n".join(drafts.setup_lines(calls, world))
        return drafts.draft_of(target, trace.id, turns, setup=setup, why_added=f"From {log.name}.")

    async with Spending(target, desk.traces) as spending:
        cleaner = Cleaner(target.settings.production.names, desk.masker, spending)
        results = await asyncio.gather(*map(one, traces), return_exceptions=True)
    faults = [each for each in results if isinstance(each, BaseException)]
    for fault in faults:
        # Those that were masked are paid for, so they are kept. The next run takes the rest.
        if len(faults) == len(results) or not isinstance(fault, NotCleaned):
            raise fault
    return [each for each in results if not isinstance(each, BaseException)]
