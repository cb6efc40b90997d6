import asyncio
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from support import messages_server as api

from operator_evals.claude import connection, patience
from operator_evals.claude.client import Claude, has_key
from operator_evals.domain.agent import Tool
from operator_evals.domain.errors import ModelError, RunStopped
from operator_evals.domain.evidence import Usage
from operator_evals.domain.model import Prompt
from operator_evals.domain.settings import JudgeSettings

SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
    "additionalProperties": False,
}
LONG_SYSTEM = "Follow the house style. " * 200


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(patience, "FIRST_WAIT", 0.0001)


def prompt(words="Count", system="Be brief."):
    return Prompt(system, [{"role": "user", "content": words}])


def with_client(work, **settings):
    async def run():
        client = Claude(JudgeSettings(**settings))
        try:
            return await asyncio.wait_for(work(client), 30), client
        finally:
            await client.close()

    return asyncio.run(run())


async def ask(client, words="Count", system="Be brief."):
    try:
        return await client.model().fill_in(prompt(words, system), SCHEMA, lambda form: form["n"])
    except (ModelError, RunStopped) as error:
        return error


def ask_once(**settings):
    return with_client(ask, **settings)


def ask_rows(rows, system="Be brief.", **settings):
    return with_client(
        lambda client: asyncio.gather(*(ask(client, f"row {n}", system) for n in range(rows))),
        **settings,
    )


def slowly(asked):
    time.sleep(0.03)


