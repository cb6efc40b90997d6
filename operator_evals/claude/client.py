"""Claude, for one run: its models share one connection, one queue and one budget."""

import asyncio
import itertools
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from operator_evals.claude import messages
from operator_evals.claude.batches import Batches
from operator_evals.claude.budget import Budget
from operator_evals.claude.faults import PassingFault, Unsupported
from operator_evals.claude.loading import import_libraries, only_what_is_used
from operator_evals.claude.messages import Feature, Message
from operator_evals.claude.patience import Call, Patience
from operator_evals.claude.traffic import Traffic
from operator_evals.domain.errors import ModelError, RunStopped
from operator_evals.domain.evidence import Usage
from operator_evals.domain.model import Completion, Json, Model, Prompt
from operator_evals.domain.settings import JudgeSettings

if TYPE_CHECKING:
    from operator_evals.claude.connection import Connection

_Answered = tuple[Message, Usage, float]
TRIES_AT_A_FORM = 3


def has_key(settings: JudgeSettings | None = None) -> bool:
    """Whether there is a model to call. A server named in the settings may need no key."""
    return bool(_key() or (settings and settings.base_url))


def unusable(problem: str) -> ModelError:
    return ModelError(
        f"Claude's reply could not be used in {TRIES_AT_A_FORM} tries: {problem}. "
        "Try again, or choose another model."
    )


def _key() -> str:
    names = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


class Claude:
    """Use it within one event loop. It loads and opens nothing until it is first needed."""

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._traffic = Traffic(settings.concurrency)
        self._budget = Budget(settings.budget_usd)
        self._patience = Patience()
        self._tickets = itertools.count()
        self._features: dict[str, set[Feature]] = {}
        self._cached: dict[int, asyncio.Event] = {}
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()

    @property
    def spent(self) -> Usage:
        """Every reply so far, those that were thrown away included."""
        return self._budget.spent

    @property
    def stopped(self) -> RunStopped | None:
        """Why no further call will be made, if that is so."""
        return self._traffic.stopped

    def model(self, name: str = "") -> Model:
        return _Model(name or self._settings.model, self)

    def batches(self) -> Batches:
        return Batches(self._connect, self._settings.model)

    def warm_up(self) -> None:
        """Start the slow imports now, so that they overlap the first calls to the agent."""
        threading.Thread(target=import_libraries, name="import-claude", daemon=True).start()

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def ask(self, model: str, prompt: Prompt, schema: Json | None) -> _Answered:
        """A reply, what it used and the seconds that it took, once passing faults have passed."""
        call = Call(next(self._tickets))
        features = self._features.setdefault(model, messages.features_of(model))
        while True:
            cached = await self._follow_or_lead(model, prompt, schema)
            try:
                async with self._traffic.turn(call.ticket):
                    outcome = await self._try(call, model, prompt, schema, features)
            finally:
                if cached:
                    cached.set()
            if isinstance(outcome, tuple):
                return outcome
            await self._traffic.pause(outcome)

    async def _follow_or_lead(
        self, model: str, prompt: Prompt, schema: Json | None
    ) -> asyncio.Event | None:
        """A prompt is cached only once it has been answered, so its first call goes alone.

        That call gets an event to set when it is back. The others wait here for it.
        """
        if not messages.is_cacheable(model, prompt):
            return None
        prefix = hash((model, prompt.system, repr(schema)))
        if prefix in self._cached:
            await self._cached[prefix].wait()
            return None
        return self._cached.setdefault(prefix, asyncio.Event())

    async def _try(
        self, call: Call, model: str, prompt: Prompt, schema: Json | None, features: set[Feature]
    ) -> _Answered | float:
        """The answer, or the seconds to wait before the next try."""
        try:
            connection = await self._connect()
            used = set() if schema is None else set(features)
            body = messages.encode(messages.request_body(model, prompt, schema, used))
            call.subject = hash(body)
            async with self._budget.reserve(model, len(body), prompt.max_tokens):
                self._traffic.raise_if_stopped()
                self._patience.raise_if_pointless()
                sent_at = time.perf_counter()
                message = await connection.send(body, model, used, prompt.max_tokens)
                seconds = time.perf_counter() - sent_at
                usage = message.usage.priced(model)
                self._budget.spent += usage
        except RunStopped as reason:
            self._traffic.stop(reason)
            raise
        except Unsupported as rejected:
            features -= rejected.features
            return 0
        except PassingFault as fault:
            wait = self._patience.wait_after(call, fault)
            if not fault.rate_limited:
                return wait
            self._traffic.slow_down(sent_at, wait)
            return 0
        self._patience.answered(sent_at)
        self._traffic.speed_up()
        return message, usage, seconds

    async def _connect(self) -> Connection:
        async with self._connecting:
            if self._connection is None:
                self._connection = await asyncio.to_thread(self._open)
            return self._connection

    def _open(self) -> Connection:
        if not has_key(self._settings):
            raise RunStopped(
                "This needs Claude, but there is no key. Set ANTHROPIC_API_KEY in .env."
            )
        import_libraries()
        from operator_evals.claude.connection import Connection

        address = self._settings.base_url or os.environ.get("ANTHROPIC_BASE_URL", "").strip()
        with only_what_is_used():
            return Connection(_key(), address or "https://api.anthropic.com")


class _Model:
    def __init__(self, name: str, claude: Claude) -> None:
        self.name = name
        self._claude = claude

    async def complete(self, prompt: Prompt) -> Completion:
        message, usage, seconds = await self._claude.ask(self.name, prompt, None)
        return Completion(messages.reusable_blocks(message), message.stop_reason, usage, seconds)

    async def fill_in[T](self, prompt: Prompt, schema: Json, read: Callable[[Any], T]) -> T:
        for _ in range(TRIES_AT_A_FORM):
            message, _usage, _seconds = await self._claude.ask(self.name, prompt, schema)
            try:
                return read(messages.filled_in(message))
            except ValueError as error:
                problem = str(error)
            if message.stop_reason == "max_tokens":
                prompt = replace(prompt, max_tokens=prompt.max_tokens * 2)
        raise unusable(problem)
