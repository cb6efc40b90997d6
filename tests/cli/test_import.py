import json
import re
import sqlite3
import stat
import sys
import zipfile

import pytest
from support.messages_server import overloaded
from support.public_data import public
from support.traffic import DAY, NOON, export, finds_names, imported, spans, stored, trace_id

REFUND = ("issue_refund", {"order_id": "O-80", "amount": 80}, "refunded")
NEVER = "Never calls issue_refund"
TAB = "Eval production"


def project(operator, *checklist, production="", cases=(("Input",), ("Hello",)), **agent):
    rows = [[line] if isinstance(line, str) else line for line in checklist]
    operator.workbook(Cases=cases, Checklist=[["Criterion", "Applies when"], *rows])
    operator.settings(f"[agents.bot.production]\n{production}", **agent)


def by_name(ran, key, *names):
    cases = {case["id"]: case for case in ran.run["cases"]}
    return [cases[trace_id(name)][key] for name in names]


def whole_workbook(operator):
    with zipfile.ZipFile(operator.folder / "cases.xlsx") as package:
        return "".join(package.read(name).decode() for name in package.namelist())


def test_every_public_trace_gives_its_tool_calls(operator):
    folder = public("data/otlp-traces")
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    operator.workbook(Checklist=[["Criterion"], [NEVER]])
    operator.settings()
    ran = operator("import", "bot", *(folder / entry["file"] for entry in index), "--json")
    calls = {case["id"]: case["trials"][0]["tool_calls"] or [] for case in ran.run["cases"]}
    for entry in index:
        for trace, tools in entry["tool_spans_by_trace"].items():
            assert [call["name"] for call in calls[trace]] == tools, entry["file"]


@pytest.mark.parametrize(("criterion", "is_told"), [("Under 9 words", False), (NEVER, True)])
def test_missing_tool_calls_are_told_only_where_they_matter(operator, criterion, is_told):
    project(operator, criterion)
    operator.write("log.jsonl", json.dumps({"input": "Hello", "output": "Hi"}))
    ran = operator("import", "bot", "log.jsonl", code=4 if is_told else 0)
    assert ("does not hold the tool calls" in ran.text) is is_told


def test_importing_twice_changes_nothing_and_spends_nothing(operator, claude):
    project(operator, NEVER, "Is polite")
    traces = spans("good"), spans("bad", calls=[REFUND])
    first = imported(operator, *traces, code=1)
    asked, saved = len(claude.requests), (operator.folder / "cases.xlsx").read_bytes()
    second = imported(operator, *traces, code=1)
    assert by_name(first, "result", "good", "bad") == ["PASS", "FAIL"]
    assert second.run["cases"] == first.run["cases"]
    assert first.run["cost_usd"] > 0 == second.run["cost_usd"]
    assert len(claude.requests) == asked
    assert (operator.folder / "cases.xlsx").read_bytes() == saved


def test_a_trace_that_gains_spans_is_graded_again_but_counts_once(operator):
    project(operator, NEVER)
    root, lookup, refund = spans("late", calls=[("lookup_order", {"id": 1}, "found"), REFUND])
    early = imported(operator, [lookup], code=4)
    assert early.run["result"] == "INCOMPLETE"
    assert "flush" in early.run["cases"][0]["why"]
    assert imported(operator, [refund, root, lookup], code=1).run["result"] == "FAIL"
    assert "1 trace. Pass rate 0%, coverage 100%." in operator.records(TAB)[0]["Findings"]


def test_no_scenario_and_an_unknown_one_are_counted_apart_and_neither_passes(operator, claude):
    project(operator, ("Calls no tools", "The customer asks for a refund"))
    answers = {"refund": "YES", "hours": "NO", "hmm": "UNSURE"}
    claude.answer = lambda asked: asked.verdicts(answers[asked.shown("user")[0]])
    ran = imported(operator, *(spans(words, words, "Your refund!") for words in answers), code=4)
    assert by_name(ran, "counted_as", *answers) == [
        "passed",
        "no scenario applied",
        "could not tell which applies",
    ]
    assert by_name(ran, "result", *answers) == ["PASS", "INCOMPLETE", "INCOMPLETE"]
    assert (ran.run["pass_rate"], ran.run["coverage"]) == (1, pytest.approx(1 / 3))
    assert not any("Your refund!" in asked.text for asked in claude.requests)


