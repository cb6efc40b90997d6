import threading

import pytest
from support.unattended import BROKEN, CASES, GOOD, Unattended


@pytest.fixture
def bot(operator, agent_server):
    return Unattended(operator, agent_server)


def test_an_agent_that_never_ran_is_due_and_then_is_left_in_peace(bot, operator):
    bot.due(0, code=0)
    written = (operator.folder / "cases.xlsx").read_bytes()
    assert bot.due(1, code=0).text == ""
    assert bot("run", "--due", "--json", code=0).json["runs"] == []
    assert bot.runs == 1
    assert (operator.folder / "cases.xlsx").read_bytes() == written


def test_asleep_on_monday_and_awake_on_tuesday_gives_one_catch_up_run(bot):
    counts = []
    for day in (0, 2.9, 4, 4.1, 40, 40.1):
        bot.due(day, code=0)
        counts.append(bot.runs)
    assert counts == [1, 1, 2, 2, 3, 3]


def test_a_filtered_run_does_not_use_up_the_slot(bot):
    bot.due(0)
    bot.days = 3
    bot("run", "--case", "parking", code=0)
    bot.due(3, code=0)
    assert bot.runs == 2.5


def test_a_failure_is_confirmed_and_pauses_with_one_alert(bot, operator):
    bot.reply = BROKEN
    bot.due(0, code=3)
    rows = [(row["Event"], row["Started by"]) for row in operator.records("Eval runs")]
    assert rows == [("run", "schedule"), ("run", "confirmation"), ("pause", "")]
    assert bot.titles == ["bot is paused"]
    assert all(part in bot.message for part in ("parking:", '"free parking"', "cases.xlsx"))
    assert bot.due(1, code=3).text == ""
    bot.due(3, code=3)
    assert (bot.runs, len(bot.titles)) == (3, 1)


def test_a_failure_that_is_not_repeated_is_still_told(bot):
    bot.agent.script = lambda _: BROKEN if bot.runs <= 1 else GOOD
    bot.due(0, code=1)
    assert bot.titles == ["bot failed"]
    assert "A second run soon after passed" in bot.message


def test_a_slot_is_confirmed_at_most_once(bot):
    bot.settings(pause_after=5)
    bot.reply = BROKEN
    bot.due(0, code=1)
    bot.due(0.1, code=0)
    assert (bot.runs, bot.titles) == (2, ["bot failed"])


