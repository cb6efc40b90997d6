"""Gets evidence from a live agent, in the sandbox or in the team's own staging system."""

import json
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from operator_evals.agents.connect import connect
from operator_evals.claude.client import Claude
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import AgentUnreachable, OperatorError
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.runs import Trial
from operator_evals.golden.sandbox_tabs import Stage
from operator_evals.settings import ready_to_call
from operator_evals.simulation.conversation import converse
from operator_evals.simulation.personas import Persona
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.live_traces import LiveTraces

if TYPE_CHECKING:
    from operator_evals.sandbox.server import ToolServer


class Caller:
    """Making one checks the agent's settings and starts nothing; `async with` does the rest."""

    def __init__(self, target: Target, stage: Stage, claude: Claude | None) -> None:
        self._folder = target.project.settings.folder
        self._settings = ready_to_call(target.project.settings, target.settings)
        self._stage = stage
        self._customer = claude.model() if claude else None
        own_model = claude.model(self._settings.model) if claude else None
        self._agent = LiveTraces(target, connect(self._settings, self._folder, own_model))
        self._server: ToolServer | None = None
        self._open = AsyncExitStack()

    @property
    def concurrency(self) -> int:
        """Trials that share one staging system must take turns."""
        settings = self._settings
        return 1 if settings.reset or settings.read_state else settings.concurrency

    async def __aenter__(self) -> Self:
        settings = self._settings
        if self._stage.world and not settings.prompt:
            from operator_evals.sandbox.server import ToolServer

            self._server = ToolServer(
                settings.tools_host, settings.tools_port, settings.tools_public_url
            )
            await self._server.start()
            self._open.push_async_callback(self._server.close)
        self._open.push_async_callback(self._agent.close)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    async def call(self, case: Case, trial: Trial, persona: Persona | None) -> Trial:
        """The trial with its evidence, not yet graded. Raises `RunStopped`."""
        try:
            await self._stage_command("reset", case)
            before = await self._read_state(case)
            trial = await self._converse(case, trial, persona)
            if before is not None:
                after = await self._read_state(case)
                seen = replace(trial.evidence, start_state=before, end_state=after)
                trial = replace(trial, evidence=seen)
        except AgentUnreachable as error:
            seen = trial.evidence if trial.evidence.turns else Evidence((Turn("user", case.input),))
            return replace(trial, evidence=seen, error=str(error))
        return trial

    async def with_traced_calls(self, case: Case, trial: Trial) -> Trial:
        """Spans come after the reply, so this waits apart from `call`, and holds up no other."""
        return await self._agent.with_traced_calls(case, trial)

    async def _converse(self, case: Case, trial: Trial, persona: Persona | None) -> Trial:
        sandbox = self._stage.world.open(case) if self._stage.world else None
        with self._server.serving(sandbox) if self._server and sandbox else nullcontext("") as url:
            talk = await converse(
                case,
                trial.number,
                self._agent,
                persona=persona,
                model=self._customer,
                sandbox=sandbox,
                tools_url=url,
                max_turns=self._settings.max_turns,
                direct=bool(self._settings.prompt),
            )
        return replace(
            trial,
            evidence=talk.evidence,
            failure=talk.failure,
            error=talk.error,
            used_sandbox=talk.used_sandbox,
        )

    async def _read_state(self, case: Case) -> dict[str, Any] | None:
        if (printed := await self._stage_command("read_state", case)) is None:
            return None
        try:
            state = json.loads(printed)
        except ValueError, RecursionError:
            state = None
        if not isinstance(state, dict):
            raise AgentUnreachable('read_state must print a JSON object, such as {"orders": {…}}.')
        return state

    async def _stage_command(self, name: str, case: Case) -> str | None:
        """What the command printed, or None if it is not set. Its faults are not the agent's."""
        if not (command := getattr(self._settings, name)):
            return None
        from operator_evals.agents.processes import run_command

        try:
            done = await run_command(
                command,
                folder=self._folder,
                stdin=case.setup.text,
                env={"OPERATOR_EVALS_TEST": "1", "OPERATOR_EVALS_CASE_ID": case.id},
                timeout=self._settings.timeout,
            )
        except OperatorError as error:
            raise AgentUnreachable(f"{name} did not start. {error}") from None
        if done.problem:
            raise AgentUnreachable(f"{name} {done.problem}")
        return done.stdout
