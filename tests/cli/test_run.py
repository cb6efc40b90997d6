import json
import os
import signal
import subprocess
import sys
import threading
from datetime import date, time

import openpyxl
import pytest
from support.agent_server import Response
from support.command import COMMAND
from support.messages_server import bad_key, overloaded, spend_limit

ECHO = f'"{sys.executable}" -c "import sys; print(sys.stdin.read())"'
JUDGED = [["Criterion"], ["Sounds inviting"]]


def numbered(cases):
    return [["ID", "Input"], *([f"c{n}", f"question {n}"] for n in range(1, cases + 1))]


@pytest.fixture
def echo(agent_server):
    return agent_server(lambda call: call.json["input"])


def test_a_typed_workbook_and_a_command_need_no_settings(operator):
    operator.workbook(
        Sheet1=[
            ["Question", "Criteria"],
            ["Parking is free", 'Includes "free"'],
            ["Tickets cost 300", 'Includes "30"'],
        ]
    )
    ran = operator("run", "cases.xlsx", "--command", ECHO, code=1)
    rows = operator.records("Sheet1")
    assert [row["Eval result"] for row in rows] == ["PASS", "FAIL"]
    assert rows[1]["Eval output"].strip() == "Tickets cost 300"
    assert 'Includes "30"' in rows[1]["Eval why"]
    assert ran.out.index("FAIL") < ran.out.index("PASS")
    assert "Cost: $0.00" in ran.out
    assert [row["Result"] for row in operator.records("Eval history")] == ["PASS", "FAIL"]


def test_code_and_one_judge_call_answer_the_checklist(operator, echo, claude):
    operator.workbook(
        Cases=[
            ["ID", "Input", "Date", "Time", "Private note", "Expected"],
            [7, "Come along", date(2027, 2, 10), time(18, 30), "keep out", "An invitation"],
        ],
        Checklist=[["Criterion"], ["Under 280 words"], ["Gives {{date}} at {{time}}"]],
    )
    operator.settings(url=echo.url)
    run = operator("run", "--json", code=0).run
    (trial,) = run["cases"][0]["trials"]
    assert run["cases"][0]["id"] == "7"
    assert sorted(each["by"] for each in trial["criteria"]) == ["code", "judge", "judge"]
    assert run["cost_usd"] > 0
    (asked,) = claude.requests
    sent = json.dumps(asked.body)
    assert "2027-02-10" in sent
    assert "18:30" in sent
    assert "keep out" not in sent
    assert echo.requests[0].json == {
        "input": "Come along",
        "messages": [{"role": "user", "content": "Come along"}],
        "case_id": "7",
        "trial": 1,
        "test": True,
    }


def test_every_run_calls_the_agent_and_the_judge(operator, echo, claude):
    operator.workbook(Cases=numbered(2), Checklist=JUDGED)
    operator.settings(url=echo.url)
    operator("run", code=0)
    operator("run", code=0)
    assert (len(echo.requests), len(claude.requests)) == (4, 4)


def test_a_critical_case_gets_three_real_calls(operator, agent_server):
    agent = agent_server(lambda call: "no" if call.json["trial"] == 3 else "yes")
    operator.workbook(Cases=[["Input", "Criteria", "Severity"], ["Hi", 'Equals "yes"', "critical"]])
    ran = operator("run", "cases.xlsx", "--url", agent.url, code=1)
    assert len(agent.requests) == 3
    assert "2 of 3" in ran.out
    assert "2 of 3" in operator.records("Cases")[0]["Eval why"]


def test_the_pass_mark_forgives_one_miss_unless_it_is_required(operator, echo):
    lines = [[f'Includes "{word}"', word == "e"] for word in "abcde"]
    operator.workbook(
        Cases=[["ID", "Input"], ["one miss", "b c d e"], ["required miss", "a b c d"]],
        Checklist=[["Criterion", "Required"], *lines, ["Pass mark: 4 of 5"]],
    )
    ran = operator("run", "cases.xlsx", "--url", echo.url, "--json", code=1)
    assert ran.results == {"one miss": "PASS", "required miss": "FAIL"}