class TestKeys:
    def test_the_sdk_is_imported_by_warming_up_and_not_before(self):
        script = """if True:
            import gc, sys, threading
            from operator_evals.claude.client import Claude, JudgeSettings, has_key
            client = Claude(JudgeSettings())
            has_key(), client.model()
            assert not {"anthropic", "genai_prices", "aiohttp"} & set(sys.modules)
            client.warm_up()
            for thread in set(threading.enumerate()) - {threading.main_thread()}:
                thread.join()
            assert {"anthropic", "genai_prices"} <= set(sys.modules) and gc.isenabled()
        """
        assert subprocess.run([sys.executable, "-c", script]).returncode == 0

    @pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
    def test_either_variable_is_a_key_unless_it_is_blank(self, monkeypatch, name):
        monkeypatch.setenv(name, " ")
        assert not has_key(JudgeSettings())
        monkeypatch.setenv(name, "secret")
        assert has_key()

    def test_a_server_in_the_settings_needs_no_key(self, claude, monkeypatch):
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.delenv("ANTHROPIC_BASE_URL")
        claude.key = None
        assert has_key(JudgeSettings(base_url=claude.base_url))
        assert ask_once(base_url=claude.base_url)[0] == 1

    def test_with_no_key_nothing_is_sent(self, claude, monkeypatch):
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        assert "there is no key" in str(ask_once()[1].stopped)
        assert claude.requests == claude.rejected == []

    def test_a_key_pasted_with_a_line_break_works(self, claude, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_API_KEY", f" {api.KEY}\r\n")
        assert ask_once()[0] == 1

    def test_a_key_pasted_in_curly_quotes_is_named_and_not_shown(self, claude, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_API_KEY", f"“{api.KEY}”")
        message = str(ask_once()[1].stopped)
        assert "Paste it again" in message
        assert api.KEY not in message

    def test_a_key_that_the_server_quotes_is_hidden(self, claude):
        claude.queue(api.error(401, "authentication_error", f"{api.KEY} is not valid"))
        assert "[key] is not valid" in str(ask_once()[0])

    def test_a_base_url_with_no_scheme_is_named(self, claude):
        address = claude.base_url.removeprefix("http://")
        assert "not a web address" in str(ask_once(base_url=address)[1].stopped)


class TestForms:
    def test_a_form_is_asked_for_by_schema_at_low_effort(self, claude):
        ask_once()
        assert claude.requests[0].body["output_config"] == {
            "effort": "low",
            "format": {"type": "json_schema", "schema": SCHEMA},
        }

    def test_a_model_known_to_have_no_effort_is_not_sent_one(self, claude):
        assert ask_once(model="claude-haiku-4-5")[0] == 1
        assert claude.rejected == []

    def test_rejected_effort_is_left_out_from_then_on(self, claude):
        claude.queue(api.invalid("This model does not support the effort parameter."))
        assert ask_rows(2, concurrency=1)[0] == [1, 1]
        sent = [set(asked.body["output_config"]) for asked in claude.requests]
        assert sent == [{"effort", "format"}, {"format"}, {"format"}]

    @pytest.mark.parametrize(
        "message",
        ["output_config: Extra inputs are not permitted", "Structured outputs are not supported"],
    )
    def test_a_rejected_schema_goes_into_the_prompt(self, claude, message):
        claude.queue(api.invalid(message), '```json\n{"n": 7}\n```')
        assert ask_once()[0] == 7
        assert claude.requests[1].schema is None
        assert '"required": ["n"]' in claude.requests[1].system

    def test_a_rejection_that_outlasts_the_feature_is_an_error(self, claude):
        claude.answer = lambda asked: api.invalid("output_config.effort is wrong")
        assert isinstance(ask_once()[0], ModelError)
        assert len(claude.requests) == 3

    def test_the_answer_is_found_behind_a_thinking_block(self, claude):
        thinking = {"type": "thinking", "thinking": '{"n": 2}', "signature": "s"}
        claude.queue(api.Reply([thinking, {"type": "text", "text": '{"n": 3}'}]))
        assert ask_once()[0] == 3

    def test_a_cut_off_reply_is_asked_for_again_with_more_room(self, claude):
        claude.queue(api.text('{"n": 9}', "max_tokens"), api.Reply([], "max_tokens"))
        assert ask_once()[0] == 1
        assert [asked.body["max_tokens"] for asked in claude.requests] == [4096, 8192, 16384]

    @pytest.mark.parametrize(
        "first",
        [
            api.text('{"n": 9}', "schema_enforcement_failed"),
            api.text('The output says {"n": 9}, but I disagree.'),
            api.text('{"n": 9, "why": "\\ud83d"}'),
            api.text("[" * 100_000),
            api.Reply([]),
            api.Reply([{"type": "text", "text": None}]),
            api.Raw(200, {}),
            api.Raw(200, "<html>Sign in to the guest network</html>"),
            api.Raw(502, "<html>Bad gateway</html>"),
            api.Raw(500, {"error": "oops"}),
            api.rate_limited(retry_after=None),
            api.overloaded(retry_after="Wed, 06 Jan 2027 07:28:00 GMT"),
            api.dropped(),
        ],
    )
    def test_a_useless_response_is_asked_for_again(self, claude, first):
        claude.queue(first)
        assert ask_once()[0] == 1
        assert len(claude.requests) == 2

    @pytest.mark.parametrize(
        ("response", "words"),
        [
            (api.Reply([], "refusal"), "declined"),
            (api.Reply([], "model_context_window_exceeded"), "too long"),
            (api.error(413, "request_too_large", "Too big"), "too long"),
            (api.invalid("messages.0: something odd"), "something odd"),
            (api.Raw(500, "", {"x-should-retry": "false"}), "HTTP 500"),
        ],
    )
    def test_a_hopeless_request_fails_at_once_and_alone(self, claude, response, words):
        claude.queue(response)
        (first, second), _ = ask_rows(2, concurrency=1)
        assert isinstance(first, ModelError)
        assert words in str(first)
        assert (second, len(claude.requests)) == (1, 2)

    def test_a_request_over_the_size_limit_is_not_sent(self, claude):
        error, _ = with_client(lambda client: ask(client, "x" * 32_000_001))
        assert "too long" in str(error)
        assert claude.requests == claude.rejected == []


class TestFreeReplies:
    def test_a_reply_with_a_tool_call_can_be_sent_back(self, claude):
        call = api.tool_use("lookup", id="O-42")
        claude.queue(api.Reply([{"type": "text", "text": "\n"}, *call.content], "tool_use"), "Done")
        tools = [Tool("lookup", "Finds an order.", {"type": "object"})]

        async def converse(client):
            turns = [{"role": "user", "content": "Where is it?"}]
            first = await client.model().complete(Prompt("", turns, tools))
            result = {"type": "tool_result", "tool_use_id": first.content[0]["id"], "content": "ok"}
            turns.append({"role": "assistant", "content": first.content})
            turns.append({"role": "user", "content": [result]})
            return first, await client.model().complete(Prompt("", turns, tools))

        (first, second), client = with_client(converse)
        assert (first.stop_reason, second.content[0]["text"]) == ("tool_use", "Done")
        assert client.spent == first.usage + second.usage

    def test_an_agent_under_test_keeps_its_own_model_and_effort(self, claude):
        with_client(lambda client: client.model("claude-opus-5-5").complete(prompt()))
        assert claude.requests[0].model == "claude-opus-5-5"
        assert "output_config" not in claude.requests[0].body


class TestStopping:
    @pytest.mark.parametrize(
        ("response", "fix"),
        [
            (api.bad_key(), "ANTHROPIC_API_KEY"),
            (api.spend_limit(), "spend limit"),
            (api.invalid("You have reached your specified API usage limits."), "spend limit"),
            (api.invalid("Your credit balance is too low to access the API."), "out of credit"),
            (api.error(402, "billing_error", "Pay"), "out of credit"),
            (api.error(403, "permission_error", "No"), "may not use"),
            (api.error(400, "x", "Held", code="organization_on_hold"), "may not use"),
            (api.error(404, "not_found_error", "model: x"), 'No model "claude-sonnet-5-6"'),
            (api.rate_limited(retry_after=3600), "60 minutes"),
        ],
    )
    def test_one_answer_stops_the_calls_that_wait_and_those_that_follow(
        self, claude, response, fix
    ):
        claude.queue(response)

        async def work(client):
            return [*await asyncio.gather(*(ask(client) for _ in range(20))), await ask(client)]

        errors, client = with_client(work, concurrency=1)
        assert all(isinstance(error, RunStopped) and fix in str(error) for error in errors)
        assert fix in str(client.stopped)
        assert len(claude.requests) == 1

    @pytest.mark.parametrize("fault", [api.overloaded(100), api.rate_limited(100)])
    def test_a_stop_wakes_a_call_that_is_waiting_to_try_again(self, claude, fault):
        claude.queue(fault, lambda asked: slowly(asked) or api.bad_key())
        errors, _ = ask_rows(2)
        assert [type(error) for error in errors] == [RunStopped, RunStopped]


class TestOutages:
    def test_a_poisoned_row_gives_up_early_and_stops_nobody(self, claude):
        claude.answer = lambda asked: api.overloaded(None) if asked.text == "row 0" else None
        (poisoned, *others), client = ask_rows(30, concurrency=1)
        assert "529" in str(poisoned)
        assert (others, client.stopped) == ([1] * 29, None)
        assert len(claude.requests) == 29 + patience.TRIES_ALONE

    def test_rate_limits_use_up_no_tries_meant_for_overloads(self, claude):
        claude.queue(*[api.rate_limited()] * 10, *[api.overloaded()] * 3)
        assert ask_once()[0] == 1

    def test_trials_of_one_poisoned_row_are_not_taken_for_an_outage(self, claude):
        claude.answer = lambda asked: api.overloaded()
        with_client(lambda client: asyncio.gather(*(ask(client) for _ in range(3))))
        assert len(claude.requests) == 3 * patience.TRIES_ALONE

    def test_a_short_outage_is_waited_out_for_longer_than_a_poisoned_row(self, claude):
        in_step = threading.Barrier(3, timeout=20)

        def overloaded(asked):
            in_step.wait()
            return api.overloaded()

        claude.queue(*[overloaded] * 27)
        claude.answer = lambda asked: slowly(in_step.wait())
        assert ask_rows(3)[0] == [1, 1, 1]

    @pytest.mark.parametrize("fault", [api.overloaded(), api.rate_limited()])
    def test_a_long_outage_is_waited_out_once_and_its_end_is_noticed(self, claude, fault):
        claude.answer = lambda asked: fault

        async def work(client):
            during = [await ask(client, f"row {n}") for n in range(100)]
            tries = len(claude.requests)
            claude.answer = lambda asked: None
            claude.queue(None, fault)
            return during, tries, [await ask(client), await ask(client)]

        (during, tries, after), _ = with_client(work)
        assert all(isinstance(error, ModelError) for error in during)
        assert tries <= 100 + 2 * patience.TRIES_RATE_LIMITED
        assert after == [1, 1]

    def test_a_server_that_hangs_is_not_waited_for_by_every_row(self, claude, monkeypatch):
        monkeypatch.setattr(connection, "_READ_SECONDS", 0.02)
        monkeypatch.setattr(connection, "_SLOWEST_TOKENS_A_SECOND", 10**9)
        released = threading.Event()
        claude.answer = lambda asked: released.wait(30)
        errors, _ = ask_rows(200, concurrency=2)
        released.set()
        assert all("did not answer in time" in str(error) for error in errors)
        assert len(claude.requests) < 100

    def test_a_server_that_is_not_running_is_named(self):
        with closing(socket.socket()) as ours:
            ours.bind(("127.0.0.1", 0))
            error, _ = ask_once(base_url=f"http://127.0.0.1:{ours.getsockname()[1]}")
        assert "the connection to 127.0.0.1 failed" in str(error)


class TestTraffic:
    def test_concurrency_bounds_the_calls_in_flight(self, claude):
        together = threading.Barrier(3, timeout=20)
        claude.answer = lambda asked: slowly(together.wait())
        assert ask_rows(12, concurrency=3)[0] == [1] * 12
        assert claude.peak_in_flight == 3

    def test_every_row_gets_through_a_server_that_allows_two_calls_at_once(self, claude):
        room = threading.Semaphore(2)

        def answer(asked):
            if not room.acquire(blocking=False):
                return api.rate_limited(retry_after=0.02)
            time.sleep(0.01)
            return room.release()

        claude.answer = answer
        assert ask_rows(60, concurrency=32)[0] == [1] * 60

    def test_a_long_system_prompt_is_written_to_the_cache_once(self, claude):
        claude.answer = slowly
        _, client = ask_rows(8, system=LONG_SYSTEM)
        assert claude.requests[0].body["system"][0]["cache_control"] == {"type": "ephemeral"}
        assert claude.peak_in_flight > 1
        cached = len(LONG_SYSTEM) // 4
        dollars = cached * 2.5 + 7 * cached * 0.1 + 8 * 2 + client.spent.output_tokens * 10
        assert client.spent.cost_usd == pytest.approx(dollars / 1e6)

    def test_a_first_call_that_fails_does_not_hold_up_the_rest(self, claude):
        claude.queue(api.invalid("odd"))
        assert ask_rows(4, system=LONG_SYSTEM)[0][1:] == [1, 1, 1]

    def test_a_short_system_prompt_is_not_marked(self, claude):
        ask_once()
        assert "cache_control" not in claude.requests[0].body["system"][0]


class TestSpending:
    def test_replies_that_were_thrown_away_are_counted(self, claude):
        usage = {"input_tokens": 1500, "output_tokens": 150}
        claude.answer = lambda asked: api.text("prose", usage=usage)
        assert ask_once()[1].spent == Usage(4500, 450, pytest.approx(3 * 0.0045))

    def test_the_budget_is_overshot_by_less_than_one_call(self, claude):
        usage = {"input_tokens": 0, "output_tokens": 3000}
        claude.answer = lambda asked: api.text('{"n": 1}', usage=usage)
        answers, client = ask_rows(100, concurrency=64, budget_usd=0.31)
        assert client.spent.cost_usd == pytest.approx(0.33)
        assert answers.count(1) == len(claude.requests) == 11
        assert "budget of $0.31 is spent" in str(client.stopped)

    def test_a_run_whose_last_call_reaches_the_budget_is_not_stopped(self, claude):
        answer, client = ask_once(budget_usd=1e-9)
        assert (answer, client.stopped) == (1, None)

    @pytest.mark.parametrize(
        ("settings", "words"),
        [({"budget_usd": 0}, "is spent"), ({"budget_usd": 5, "model": "mystery"}, "is unknown")],
    )
    def test_a_budget_that_cannot_be_kept_allows_no_call(self, claude, settings, words):
        assert words in str(ask_once(**settings)[1].stopped)
        assert claude.requests == []