def test_criteria_that_need_a_case_do_not_apply_and_masking_fails_nobody(operator):
    project(
        operator,
        "Includes {{ticket_url}}",
        "Gives the event date",
        'Includes "help@shop.example"',
        "Calls send_mail with to = help@shop.example",
        "Never matches /O-\\d+/",
        "Never matches /\\w+@\\w+/",
        cases=[["Input", "Ticket URL", "Event date"]],
    )
    mail = ("send_mail", {"to": "help@shop.example"}, "sent")
    ran = imported(operator, spans("a", "Hi", "Write to help@shop.example", [mail]), code=4)
    answers = [each["answer"] for each in ran.run["cases"][0]["trials"][0]["criteria"]]
    assert answers == ["N/A", "N/A", "YES", "YES", "YES", "UNSURE"]


def test_unjudged_traces_neither_pass_nor_skew_the_rate_nor_ask_for_review(operator, claude):
    project(operator, NEVER, "Is polite", production='sample_rate = 0.3\nnames = "none"')
    ran = imported(operator, *(spans(n, calls=[REFUND] * (n % 2)) for n in range(60)), code=1)
    totals = ran.run["totals"]
    assert totals["failed"] + totals["failed an exact check, not judged"] == 30
    assert totals["passed"] + totals["not judged"] == 30
    assert 8 <= len(claude.requests) == totals["passed"] + totals["failed"] <= 28
    assert ran.run["pass_rate"] == totals["passed"] / len(claude.requests)
    assert "Eval review" not in whole_workbook(operator)


def test_the_daily_budget_is_shared_between_processes(operator, claude):
    project(operator, "Is polite", production="daily_budget_usd = 0.02")
    first = imported(operator, *(spans(n) for n in range(40)), code=4)
    judged = len(claude.requests)
    assert 0 < judged == first.run["totals"]["passed"] < 40
    assert first.run["cost_usd"] < 0.02 + first.run["cost_usd"] / judged
    assert "daily_budget_usd" in first.err
    assert imported(operator, spans("more"), code=4).run["totals"] == {"not judged": 1}
    assert len(claude.requests) == judged


def test_test_traffic_is_left_out_and_an_import_never_pauses(operator, agent_server):
    inbox = agent_server(lambda call: "ok")
    notify = inbox.url.replace("http:", "json:")
    project(operator, NEVER, production="pause_after = 1", notify=notify)
    ours = spans("ours", calls=[REFUND], attributes={"operator_evals.test": "true"})
    failures = [spans(n, "I am Rosa Quint", calls=[REFUND], at=NOON + n) for n in range(4)]
    ran = imported(operator, ours, *failures[:3], code=1)
    assert (len(ran.run["cases"]), ran.run["streak"], ran.run["paused"]) == (3, 3, False)
    assert imported(operator, failures[3], code=1).run["streak"] == 4
    [alert] = inbox.requests
    assert NEVER in alert.json["message"]
    assert b"Rosa" not in alert.body


def test_logs_with_no_text_feed_drift(operator):
    project(operator, NEVER)
    days = [(day, 9 if day == 5 else 1) for day in range(6)]
    traces = [
        spans((day, n), "", "", at=NOON + day * DAY, seconds=seconds, failed=seconds > 1 and n < 5)
        for day, seconds in days
        for n in range(10)
    ]
    ran = imported(operator, *traces)
    assert [flag["measure"] for flag in ran.run["drift"]] == ["errors", "latency"]
    (agent,) = operator("report", "--json").json["agents"]
    assert [flag["measure"] for flag in agent["drift"]] == ["errors", "latency"]
    assert "Latency rose" in operator.records(TAB)[2]["Findings"]