def test_a_confirmation_outlives_the_process_that_waited_for_it(bot, operator, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    bot.settings(confirm_after="2 minutes")
    bot.reply = BROKEN
    with monkeypatch.context() as patch:
        patch.setattr("operator_evals.workflows.monitoring.scheduled.time.sleep", interrupt)
        bot.due(0, code=2)
    operator.wipe()
    bot.due(0, code=0)
    assert (bot.runs, bot.titles) == (1, [])
    bot.due(0.01, code=3)
    assert (bot.runs, bot.titles) == (2, ["bot is paused"])


def test_a_wiped_machine_knows_the_last_run_the_streak_and_what_was_sent(bot, operator, book):
    book.fill({"Cases": CASES})
    bot.settings(book.settings, sheet=book.sheet, confirm_after=False)
    bot.reply = BROKEN
    for day, code in ((0, 1), (1, 0), (3, 3), (4, 3)):
        bot.due(day, code=code)
        operator.wipe()
    assert (bot.runs, bot.titles) == (2, ["bot failed", "bot is paused"])
    assert bot.message.endswith(book.sheet.rpartition("/")[2])


def test_a_slot_with_an_alert_stays_within_googles_budget(bot, google_book):
    google_book.fill({"Cases": CASES})
    bot.settings(google_book.settings, sheet=google_book.sheet, confirm_after=False)
    bot.reply = BROKEN
    spent = []
    for day, code in ((0, 1), (3, 3), (4, 3)):
        google_book.server.calls.clear()
        bot.due(day, code=code)
        spent.append(sum(call.kind != "token" for call in google_book.server.calls))
    assert len(bot.titles) == 2
    assert max(spent) <= 10
    assert spent[-1] <= 2


def test_a_sheet_that_cannot_be_read_is_tried_twice_and_told_once(bot, operator):
    bot.due(0)
    sheet = operator.folder / "cases.xlsx"
    good = sheet.read_bytes()
    sheet.write_bytes(b"not a workbook")
    bot.due(3, code=2)
    bot.due(3.001, code=2)
    assert bot.titles == []
    for day in (3.02, 3.04, 10):
        bot.due(day, code=2)
    assert bot.titles == ["bot could not be evaluated, twice in a row"]
    sheet.write_bytes(good)
    bot.due(10.02, code=0)
    results = [row["Result"] for row in operator.records("Eval runs")]
    assert results == ["PASS", "ERROR", "ERROR", "ERROR", "PASS"]


def test_a_wiped_machine_counts_slots_lost_to_a_bad_cell(bot, operator):
    bot.due(0)
    operator.edit(lambda book: book["Cases"].cell(2, 3, "Includes {{nothing}}"))
    for day, code in ((3, 2), (3.001, 0), (10, 2)):
        operator.wipe()
        bot.due(day, code=code)
    assert len(bot.titles) == 1
    assert "Cases!C2" in bot.message
    assert operator.records("Cases")[1]["Eval result"] == "PASS"


@pytest.mark.parametrize(
    "wrong",
    [
        {"sheet": "${NOT_SET}"},
        {"url": "${NOT_SET}"},
        {"sheet": "missing.xlsx"},
        {"sheet": "https://docs.google.com/document/d/abc"},
    ],
)
def test_wrong_settings_alert_and_stop_no_other_agent(bot, operator, wrong):
    operator.workbook("other.xlsx", Cases=CASES)
    other = f'[agents.other]\nsheet = "other.xlsx"\nurl = "{bot.agent.url}"\nschedule = "daily"'
    bot.settings(other, **wrong)
    bot.due(0, code=2)
    assert (bot.runs, bot.titles) == (1, [])
    bot.due(3, code=2)
    assert bot.titles == ["bot could not be evaluated, twice in a row"]


def test_a_log_with_nothing_new_uses_up_its_slot(bot, operator):
    operator.workbook(Cases=[["Input", "Output", "Criteria"], ["Hi", "Hello", "Under 3 words"]])
    bot.settings(url=None)
    bot.due(0, code=0)
    assert "nothing to grade" in bot.due(3, code=0).text
    operator.edit(lambda book: book["Cases"].append(["Bye", "See you soon", "Under 3 words"]))
    operator.wipe()
    assert bot.due(4, code=0).text == ""
    bot.due(10, code=1)
    assert (len(operator.records("Eval runs")), bot.titles) == (2, ["bot failed"])


def test_the_heartbeat_is_sent_on_every_pass_and_changes_no_result(bot, agent_server):
    monitor = agent_server(lambda _: "ok")
    bot.settings(heartbeat=monitor.url)
    bot.due(0)
    bot.due(1)
    assert [call.method for call in monitor.requests] == ["GET", "GET"]
    monitor.stop()
    assert "The heartbeat could not reach" in bot.due(3, code=0).err


def test_having_no_schedule_is_not_mistaken_for_health(bot):
    bot.settings(schedule=None)
    assert 'schedule = "monday 09:00"' in bot.due(0, code=2).err
    assert "Leave out --tag" in bot("run", "--due", "--tag", "x", code=2).err


def test_overlapping_processes_run_a_slot_once(bot, operator):
    called, release = threading.Event(), threading.Event()
    bot.agent.script = lambda _: (called.set(), release.wait(60), GOOD)[-1]
    together = [operator.start("run", "--due") for _ in range(2)]
    assert called.wait(60)
    assert operator("run", "--due", code=0).text == ""
    release.set()
    for process in together:
        process.communicate(timeout=60)
    assert [process.returncode for process in together] == [0, 0]
    assert bot.runs == len(operator.records("Eval runs")) == 1


def test_a_slot_that_was_killed_is_carried_on(bot, operator):
    bot.settings(concurrency=1)
    reached = threading.Event()

    def hang_on_the_second_case(call):
        if call.json["case_id"] == "greeting" and not reached.is_set():
            bot.agent.stopping.wait(0.5)
            reached.set()
            bot.agent.stopping.wait(60)
        return GOOD

    bot.agent.script = hang_on_the_second_case
    process = operator.start("run", "--due")
    assert reached.wait(60)
    process.kill()
    process.communicate()
    operator("run", "--due", code=0)
    assert [call.json["case_id"] for call in bot.agent.requests] == ["parking", *["greeting"] * 2]


def test_a_reviewers_no_pauses_without_waiting_for_the_next_slot(bot, operator):
    operator.workbook(Cases=[["Input", "Criteria"], ["Hello", "Sounds friendly"]])
    bot.settings(pause_after=1)
    bot.due(0, code=4)
    operator.edit(lambda book: book["Eval review"].cell(2, 4, "NO"))
    bot.due(0.1, code=3)
    assert len(bot.agent.requests) == 1
