"""`run --continue`, when other things have happened before or since the interruption."""

import threading

import pytest
from support.messages_server import bad_key

CASES = [["ID", "Input"], ["a", "one"], ["b", "two"], ["c", "three"]]
CHECKLIST = [["Criterion"], ['Includes "fine"']]


@pytest.fixture
def agent(agent_server):
    def make():
        server = agent_server(lambda call: server.says)
        server.says = "fine"
        return server

    return make


@pytest.fixture
def bot(operator, agent):
    server = agent()
    operator.workbook(Cases=CASES, Checklist=CHECKLIST)
    operator.settings(url=server.url, concurrency=1)
    return server


@pytest.fixture
def second(operator, bot, agent):
    server = agent()
    more = f'[agents.next]\nsheet = "cases.xlsx"\nurl = "{server.url}"'
    operator.settings(more, url=bot.url, concurrency=1)
    return server


def kill_at(case, server, operator, *arguments):
    usual, reached = server.script, threading.Event()

    def hang(call):
        if call.json["case_id"] != case:
            return usual(call)
        reached.set()
        return server.stopping.wait(60)

    server.script = hang
    process = operator.start("run", *arguments)
    assert reached.wait(60)
    process.kill()
    process.communicate(timeout=60)
    server.script = usual


def cells(operator):
    return [row["Eval result"] for row in operator.records("Cases")]


def test_an_agent_whose_turn_had_not_come_is_run(operator, bot, second):
    operator("run", code=0)
    kill_at("b", bot, operator, "--case", "b")
    second.says = "broken"
    assert operator("run", "--continue", "--json", code=1).results == {"b": "FAIL"}
    assert "no agent was called" in operator("run", "--continue", code=1).out
    assert len(second.requests) == 4


def test_an_abandoned_run_does_not_stand_in_for_todays(operator, bot, second):
    kill_at("c", second, operator, "next")
    kill_at("a", bot, operator)
    second.says = "broken"
    assert set(operator("run", "--continue", "--json", code=1).results.values()) == {"FAIL"}


@pytest.mark.parametrize("target", [[], ["cases.xlsx"]])
def test_a_refused_run_is_not_taken_for_the_pass_before(operator, bot, target):
    operator("run", code=0)
    operator.edit(lambda book: book["Checklist"].cell(2, 1, "Includes {{nothing}}"))
    operator("run", *target, code=2)
    operator.edit(lambda book: book["Checklist"].cell(2, 1, 'Includes "answer"'))
    operator("run", "--continue", code=1)


def test_a_mistyped_filter_does_not_cost_the_replies_of_a_stopped_run(operator, bot, claude):
    claude.answer = lambda asked: bad_key()
    operator.workbook(Cases=CASES[:2], Checklist=[["Criterion"], ["Sounds inviting"]])
    operator("run", code=2)
    operator("run", "--case", "mistyped", code=2)
    claude.answer = lambda asked: None
    for _ in range(2):
        assert operator("run", "--continue", "--json", code=0).results == {"a": "PASS"}
    assert len(bot.requests) == 1


@pytest.mark.parametrize("between", [["regrade"], ["run", "--case", "c"]])
def test_a_run_that_was_overtaken_is_finished_and_shown(operator, bot, between):
    operator("run", code=0)
    bot.says = "broken"
    kill_at("c", bot, operator)
    bot.says = "fine"
    operator(*between, code=0)
    bot.requests.clear()
    operator("run", "--continue", code=1)
    assert cells(operator) == ["FAIL", "FAIL", "PASS"]
    operator("sync", code=1)
    operator("run", "--continue", code=1)
    assert len(bot.requests) == 1


def test_a_criterion_added_meanwhile_applies_to_the_saved_replies(operator, bot):
    bot.says = "fine, as an AI"
    kill_at("c", bot, operator)
    bot.says = "fine"
    operator.edit(lambda book: book["Checklist"].append(['Never says "as an AI"']))
    operator("run", "--continue", code=1)
    assert (cells(operator), len(bot.requests)) == (["FAIL", "FAIL", "PASS"], 4)


def test_the_rest_does_not_go_to_another_agent_unasked(operator, bot, agent):
    other = agent()
    kill_at("c", other, operator, "--url", other.url)
    assert "Give that again" in operator("run", "--continue", code=2).err
    operator("run", "--continue", "--url", other.url, code=0)
    kill_at("c", bot, operator)
    operator.settings(url=other.url)
    assert "has changed since its run began" in operator("run", "--continue", code=2).err
    assert (len(bot.requests), len(other.requests)) == (3, 4)


def test_a_log_with_nothing_new_keeps_its_last_result(operator):
    operator.workbook(Cases=[["Input", "Output"], ["one", "broken"]], Checklist=CHECKLIST)
    operator("run", "cases.xlsx", code=1)
    assert "regrade" in operator("run", "cases.xlsx", code=0).out
    operator("run", "cases.xlsx", "--continue", code=1)
