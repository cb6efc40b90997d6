import json
import sqlite3
from contextlib import closing

import pytest
from support.messages_server import (
    CANCELED,
    EXPIRED,
    Batch,
    dropped,
    invalid,
    overloaded,
    text,
)

KIND = "The tone is kind"


@pytest.fixture
def bot(operator, agent_server, claude):
    """An agent that echoes its input, and a judge that finds "rude" unkind."""
    server = agent_server(lambda call: call.json["input"])
    claude.answer = lambda asked: asked.verdicts("NO" if "rude" in asked.output else "YES")

    def set_up(*inputs, criteria=(KIND, "Under 4 words"), more="", **settings):
        operator.workbook(
            Cases=[["ID", "Input"], *([words.split()[0], words] for words in inputs)],
            Checklist=[["Criterion"], *([each] for each in criteria)],
        )
        operator.settings(more, url=server.url, **settings)
        return server

    return set_up


def column(operator, tab, name):
    return [row[name] for row in operator.records(tab)]


def test_cases_wait_for_the_batch_and_sync_settles_the_run(bot, operator, claude):
    agent = bot("hello", "rude", "long one two three four", pause_after=1)
    ran = operator("run", "--batch", "--json", code=1)
    assert ran.results == {"hello": "INCOMPLETE", "rude": "INCOMPLETE", "long": "FAIL"}
    assert (ran.run["streak"], ran.run["cost_usd"], claude.requests) == (0, 0, [])
    assert "Waiting for the judge's batch" in column(operator, "Cases", "Eval why")[0]
    assert column(operator, "Eval runs", "Waiting for") == [claude.batches[0].id]
    with pytest.raises(Exception, match="Eval review"):
        operator.rows("Eval review")
    assert claude.batches[0].id in operator("run", "--continue", code=1).out

    claude.end_batches()
    syncs = [operator.start("sync") for _ in range(2)]
    assert [(each.communicate(), each.returncode)[1] for each in syncs] == [3, 3]
    assert column(operator, "Cases", "Eval result") == ["PASS", "FAIL", "FAIL"]
    assert column(operator, "Eval history", "Result") == ["PASS", "FAIL", "FAIL"]
    run, pause = operator.records("Eval runs")
    assert (run["Sent"], run["Waiting for"]) == (f"batch {claude.batches[0].id}", "")
    assert pause["Event"] == "pause"
    assert (len(claude.batches), len(agent.requests)) == (1, 3)

    assert operator("regrade", "--json").run["cost_usd"] == 0
    live = operator("run", "--json").run
    assert run["Cost"] == pytest.approx(live["cost_usd"] / 2)
    bodies = [json.dumps(asked.body, sort_keys=True) for asked in claude.requests]
    assert sorted(bodies[:3]) == sorted(bodies[3:])


def test_a_scheduled_pass_collects_a_batch_into_google_sheets(bot, operator, claude, google_book):
    google_book.fill(
        {
            "Cases": [["ID", "Input"], ["a", "hello"], ["b", "rude"]],
            "Checklist": [["Criterion"], [KIND]],
        }
    )
    agent = bot(
        more=google_book.settings, sheet=google_book.sheet, schedule="every 6 hours", pause_after=1
    )
    operator("run", "--due", "--batch", code=4)
    google_book.sort("Cases", column=1, reverse=True)
    claude.end_batches()
    operator("run", "--due", "--batch", code=3)
    assert [row[:3] for row in google_book.rows("Cases")[1:]] == [
        ["b", "rude", "FAIL"],
        ["a", "hello", "PASS"],
    ]
    assert (len(claude.batches), len(agent.requests)) == (1, 2)


def test_a_late_failure_neither_pauses_nor_overwrites_a_later_run(bot, operator, claude):
    agent = bot("rude", pause_after=1)
    operator("run", "--batch", code=4)
    agent.script = lambda _: "sorry"
    operator("run", code=0)
    claude.end_batches()
    operator("sync", code=0)
    assert column(operator, "Eval runs", "Result") == ["FAIL", "PASS"]
    assert column(operator, "Cases", "Eval result") == ["PASS"]


def test_failed_requests_are_asked_again_where_that_can_help(bot, operator, claude):
    once = {
        "expired": EXPIRED,
        "busy": overloaded(),
        "cut": text("{", "max_tokens"),
        "effort": invalid("effort is not supported"),
        "cancelled": CANCELED,
        "invalid": invalid("no good"),
    }
    bot(*once, "prose", "fine")
    claude.answer = lambda asked: (
        "prose" if asked.output == "prose" else once.pop(asked.output, None)
    )
    operator("run", "--batch", code=4)
    for _ in range(3):
        claude.end_batches()
        ran = operator("sync", "--json", code=2)
    errors = {case["id"]: case["why"] for case in ran.run["cases"] if case["result"] != "PASS"}
    assert errors.keys() == {"cancelled", "invalid", "prose"}
    assert "3 tries" in errors["prose"]
    assert [len(batch.requests) for batch in claude.batches] == [8, 5, 1]
    first, second = (asked.body for asked in claude.requests if asked.output == "cut")
    assert second["max_tokens"] == 2 * first["max_tokens"]
    assert "effort" not in second["output_config"]


