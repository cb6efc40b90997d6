import pytest
from support.agent_server import Response
from support.unattended import BROKEN, GOOD, Unattended

TOKEN = "T0k3nT0k3nT0k3nT0k3n"


@pytest.fixture
def bot(operator, agent_server):
    return Unattended(operator, agent_server)


def test_a_failure_a_pause_and_a_resume_are_each_told_once(bot):
    bot.reply = BROKEN
    for command in ("run", "sync", "run", "run", "sync", "resume bot", "resume bot", "sync"):
        bot(*command.split())
    assert bot.titles == ["bot failed", "bot is paused", "bot is resumed"]


def test_filtered_runs_and_regrades_do_not_alert(bot):
    bot.reply = BROKEN
    bot("run", "--case", "parking", code=1)
    bot("regrade", code=1)
    assert bot.titles == []


def test_setting_notify_does_not_replay_history(bot):
    bot.settings(notify=None)
    bot.reply = BROKEN
    bot("run", code=1)
    bot.settings()
    bot("sync")
    bot.due(0)
    assert bot.titles == []


def test_an_unsent_alert_survives_a_wipe_and_goes_only_where_it_is_missing(
    bot, operator, agent_server
):
    flaky = agent_server(lambda _: Response("down", 500))
    bot.settings(notify=[server.url.replace("http", "json") for server in (flaky, bot.webhook)])
    bot.reply = BROKEN
    assert "not sent to address 1" in bot("run", code=1).err
    assert operator.records("Eval runs")[0]["Not yet sent"] == "failure alert"
    flaky.script = lambda _: "ok"
    flaky.requests.clear()
    for _ in range(2):
        operator.wipe()
        bot.due(1, code=0)
    assert len(bot.titles) == 1
    assert [call.json["message"] for call in flaky.requests] == [bot.message]


def test_an_agent_that_is_out_of_reach_twice_in_a_row_is_told_once(bot):
    bot.agent.stop()
    counts = []
    for _ in range(4):
        bot("run", code=2)
        counts.append(len(bot.titles))
    assert counts == [0, 1, 1, 1]


def test_a_late_no_from_a_reviewer_is_told(bot, operator):
    def answer_no(book):
        tab = book["Eval review"]
        tab.cell(2, [cell.value for cell in tab[1]].index("Answer") + 1, "NO")

    operator.workbook(Cases=[["Input", "Criteria"], ["Hi", "Is polite"]])
    bot("run", code=4)
    operator.edit(answer_no)
    bot("sync", code=1)
    assert bot.titles == ["bot failed"]


def test_a_shift_is_told_once_and_warned_of_after_each_run(bot):
    bot.reply = GOOD * 30
    for _ in range(6):
        bot("run", code=0)
    bot.reply = GOOD
    warning = bot("run", "--json", code=0).json["agents"][0]["warnings"][0]
    bot("run", code=0)
    assert bot.titles == ["bot is drifting"]
    assert "words" in warning
    assert warning in bot.message


def test_no_address_reaches_a_message_the_sheet_or_the_store(bot, operator, agent_server):
    refusing = agent_server(lambda call: Response(f"no such {call.path}", 404))
    url = f"{refusing.url}/{TOKEN}"
    notify = [url.replace("http", "json"), url, bot.webhook.url.replace("http", "json")]
    bot.settings(notify=notify, on_pause=f"{url}a", heartbeat=f"{url}b")
    bot.reply = f"I posted to {url}a with {TOKEN}"
    said = bot.due(0, code=3).text
    assert "on_pause was answered with HTTP 404" in said
    assert "write jsons://" in said
    tabs = [operator.records(tab) for tab in ("Cases", "Eval runs", "Eval history")]
    assert TOKEN not in f"{said} {bot.message} {tabs}"
    stored = (operator.folder / ".operator-evals").glob("store.sqlite*")
    assert TOKEN.encode() not in b"".join(path.read_bytes() for path in stored)


def test_a_hook_may_be_an_address_and_is_tried_until_it_works(bot, agent_server, monkeypatch):
    switch = agent_server(lambda _: Response("", 302, {"Location": "/sign-in"}))
    monkeypatch.setenv("SWITCH", switch.url)
    bot.settings(on_pause="${SWITCH}")
    bot("run")
    assert "redirected" in bot("pause", "bot", "--reason", "Wrong {{agent}} prices").err
    switch.script = lambda _: "ok"
    bot.due(1, code=3)
    bot.due(2, code=3)
    first, second = (call.json for call in switch.requests)
    assert first == second
    assert (second["event"], second["reason"]) == ("pause", "Wrong {{agent}} prices")


@pytest.mark.parametrize("body", ['{ why = "{{reason}}" }', """'{"why": "{{reason}}"}'"""])
def test_a_hook_may_be_a_whole_request(bot, agent_server, monkeypatch, body):
    switch = agent_server(lambda _: "ok")
    monkeypatch.setenv("SWITCH_KEY", TOKEN)
    headers = '{ X-Key = "${SWITCH_KEY}" }'
    bot.settings(f'on_resume = {{ url = "{switch.url}", headers = {headers}, body = {body} }}')
    bot("pause", "bot")
    bot("resume", "bot", "--reason", 'a "quoted", "x": ${SWITCH_KEY}', code=0)
    (call,) = switch.requests
    assert (call.headers["X-Key"], call.json) == (TOKEN, {"why": 'a "quoted", "x": ${SWITCH_KEY}'})
