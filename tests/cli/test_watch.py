import asyncio
import json
import os
import signal
import sys
import time
from contextlib import contextmanager

import pytest
from support.unattended import BROKEN, CASES, GOOD, Unattended

from operator_evals.workflows.monitoring.watch import IDLE_SECONDS, Pacing, Watch

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="signals cannot be sent")


@pytest.fixture
def bot(operator, agent_server):
    return Unattended(operator, agent_server)


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def watching(operator, *arguments, stop=signal.SIGTERM):
    process = operator.start("watch", *arguments)
    try:
        yield process
    finally:
        process.send_signal(stop)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    assert "Traceback" not in err


@needs_signals
def test_an_agent_that_breaks_is_confirmed_and_paused_with_one_alert(bot, operator):
    def rows():
        return [(row["Result"], row["Started by"]) for row in operator.records("Eval runs")]

    bot.settings(schedule="every 2 seconds", confirm_after=0)
    bot.agent.script = lambda _: GOOD if bot.runs <= 1 else BROKEN
    with watching(operator):
        until(lambda: bot.titles and len(rows()) >= 5)
    assert [result for result, _ in rows()[:5]] == ["PASS", "FAIL", "FAIL", "PAUSED", "FAIL"]
    assert [trigger for _, trigger in rows()[:3]] == ["schedule", "schedule", "confirmation"]
    assert bot.titles == ["bot is paused"]
    operator("status", "bot", code=3)


@needs_signals
def test_it_follows_the_settings_and_a_slow_agent_holds_up_no_other(bot, operator, agent_server):
    bot.agent.script = lambda _: (bot.agent.stopping.wait(120), GOOD)[-1]
    quick = agent_server(lambda _: GOOD)
    operator.workbook("quick.xlsx", Cases=CASES)
    with watching(operator, "--json", stop=signal.SIGINT) as process:
        until(lambda: bot.runs)
        operator.write("operator-evals.toml", "[agents")
        assert any("until this is mended" in line for line in process.stderr)
        operator.write(".env", f"QUICK={quick.url}")
        bot.settings('[agents.quick]\nsheet = "quick.xlsx"\nurl = "${QUICK}"\nschedule = "daily"')
        (run,) = json.loads(process.stdout.readline())["runs"]
    assert (run["agent"], run["result"]) == ("quick", "PASS")


def test_settings_that_stay_broken_are_told_once(bot, operator, monkeypatch):
    monkeypatch.setattr("operator_evals.workflows.monitoring.watch.IDLE_SECONDS", 0)
    monkeypatch.setattr("operator_evals.workflows.monitoring.watch.TICK_SECONDS", 0.01)
    said = []

    async def break_the_settings():
        watch = Watch(operator.folder, (), dict(os.environ), said.append)
        task = asyncio.create_task(watch.until_cancelled())
        await asyncio.to_thread(until, lambda: bot.runs)
        bot.settings(schedule="mondy")
        await asyncio.to_thread(until, lambda: bot.titles)
        await asyncio.sleep(0.1)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(break_the_settings())
    assert bot.titles == ["Scheduled runs have stopped"]
    assert all('"mondy" is not a schedule' in text for text in (said[-1], bot.message))


def test_with_no_schedule_it_says_so(bot):
    bot.settings(schedule=None)
    assert "no schedule for any agent" in bot("watch", code=2).err


@pytest.mark.parametrize(("need", "most"), [(None, 12), ("an alert that is refused", 18)])
def test_passes_that_achieve_nothing_are_rare(need, most):
    pacing, passes = Pacing(), 0
    for second in range(3600):
        if pacing.is_ready(need, second):
            pacing.start(need, second)
            passes += 1
    assert 3600 // IDLE_SECONDS <= passes <= most
    assert pacing.is_ready("a new slot", 3600)