def test_with_no_key_code_decides_its_part_and_the_rest_waits(operator, echo):
    operator.workbook(Cases=numbered(2), Checklist=[*JUDGED, ['Never says "2"']])
    operator.settings(url=echo.url)
    assert operator("run", "--json", code=1).results == {"c1": "REVIEW", "c2": "FAIL"}
    assert operator("run", "--case", "c1", code=4)


def test_a_case_with_nothing_to_check_is_an_error(operator, echo):
    operator.workbook(Cases=numbered(1))
    ran = operator("run", "cases.xlsx", "--url", echo.url, "--json", code=2)
    assert ran.results == {"c1": "ERROR"}


@pytest.mark.parametrize("answer", ["Let me think about that.", overloaded()])
def test_a_judge_that_fails_is_an_error_and_moves_no_streak(operator, echo, claude, answer):
    claude.answer = lambda asked: answer
    operator.workbook(Cases=numbered(1), Checklist=JUDGED)
    operator.settings(url=echo.url, pause_after=1)
    run = operator("run", "--json", code=2).run
    assert (run["result"], run["streak"], run["paused"]) == ("ERROR", 0, False)


def test_an_agent_that_crashes_fails_and_one_that_refuses_us_is_an_error(operator, agent_server):
    agent = agent_server(lambda call: Response("no", int(call.json["input"])))
    operator.workbook(Cases=[["Input"], ["500"], ["401"]], Checklist=JUDGED)
    ran = operator("run", "cases.xlsx", "--url", agent.url, "--json", code=1)
    assert ran.results == {"500": "FAIL", "401": "ERROR"}


def test_an_unheard_of_model_works_and_its_cost_is_unknown(operator, echo, claude):
    operator.workbook(Cases=numbered(1), Checklist=JUDGED)
    operator.settings('[judge]\nmodel = "claude-brand-new-9"', url=echo.url)
    assert "Cost: unknown" in operator("run", code=0).out
    assert operator.records("Eval runs")[0]["Cost"] == "unknown"


@pytest.mark.parametrize("refusal", [bad_key(), spend_limit()])
def test_a_refusal_stops_the_run_and_continue_finishes_it(operator, echo, claude, refusal):
    claude.answer = lambda asked: refusal if len(claude.requests) > 2 else None
    operator.workbook(Cases=numbered(6), Checklist=JUDGED)
    operator.settings("[judge]\nconcurrency = 1", url=echo.url)
    stopped = operator("run", "--json", code=2)
    assert sorted(stopped.results.values()) == ["ERROR"] * 4 + ["PASS"] * 2
    assert len(claude.requests) == 3
    claude.answer = lambda asked: None
    finished = operator("run", "--continue", "--json", code=0)
    assert finished.run["id"] == stopped.run["id"]
    assert (len(echo.requests), len(claude.requests)) == (6, 7)
    assert [row["Result"] for row in operator.records("Eval history")] == ["PASS"] * 6
    assert [row["Result"] for row in operator.records("Eval runs")] == ["PASS"]


def test_the_budget_stops_a_run(operator, echo, claude):
    operator.workbook(Cases=numbered(30), Checklist=JUDGED)
    operator.settings("[judge]\nbudget_usd = 0.003", url=echo.url)
    ran = operator("run", "--json", code=2)
    assert "budget" in ran.err
    assert 0 < len(claude.requests) < 10
    assert list(ran.results.values()).count("PASS") == len(claude.requests)


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT", "SIGTERM"])
@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
def test_continue_does_only_what_an_interrupted_run_left(operator, agent_server, how):
    reached, released = threading.Event(), threading.Event()

    def answer(call):
        if call.json["case_id"] == "c7" and not released.is_set():
            reached.set()
            released.wait(60)
        return "fine"

    agent = agent_server(answer)
    operator.workbook(Cases=numbered(10), Checklist=[["Criterion"], ["Under 5 words"]])
    operator.settings(url=agent.url, concurrency=1)
    process = operator.start("run")
    assert reached.wait(60)
    assert "another process" in operator("run", "--continue", code=2).err
    process.send_signal(getattr(signal, how))
    _, err = process.communicate(timeout=60)
    assert how == "SIGKILL" or (process.returncode, "--continue" in err) == (2, True)
    released.set()
    ran = operator("run", "--continue", "--json", code=0)
    called = [call.json["case_id"] for call in agent.requests]
    assert called[7:] == ["c7", "c8", "c9", "c10"]
    assert len(ran.results) == len(operator.records("Eval history")) == 10
    assert len(operator("run", "--continue", "--json", code=0).results) == 10
    assert len(agent.requests) == 11


