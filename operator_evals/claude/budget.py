"""What a run has spent, and whether it may spend more."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from operator_evals.claude import prices
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.evidence import Usage


def unpriced(model: str) -> RunStopped:
    return RunStopped(
        f'budget_usd cannot be kept, because the price of "{model}" is unknown. '
        "Check the model's name, upgrade genai-prices, or remove budget_usd."
    )


class Budget:
    """Calls in flight count at the most that they could cost, so one call at most overshoots."""

    def __init__(self, limit_usd: float | None) -> None:
        self.spent = Usage()
        self._limit = limit_usd
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, model: str, characters: int, max_tokens: int) -> AsyncIterator[None]:
        """Wait until there is surely money left. Raises `RunStopped` if there is none."""
        if self._limit is None:
            yield
            return
        most = prices.estimate(model, characters, max_tokens)
        if most is None:
            raise unpriced(model)
        while (left := self._limit - (self.spent.cost_usd or 0)) <= sum(self._reserved):
            if left <= 0:
                raise RunStopped(
                    f"The budget of ${self._limit:g} is spent. Raise budget_usd in the settings."
                )
            self._settled.clear()
            await self._settled.wait()
        self._reserved.append(most)
        try:
            yield
        finally:
            self._reserved.remove(most)
            self._settled.set()
