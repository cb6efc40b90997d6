import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import time_machine
from support.journals import add_run, result

from operator_evals.domain.events import Scope
from operator_evals.workflows.monitoring.report import gather
from operator_evals.workflows.project import Project

CASES = [
    ["ID", "Input", "Criteria"],
    *([name, f"Say {name}", 'Includes "word"'] for name in "abcde"),
]


def agents(operator, **sheets):
    sections = (
        f"[agents.{name}]\nsheet = {json.dumps(sheet)}\ncommand = 'unused'\n"
        for name, sheet in sheets.items()
    )
    operator.write("operator-evals.toml", "".join(sections))


def project_of(operator):
    return Project(operator.folder / "operator-evals.toml")


def report_of(operator):
    with project_of(operator) as project:
        return gather(project, ())


def ran(operator, cases, agent="bot", **fields):
    with project_of(operator) as project:
        add_run(project.target(agent).journal, cases, **fields)


@pytest.fixture
def bot(operator):
    operator.workbook(Cases=CASES)
    agents(operator, bot="cases.xlsx")
    return operator


def test_drift_reaches_the_report_the_summary_and_a_wiped_machine(operator, agent_server, book):
    book.fill({"Cases": CASES})
    server = agent_server(lambda call: "word " * 90)
    operator.settings(book.settings, sheet=book.sheet, url=server.url)
    for _ in range(3):
        operator("run", code=0)
    server.script = lambda call: "word " * 30
    operator("run", code=0)
    summary = book.rows("Eval summary")
    assert (
        "from a usual 90 words to 30 words" in dict(r for r in summary if len(r) == 2)["Drifting"]
    )
    assert ["Case", "Run 1", "Run 2", "Run 3", "Run 4"] in summary

    operator.wipe()
    report = operator("report", "--json", code=0).json
    [agent] = report["agents"]
    assert (agent["agent"], agent["paused"]) == ("bot", False)
    assert [(f["measure"], f["usual"], f["latest"]) for f in agent["drift"]] == [("length", 90, 30)]
    assert Path(report["html"]).parent == operator.folder / ".operator-evals"
    assert "<svg" in Path(report["html"]).read_text(encoding="utf-8")
    assert book.rows("Eval summary") == summary
    assert len(book.rows("Eval Monday")) == 6
    assert len(server.requests) == 20


def test_agents_come_worst_first_and_an_unreadable_sheet_stops_no_other(operator):
    names = ["fine", "drifting", "lost", "failing", "paused"]
    agents(operator, **{name: f"{name}.xlsx" for name in ["idle", *names]})
    operator.workbook("idle.xlsx", Cases=CASES)
    for name in names:
        operator.workbook(f"{name}.xlsx", Cases=CASES)
        for _ in range(3):
            ran(operator, [result("a", words=90)], name)
    ran(operator, [result("a", words=20)], "drifting")
    ran(operator, [result("a", passes=False)], "failing")
    ran(operator, [result("a", passes=False)], "paused", marks="F", pause_after=1)
    (operator.folder / "lost.xlsx").unlink()

    shown = operator("report", "--html", "out/week.html", code=3).out
    rows = [line.split()[:2] for line in shown.splitlines()[3:8]]
    assert rows == [
        ["PAUSED", "paused"],
        ["FAIL", "failing"],
        ["ERROR", "lost"],
        ["PASS", "drifting"],
        ["PASS", "fine"],
    ]
    assert shown.startswith("4 agents need attention.")
    assert "lost.xlsx" in shown
    assert len(shown.splitlines()) < 40
    assert shown.strip().endswith(str(operator.folder / "out" / "week.html"))


def test_a_wiped_machine_says_that_the_evidence_is_elsewhere(bot):
    ran(bot, [result("a", passes=False)])
    report_of(bot)
    bot.wipe()
    assert "on the machine that made this run" in bot("report", code=1).out
    page = (bot.folder / ".operator-evals" / "report.html").read_text(encoding="utf-8")
    assert "Is kind — so it is" in page


def test_the_page_is_never_written_over_a_workbook(bot):
    before = (bot.folder / "cases.xlsx").read_bytes()
    assert "End it in .html" in bot("report", "--html", "cases.xlsx", code=2).err
    assert (bot.folder / "cases.xlsx").read_bytes() == before


def test_with_nothing_run_it_claims_no_pass_and_writes_nothing(bot):
    before = (bot.folder / "cases.xlsx").read_bytes()
    report = report_of(bot)
    assert (report.headline, report.exit) == ("Nothing has been run yet.", 4)
    assert (bot.folder / "cases.xlsx").read_bytes() == before