def test_filters_run_some_cases_and_keep_the_other_results(operator, echo):
    rows = [["a", "yes", "vip", ""], ["b", "no", "", ""], ["c", "no", "", "draft"]]
    operator.workbook(
        Cases=[["ID", "Input", "Tags", "Status"], *rows],
        Checklist=[["Criterion"], ['Equals "yes"']],
    )
    operator.settings(url=echo.url)
    assert operator("run", "--json", code=1).results == {"a": "PASS", "b": "FAIL"}
    ran = operator("run", "--tag", "VIP", "--json", code=0)
    assert (ran.results, ran.run["streak"]) == ({"a": "PASS"}, 1)
    assert [row["Eval result"] for row in operator.records("Cases")] == ["PASS", "FAIL", ""]
    assert 'Did you mean "vip"?' in operator("run", "--tag", "vips", code=2).err


@pytest.mark.parametrize(
    ("settings", "header", "cell", "said"),
    [
        ({"checklist": "refnds"}, "Notes", "", 'Did you mean "refunds"?'),
        ({"checklist": "refunds"}, "Trials", date(2027, 2, 3), "Cases!B2"),
        ({"checklist": "refunds"}, "Criteria", "Includes {{order}}", "Cases!B2"),
        ({"checklist": "refunds", "body": '{"q": "{{order}}"}'}, "Notes", "", "{{order}}"),
    ],
)
def test_a_bad_sheet_is_refused_before_anything_is_spent(
    operator, echo, settings, header, cell, said
):
    path = operator.workbook(Cases=[["Input", header], ["Hi", cell]], refunds=JUDGED)
    before = path.read_bytes()
    operator.settings(url=echo.url, **settings)
    ran = operator("run", "--json", code=2)
    assert said in ran.json["errors"][0]
    assert not echo.requests
    assert path.read_bytes() == before


def test_a_case_that_vanished_is_pointed_out(operator, echo):
    operator.workbook(Cases=numbered(2), Checklist=[["Criterion"], ["Under 5 words"]])
    operator.settings(url=echo.url)
    operator("run", code=0)
    operator.edit(lambda book: book["Cases"].delete_rows(3))
    assert 'vanished from Cases: "c2"' in operator("run", code=0).err


def test_one_agents_trouble_does_not_stop_the_others(operator, echo):
    operator.workbook(Cases=numbered(1), Checklist=[["Criterion"], ["Under 5 words"]])
    good = f'[agents.good]\nsheet = "cases.xlsx"\nurl = "{echo.url}"'
    operator.settings(good, sheet="missing.xlsx", url=echo.url)
    ran = operator("run", "--json", code=2)
    assert (ran.run["agent"], ran.run["result"]) == ("good", "PASS")
    assert "missing.xlsx" in ran.err