@pytest.mark.parametrize("mishap", ["lost reply", "kill"])
def test_a_batch_that_may_have_arrived_is_found_and_not_sent_again(bot, operator, claude, mishap):
    bot("hello")

    def on_create(batch):
        anothers = [{**batch.requests[0], "custom_id": "another"}]
        claude.batches.append(Batch(anothers, batch.headers))
        if mishap == "kill":
            process.kill()
        return dropped()

    claude.on_create = on_create
    process = operator.start("run", "--batch")
    process.communicate()
    operator("run", "--continue", "--batch", code=4)
    claude.end_batches()
    operator("sync", code=0)
    assert len(claude.batches) == 2
    assert column(operator, "Eval runs", "Sent") == [f"batch {claude.batches[0].id}"]


def test_a_batch_that_never_arrived_is_sent_once_that_is_certain(bot, operator, claude):
    bot("hello")
    claude.refusals = [overloaded(), dropped()]
    assert "not known to have arrived" in operator("run", "--batch", code=4).out
    operator("sync", code=4)
    assert not claude.batches
    with closing(sqlite3.connect(operator.folder / ".operator-evals/store.sqlite")) as db, db:
        [(key, body)] = db.execute("SELECT key, body FROM records WHERE key LIKE 'batches %'")
        ledger = json.loads(body)
        ledger["sendings"][0]["listed_by"] -= 600
        db.execute("UPDATE records SET body = ? WHERE key = ?", (json.dumps(ledger).encode(), key))
    operator("sync", code=4)
    assert len(claude.batches) == 1


def test_a_wiped_machine_collects_from_the_sheet_alone(bot, operator, claude, agent_server):
    hook = agent_server(lambda _: "ok")
    bot(
        "hello",
        "rude",
        "late",
        schedule="monday 09:00",
        confirm_after=False,
        notify=hook.url.replace("http", "json"),
    )
    answer = claude.answer
    claude.answer = lambda asked: EXPIRED if asked.output == "late" else answer(asked)
    operator("run", "--due", "--batch", code=4)
    operator.wipe()
    assert not operator("run", "--due", "--batch", code=0).text
    assert not hook.requests
    claude.end_batches()
    operator.wipe()
    assert operator("run", "--due", "--batch", "--json", code=1).run["streak"] == 1
    assert column(operator, "Cases", "Eval result") == ["PASS", "FAIL", "ERROR"]
    assert column(operator, "Cases", "Eval output") == ["hello", "rude", "late"]
    assert "The judge found NO" in column(operator, "Cases", "Eval why")[1]
    assert column(operator, "Eval runs", "Cost")[0] > 0
    assert (len(claude.batches), len(hook.requests)) == (1, 1)


def test_a_no_is_not_held_against_the_agent_unless_it_surely_applies(bot, operator, claude):
    bot()
    operator.workbook(
        Cases=[["Input"], ["rude"]],
        Checklist=[["Criterion", "Applies when"], [KIND, "The customer is upset"]],
    )
    claude.queue(lambda asked: asked.verdicts("UNSURE"))
    operator("run", "--batch", code=4)
    claude.end_batches()
    assert operator("sync", "--json", code=4).run["result"] == "REVIEW"
    assert KIND in column(operator, "Eval review", "Criterion")[0]


def test_a_logs_outputs_are_sent_once_and_counted_when_they_are_back(bot, operator, claude):
    operator.workbook(
        Cases=[["Input", "Output", "Criteria"], ["a", "rude", KIND], ["b", "rude", KIND]]
    )
    operator.settings()
    operator("run", "--batch", code=4)
    operator("run", "--batch")
    claude.end_batches()
    assert "is paused" in operator("run", "--batch", code=3).out
    assert len(claude.batches) == 1


def test_a_log_with_nothing_new_still_waits_for_its_batch(operator, claude):
    operator.workbook(Cases=[["Input", "Output"], ["a", "b"]], Checklist=[["Criterion"], [KIND]])
    for _ in range(2):
        assert "Waiting for the judge" in operator("run", "cases.xlsx", "--batch", code=4).text


def test_a_batch_over_the_budget_is_not_sent_until_that_is_raised(bot, operator, claude):
    agent = bot("hello", more="[judge]\nbudget_usd = 0.00001")
    assert "Raise budget_usd" in operator("run", "--batch", code=2).err
    assert not claude.batches
    operator.settings("[judge]\nbudget_usd = 1", url=agent.url)
    operator("run", "--continue", code=4)
    assert (len(claude.batches), len(agent.requests), claude.requests) == (1, 1, [])


def test_no_agent_is_called_without_a_key_or_without_batches(bot, operator, claude):
    agent = bot("hello")
    claude.has_batches = False
    assert "no Message Batches" in operator("run", "--batch", code=2).err
    operator.env["ANTHROPIC_API_KEY"] = ""
    assert "no key" in operator("run", "--batch", code=2).err
    assert not agent.requests