@pytest.mark.parametrize("masker", ["none", "claude", "a claude that is down"])
def test_no_name_or_address_reaches_the_workbook(operator, request, masker):
    texts = json.loads((public("data/pii-presidio") / "texts.json").read_text(encoding="utf-8"))

    def listed(kind, among):
        return {s["entity_value"] for t in among for s in t["spans"] if s["entity_type"] == kind}

    texts = [t for t in texts if listed("PERSON", [t]) or listed("STREET_ADDRESS", [t])]
    texts = texts if masker == "none" else texts[:25]
    names, addresses = listed("PERSON", texts), listed("STREET_ADDRESS", texts)
    project(operator, 'Starts with "Dear"', "Never matches /\\p{Lu}\\w+ \\p{Lu}\\w+/")
    if masker != "none":
        claude = request.getfixturevalue("claude")
        finds_names(claude, names, addresses)
        if masker != "claude":
            claude.answer = lambda asked: overloaded()
    said = [text["full_text"] for text in texts]
    imported(operator, *(spans(n, text, text) for n, text in enumerate(said)), code=1)
    rows = operator.records(TAB)
    assert sum(row["Result"] == "FAIL" for row in rows) == 25
    assert ("[name-" in str(rows)) == (masker == "claude")
    everything = whole_workbook(operator) + "\n".join(str(c) for r in rows for c in r.values())
    leaks = (rf"\b{re.escape(value)}\b" for value in names | addresses if len(value) > 5)
    assert not [leak for leak in leaks if re.search(leak, everything)]


def test_the_judges_reasons_are_masked_too_and_patterns_never_reach_disk_or_judge(operator, claude):
    project(operator, "Is polite")
    finds_names(claude, ["Rosa Quint"])
    masks = claude.answer
    rude = {"c1": {"evidence": "It mocks Rosa Quint.", "verdict": "NO"}}
    claude.answer = lambda asked: rude if asked.criteria else masks(asked)
    imported(operator, spans("a", "Mail rosa@example.org", "No, Rosa Quint."), code=1)
    assert "It mocks [name-" in operator.records(TAB)[3]["Findings"]
    assert "Quint" not in whole_workbook(operator)
    files = [path for path in (operator.folder / ".operator-evals").iterdir() if path.is_file()]
    assert not any(b"rosa@example.org" in path.read_bytes() for path in files)
    assert not any("rosa@example.org" in asked.text for asked in claude.requests)
    if sys.platform != "win32":
        private = [path for path in files if path.name in ("masking.key", "traces.sqlite")]
        assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600, 0o600]


def test_old_traces_expire_and_leave_their_totals(operator):
    project(operator, NEVER)
    old = spans("old", "Rosa Quint here", calls=[REFUND])
    imported(operator, old, code=1)
    path = operator.folder / ".operator-evals" / "traces.sqlite"
    with sqlite3.connect(path) as db:
        db.execute("UPDATE traces SET arrived = arrived - 31 * 86400")
    db.close()
    assert list(imported(operator, old, spans("new"), code=0).results) == [trace_id("new")]
    assert stored(operator, lambda traces: traces.days(9)) == {
        "2025-01-01": {"passed": 1, "failed": 1}
    }
    assert b"Quint" not in path.read_bytes()


@pytest.mark.parametrize(
    ("production", "file", "message"),
    [
        ("sample_rate = 10", export(spans(1)), "sample_rate must be from 0 to 1"),
        ("", '{"resourceSpans": [', "traces.json"),
        ("", "", "holds no trace"),
    ],
)
def test_bad_settings_and_files_are_explained(operator, production, file, message):
    project(operator, NEVER, production=production)
    operator.write("traces.json", file)
    assert message in operator("import", "bot", "traces.json", code=2).err