def test_a_filtered_run_that_passes_does_not_hide_another_failure(bot):
    ran(bot, [result("a"), result("b", passes=False)])
    ran(bot, [result("a")], scope=Scope.SOME)
    [agent] = report_of(bot).agents
    assert (agent.state, [failure.case.id for failure in agent.failures]) == ("FAIL", ["b"])


def test_an_old_failure_in_a_log_does_not_keep_its_agent_failing(bot):
    ran(bot, [result("a", passes=False)], scope=Scope.LOG)
    ran(bot, [result("b")], scope=Scope.LOG)
    assert report_of(bot).agents[0].state == "PASS"


def test_a_missed_slot_and_old_cases_are_reported_but_not_written(operator):
    dates = ["Last reviewed", "2025-06-01", "2026-02-01", "01/02/2026", "2026-02-01", "2026-02-01"]
    operator.workbook(Cases=[[*row, day] for row, day in zip(CASES, dates, strict=True)])
    operator.settings(
        command="unused", schedule="monday 09:00", timezone="UTC", review_cases_after_days=30
    )
    with time_machine.travel(datetime(2026, 2, 10, tzinfo=UTC)):
        ran(operator, [result("a")])
        [agent] = report_of(operator).agents
    found = {line.label: line.text for line in agent.overview.concerns}
    assert list(found) == ["Overdue", "Not reviewed", "Unclear review date"]
    assert "Monday 2026-01-12 09:00" in found["Overdue"]
    assert (agent.overdue, agent.unreviewed) == (True, ["a"])
    summary = str(operator.records("Eval summary"))
    assert "Next run" in summary
    assert "Overdue" not in summary


@pytest.mark.parametrize(
    "rows",
    [
        [["Check"], ["Read the inbox"], ["Call the venue"]],
        [["Monday check"], [], ["#", "Task"], [1, "Read the inbox"], [2, "Call the venue"]],
        [[1, "Read the inbox"], [2, "Call the venue"]],
    ],
)
def test_each_week_gets_its_rows_once_and_keeps_its_ticks(operator, rows):
    operator.workbook(**{"Cases": CASES, "Monday check": rows})
    agents(operator, bot="cases.xlsx", other="cases.xlsx")

    def tick(workbook):
        workbook["Eval Monday"]["C2"], workbook["Eval Monday"]["E2"] = "yes", "front desk"

    with time_machine.travel(datetime(2026, 12, 29, 12, tzinfo=UTC)) as clock:
        for name in ("bot", "other"):
            ran(operator, [result("a")], name)
        report_of(operator)
        operator.edit(tick)
        before = (operator.folder / "cases.xlsx").read_bytes()
        clock.move_to(datetime(2027, 1, 2, 12, tzinfo=UTC))
        assert [check.ticked for check in report_of(operator).monday] == [1]
        assert (operator.folder / "cases.xlsx").read_bytes() == before
        clock.move_to(datetime(2027, 1, 5, 12, tzinfo=UTC))
        assert [check.ticked for check in report_of(operator).monday] == [0]
    assert [list(row.values()) for row in operator.records("Eval Monday")] == [
        ["2026-W53", "Read the inbox", "yes", "", "front desk"],
        ["2026-W53", "Call the venue", "", "", ""],
        ["2027-W01", "Read the inbox", "", "", ""],
        ["2027-W01", "Call the venue", "", "", ""],
    ]


def test_the_weeks_rows_wait_while_the_workbook_is_open(bot):
    ran(bot, [result("a")])
    lock = bot.write("~$cases.xlsx", "open in Excel")
    [agent] = report_of(bot).agents
    assert (agent.state, len(agent.warnings)) == ("PASS", 1)
    lock.unlink()
    bot("sync", code=0)
    assert len(bot.records("Eval Monday")) == 5


def test_a_damaged_monday_tab_holds_up_no_results(operator):
    operator.workbook(**{"Cases": CASES, "Eval Monday": [["My notes"], ["keep"]]})
    agents(operator, bot="cases.xlsx")
    ran(operator, [result("a")])
    assert 'the header "Week" is missing' in report_of(operator).agents[0].warnings[0]
    assert operator.records("Eval Monday") == [{"My notes": "keep"}]
    assert len(operator.records("Eval runs")) == 1


def test_failures_in_production_need_attention_though_the_cases_pass(operator):
    operator.workbook(Cases=CASES, Checklist=[["Criterion"], ["Under 3 words"]])
    agents(operator, bot="cases.xlsx")
    ran(operator, [result("a")])
    lines = (json.dumps({"input": f"Hi {n}", "output": "one two three four"}) for n in range(2))
    operator("import", "bot", operator.write("traces.jsonl", "\n".join(lines)))
    shown = operator("report", code=1).out
    assert "Failing in production: The last 2 graded traces failed." in shown
    assert "2 traces. Pass rate 0%" in shown
