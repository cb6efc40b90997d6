import asyncio
import time

import psutil
import pytest

from operator_evals.agents.connect import connect
from operator_evals.domain.agent import Request
from operator_evals.domain.evidence import Turn
from operator_evals.domain.settings import AgentSettings


class Caller:
    """A connected agent, called from plain test code."""

    def __init__(self, agent, runner):
        self.agent, self.run = agent, runner.run

    def answer(self, *texts, case_id="c1", trial=1, **rest):
        turns = (Turn("assistant" if n % 2 else "user", text) for n, text in enumerate(texts))
        return self.agent.answer(Request(case_id, trial, tuple(turns), **rest))

    def __call__(self, *texts, **rest):
        return self.run(self.answer(*texts or ["hello"], **rest))

    def together(self, *texts):
        """Each text as a case of its own, all at once. An error stands in for its reply."""

        async def all_at_once():
            calls = (self.answer(text, case_id=str(n)) for n, text in enumerate(texts))
            return await asyncio.gather(*calls, return_exceptions=True)

        return self.run(all_at_once())

    def interrupt(self, text, when):
        async def cancel():
            call = asyncio.ensure_future(self.answer(text))
            while not when() and not call.done():
                await asyncio.sleep(0.01)
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call

        self.run(cancel())

    def close(self):
        self.run(self.agent.close())


@pytest.fixture
def reach(tmp_path):
    """Connects to the agent that these settings describe, from the test's own folder."""
    callers = []

    def connected(model=None, **settings):
        agent = connect(AgentSettings("cases.xlsx", **settings), tmp_path, model)
        callers.append(Caller(agent, runner))
        return callers[-1]

    with asyncio.Runner() as runner:
        yield connected
        for caller in callers:
            caller.close()


@pytest.fixture
def ends():
    """Whether the process whose id is in this file ends soon."""

    def has_ended(file):
        for _ in range(300):
            try:
                if psutil.Process(int(file.read_text("utf-8"))).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
            time.sleep(0.01)
        return False

    return has_ended