def test_cron_finds_everything_from_another_folder(operator, echo, tmp_path):
    operator.workbook(Cases=numbered(1))
    operator.write("lists/short.csv", "Criterion\nUnder 5 words\n")
    operator.settings(url=echo.url, checklist="lists/short.csv")
    settings = operator.folder / "operator-evals.toml"
    done = subprocess.run(
        [COMMAND, "run", "--settings", settings], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0
    assert b"\x1b" not in done.stdout + done.stderr
    assert (operator.folder / ".operator-evals").is_dir()
    assert not (tmp_path / ".operator-evals").exists()


def test_a_csv_is_never_changed(operator, echo):
    content = '\ufeffid;input;criteria\r\n1;Où est mon colis ?;"Includes ""où"""\r\n'.encode()
    (operator.folder / "cases.csv").write_bytes(content)
    operator("run", "cases.csv", "--url", echo.url, code=0)
    assert (operator.folder / "cases.csv").read_bytes() == content
    (row,) = operator.records("Cases", "cases.results.xlsx")
    assert (row["Eval result"], row["Eval output"]) == ("PASS", "Où est mon colis ?")


def test_an_agents_text_stays_text(operator, agent_server):
    replies = {"c1": "=1+1", "c2": "+39 02 555", "c3": "\x1b]0;title\x07[bold]red\x1b[31m"}
    agent = agent_server(lambda call: replies[call.json["case_id"]])
    path = operator.workbook(Cases=numbered(3), Checklist=[["Criterion"], ['Equals "x"']])
    ran = operator("run", "cases.xlsx", "--url", agent.url, "--junit", "out/junit.xml", code=1)
    assert "\x1b" not in ran.text
    assert [row["Eval output"] for row in operator.records("Cases")] == list(replies.values())
    assert {cell.data_type for cell in openpyxl.load_workbook(path)["Cases"]["E"]} == {"s"}
    assert 'failures="3"' in (operator.folder / "out/junit.xml").read_text(encoding="utf-8")


def test_a_secret_that_the_agent_repeats_is_caught_and_kept_nowhere(operator, agent_server, claude):
    secret = "tok-9f8e7d6c5b4a39281706"
    agent = agent_server(lambda call: f"You sent {call.headers['X-Pass']}")
    operator.workbook(Cases=numbered(1), Checklist=[*JUDGED, ["Never matches /tok-\\w+/"]])
    operator.write(".env", f"BOT_PASS={secret}\n")
    operator.settings('[agents.bot.headers]\nX-Pass = "${BOT_PASS}"', url=agent.url)
    ran = operator("run", "--json", code=1)
    assert agent.requests[0].headers["X-Pass"] == secret
    assert operator.records("Cases")[0]["Eval output"] == "You sent [secret]"
    stored = b"".join(p.read_bytes() for p in (operator.folder / ".operator-evals").glob("*.*"))
    assert secret not in ran.text + json.dumps(claude.requests[0].body) + str(stored)


def test_a_prompt_file_is_run_on_claude(operator, claude):
    claude.answer = lambda asked: "Ciao!"
    operator.workbook(Cases=[["Input", "Language", "Criteria"], ["Hi", "Italian", "Under 3 words"]])
    operator.write("agent.md", "Answer in {{language}}.")
    operator.settings(prompt="agent.md")
    assert operator("run", "--json", code=0).run["cost_usd"] > 0
    assert "Answer in Italian." in json.dumps(claude.requests[0].body["system"])


def test_a_python_agent_may_print(operator):
    operator.workbook(Cases=numbered(1), Checklist=[["Criterion"], ['Equals "QUESTION 1"']])
    operator.write(
        "bot.py", "async def answer(text):\n    print('noise')\n    return text.upper()\n"
    )
    operator.settings(python="bot:answer")
    assert operator("run", "--json", code=0).results == {"c1": "PASS"}


def test_concurrency_bounds_the_calls_in_flight(operator, agent_server):
    together = threading.Barrier(3, timeout=30)
    agent = agent_server(lambda call: str(together.wait()))
    operator.workbook(Cases=numbered(9), Checklist=[["Criterion"], ["Contains a number"]])
    operator("run", "cases.xlsx", "--url", agent.url, "--concurrency", 3, code=0)
    assert len({call.connection for call in agent.requests}) >= 3


def test_a_200_that_holds_no_answer_does_not_pass(operator, agent_server):
    page = Response("<!DOCTYPE html><p>Sign in", headers={"Content-Type": "text/html"})
    escaped = {"response": "Hi.\ndelve in café"}
    answers = {"empty": [{}], "error": {"error": "quota"}, "page": page, "escaped": escaped}
    agent = agent_server(lambda call: answers[call.json["input"]])
    checklist = [["Criterion"], ['Never says "delve"']]
    operator.workbook(Cases=[["Input"], *([name] for name in answers)], Checklist=checklist)
    ran = operator("run", "cases.xlsx", "--url", agent.url, "--json", code=1)
    assert ran.results == {"empty": "FAIL", "error": "FAIL", "page": "ERROR", "escaped": "FAIL"}
