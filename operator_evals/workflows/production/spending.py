"""Claude within an agent's daily budget, which every process draws on."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from operator_evals.claude import prices
from operator_evals.claude.client import Claude, has_key
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.model import Completion, Json, Model, Prompt
from operator_evals.domain.settings import JudgeSettings
from operator_evals.store.traces import Traces, day_of
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import judge_settings

JUDGES_SHARE = 0.8
"""The rest is kept for masking names, so that a busy day's failures can still be read."""

_METER = "usd"


class BudgetSpent(RunStopped):
    """Nothing more may be spent today."""


class Spending:
    """A call is booked at the most that it could cost, then corrected. One may overshoot."""

    def __init__(self, target: Target, traces: Traces) -> None:
        self._settings = judge_settings(target.project.settings)
        self._claude = Claude(self._settings)
        self._limit = target.settings.production.daily_budget_usd
        self._traces = traces
        self._calls: set[asyncio.Event] = set()
        self._booked = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._claude.close()

    @property
    def cost_usd(self) -> float | None:
        return self._claude.spent.cost_usd

    def model(self, share: float = 1) -> Model | None:
        """A model that stops at this share of the budget. None where there is no key."""
        if not has_key(self._settings):
            return None
        return _Metered(self._claude.model(), self, self._limit * share)

    @asynccontextmanager
    async def booking(self, prompt: Prompt, limit: float) -> AsyncIterator[None]:
        size = len(prompt.system) + len(str(prompt.messages))
        most, day = self._price(size // 3, prompt.max_tokens), day_of(time.time())
        while not self._traces.use(_METER, day, most, limit):
            if not self._calls:
                raise BudgetSpent(
                    f"Today's budget of ${self._limit:g} is spent. To allow more, raise "
                    "daily_budget_usd in the agent's production settings."
                )
            await next(iter(self._calls)).wait()
        self._calls.add(done := asyncio.Event())
        try:
            yield
        finally:
            self._calls.remove(done)
            done.set()
            spent = self._claude.spent
            total = spent.cost_usd or self._price(spent.input_tokens, spent.output_tokens)
            news, self._booked = total - self._booked, total
            self._traces.use(_METER, day, news - most)

    def _price(self, input_tokens: int, output_tokens: int) -> float:
        """A model with no known price is not free: it is charged as the default one."""
        models = (self._settings.model, JudgeSettings().model)
        known = (prices.cost(model, input_tokens, output_tokens) for model in models)
        return next(price for price in known if price is not None)


@dataclass(frozen=True, slots=True)
class _Metered:
    model: Model
    spending: Spending
    limit: float

    @property
    def name(self) -> str:
        return self.model.name

    async def complete(self, prompt: Prompt) -> Completion:
        async with self.spending.booking(prompt, self.limit):
            return await self.model.complete(prompt)

    async def fill_in[T](self, prompt: Prompt, schema: Json, read: Callable[[Any], T]) -> T:
        async with self.spending.booking(prompt, self.limit):
            return await self.model.fill_in(prompt, schema, read)
