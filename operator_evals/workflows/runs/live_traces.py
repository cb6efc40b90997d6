"""Finds a live trial's tool calls in the spans that its agent sends to a running `serve`."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from operator_evals.criteria.reading import is_about_actions
from operator_evals.domain.agent import Agent, Reply, Request
from operator_evals.domain.cases import Case
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.production import TEST_TRACE
from operator_evals.domain.runs import Trial
from operator_evals.domain.spans import Span, Trace
from operator_evals.domain.text import fingerprint
from operator_evals.simulation.observations import SOME_TURNS
from operator_evals.store.traces import TESTS, TraceStore
from operator_evals.workflows.project import Target

SERVING = "serve"
"""The lock that a running `serve` holds."""

SECONDS_FOR_SPANS = 8
"""Exporters send a batch every five seconds unless they are told otherwise."""

_SECONDS_FOR_A_STRANGER = 0.5
_SECONDS_TO_SETTLE = 0.25


class LiveTraces:
    """An agent that begins a trace for each turn. Nothing is awaited unless `serve` is running.

    An agent that has never sent a span gets half a second, once in a run, to show that it does.
    """

    def __init__(self, target: Target, agent: Agent) -> None:
        self._agent = agent
        self._name = target.name
        self._prefix = TEST_TRACE + fingerprint(target.name, length=6)
        self._turns: dict[tuple[str, int], list[tuple[str, str]]] = {}
        self._gave_up = False
        self._folder = target.project.store.folder
        self._is_served = TraceStore.exists(self._folder) and _is_served(target)

    @cached_property
    def _store(self) -> TraceStore:
        return TraceStore(self._folder)

    async def answer(self, request: Request) -> Reply:
        trace, span = self._prefix + secrets.token_hex(9), secrets.token_hex(8)
        if self._is_served:
            self._turns.setdefault((request.case_id, request.trial), []).append((trace, span))
        return await self._agent.answer(replace(request, traceparent=f"00-{trace}-{span}-01"))

    async def close(self) -> None:
        await self._agent.close()
        if "_store" in vars(self):
            self._store.close()

    async def with_traced_calls(self, case: Case, trial: Trial) -> Trial:
        """The trial with the calls that its spans show, where the agent reported none itself."""
        turns = self._turns.pop((case.id, trial.number), None)
        if not any(is_about_actions(each) or not each.check for each in case.criteria):
            return trial
        if not turns or trial.evidence.tool_calls is not None or trial.error:
            return trial
        traces = await self._awaited(self._store, turns)
        return replace(trial, evidence=_joined(trial.evidence, traces))

    async def _awaited(
        self, store: TraceStore, turns: Sequence[tuple[str, str]]
    ) -> list[Trace | None]:
        """Until every turn's trace has its root and has stopped growing, or time is up."""
        began, before, tests = time.monotonic(), None, store.of(TESTS)
        while True:
            spans = [tests.spans(trace) for trace, _ in turns]
            traces = [
                _assembled(own, parent) for own, (_, parent) in zip(spans, turns, strict=True)
            ]
            if spans == before and all(trace and trace.has_root for trace in traces):
                return traces
            follows_us = bool(tests.starting_with(self._prefix, 1))
            is_known = follows_us or store.of(self._name).starting_with("", 1)
            patience = SECONDS_FOR_SPANS if is_known else _SECONDS_FOR_A_STRANGER
            if time.monotonic() - began >= patience or (self._gave_up and not follows_us):
                self._gave_up = True
                return traces
            before = spans
            await asyncio.sleep(_SECONDS_TO_SETTLE)


def _is_served(target: Target) -> bool:
    from filelock import Timeout

    try:
        with target.project.lock(SERVING).acquire(0):
            return False
    except Timeout:
        return True


def _assembled(spans: Sequence[Span], parent: str) -> Trace | None:
    from operator_evals.traces.assembling import assemble

    return assemble(spans, caller_span_id=parent) if spans else None


def _joined(evidence: Evidence, traces: Sequence[Trace | None]) -> Evidence:
    told = {
        turn: trace.evidence
        for turn, trace in enumerate(traces)
        if trace and trace.evidence.tool_calls is not None
    }
    if not told:
        return evidence
    calls = (replace(c, turn=turn) for turn, seen in told.items() for c in seen.tool_calls or ())
    holes = [SOME_TURNS * (len(told) < len(traces)), *(seen.partial for seen in told.values())]
    partial = " ".join(dict.fromkeys(filter(None, [evidence.partial, *holes])))
    return replace(evidence, tool_calls=tuple(calls), partial=partial)
