import threading

import pytest
from lxml import etree
from support.messages_server import bad_key

GATE = ("gate", "bot", "--candidate", "next")
CASES = [["ID", "Input", "Criteria"], *([name, name, 'Includes "ok"'] for name in "abc")]
JUDGED = [["ID", "Input", "Criteria"], ["a", "a", "Is polite"]]
ROLLBACK = "Rollback is ready"


def failing(*cases):
    return lambda call: "no" if call.json["case_id"] in cases else "ok"


@pytest.fixture
def agents(operator, agent_server):
    """The current agent and the candidate, whose own sheet does not exist."""
    current, candidate = agent_server(failing()), agent_server(failing())
    more = f'[agents.next]\nsheet = "elsewhere.xlsx"\nurl = "{candidate.url}"\n'
    operator.settings(more, url=current.url)
    return current, candidate


def with_gate(operator, *lines, cases=CASES):
    operator.workbook(Cases=cases, Gate=[["Condition"], *([line] for line in lines)])


def fill(operator, tab, row_of, **cells):
    """Type into each row that has a cell equal to `row_of`."""

    def change(book):
        header, *rows = book[tab].iter_rows()
        titles = [cell.value for cell in header]
        found = [row for row in rows if row_of in [cell.value for cell in row]]
        assert found
        for row in found:
            for title, value in cells.items():
                row[titles.index(title)].value = value

    operator.edit(change)


def shown(operator):
    return {row["Condition or case"]: row for row in operator.records("Eval gate")}


def blocking(ran):
    conditions = ran.json["gate"]["conditions"]
    return {each["text"]: each["cases"] for each in conditions if each["result"] == "FAIL"}


def test_four_failures_in_200_trials_block_and_206_of_206_open(operator, agents):
    def cases(critical):
        rows = [[f"c{n}", "hi", 'Includes "ok"', "critical"] for n in range(critical)]
        rows += ([f"m{n}", "hi", 'Includes "ok"', "major"] for n in range(80))
        operator.workbook(Cases=[["ID", "Input", "Criteria", "Severity"], *rows])

    def tally(ran):
        trials = [trial["result"] for case in ran.run["cases"] for trial in case["trials"]]
        return trials.count("PASS"), len(trials)

    cases(40)
    slips = set(zip(["c3", "c3", "c7", "c7"], [1, 2, 2, 3], strict=True))
    agents[1].script = lambda c: "no" if (c.json["case_id"], c.json["trial"]) in slips else "ok"
    ran = operator(*GATE, "--json", code=1)
    assert tally(ran) == (196, 200)
    assert blocking(ran) == {
        "Every trial of every critical case passes": ["c3", "c7"],
        "No case that the current agent passes now fails": ["c3", "c7"],
    }
    cases(42)
    agents[1].script = failing()
    assert tally(operator(*GATE, "--json", code=0)) == (206, 206)


def test_the_sheet_and_the_files_for_ci_show_what_broke_and_what_was_mended(operator, agents):
    operator.workbook(Cases=[*CASES, ["d|[x](y)", "d", 'Includes "ok"']])
    agents[0].script, agents[1].script = failing("a"), failing("b", "d|[x](y)")
    ran = operator(*GATE, "--junit", "ci/gate.xml", "--markdown", "ci/gate.md", code=1)
    assert "The gate blocks next from replacing bot" in ran.out
    rows = [(row["Part"], row["Current"], row["Candidate"]) for row in shown(operator).values()]
    assert rows[0] == ("DECISION", "", "FAIL")
    assert rows[-3:] == [
        ("broke", "PASS", "FAIL"),
        ("mended", "FAIL", "PASS"),
        ("passes", "PASS", "PASS"),
    ]
    suite = etree.parse(operator.folder / "ci/gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("5", "2")
    assert r"| broke | d\|\[x\](y) | PASS | FAIL |" in (operator.folder / "ci/gate.md").read_text(
        "utf-8"
    )
    assert "Eval result" not in operator.records("Cases")[0]


def test_ticks_settle_one_gate_run_on_any_machine_without_calling_an_agent(operator, agents):
    with_gate(operator, "Every case passes", ROLLBACK)
    operator(*GATE, code=4)
    fill(operator, "Eval gate", ROLLBACK, Answer="NO")
    assert blocking(operator(*GATE, "--continue", "--json", code=1)) == {ROLLBACK: []}
    fill(operator, "Eval gate", ROLLBACK, Answer="yes", Reviewer="Support lead")
    operator.wipe()
    operator(*GATE, "--continue", code=0)
    row = shown(operator)[ROLLBACK]
    assert (row["Answer"], row["Why"]) == ("yes", "Support lead answered YES.")
    assert [len(agent.requests) for agent in agents] == [3, 3]
    operator(*GATE, code=4)
    assert shown(operator)[ROLLBACK]["Answer"] == ""
    assert len(operator.records("Eval gate")) == 6


def test_no_tick_opens_a_gate_whose_agent_has_since_changed(operator, agents):
    with_gate(operator, "Every case passes", ROLLBACK)
    operator(*GATE, code=4)
    fill(operator, "Eval gate", ROLLBACK, Answer="YES")
    settings = (operator.folder / "operator-evals.toml").read_text("utf-8")
    operator.write("operator-evals.toml", settings.replace(agents[1].url, agents[0].url))
    operator.wipe()
    assert "next has changed" in operator("sync", "bot", code=2).out
    assert operator.records("Eval gate")[0]["Candidate"] == "ERROR"
    operator.write("operator-evals.toml", settings)
    operator("sync", "bot", code=0)


def test_sync_takes_in_review_ticks_and_explanations(operator, agents):
    with_gate(operator, "No new failure without a written explanation", cases=JUDGED)
    agents[1].script = lambda call: "go away"
    operator(*GATE, code=4)
    fill(operator, "Eval review", "ok", Answer="YES")
    fill(operator, "Eval review", "go away", Answer="NO")
    operator.wipe()
    assert "The gate blocks" in operator("sync", "bot", code=1).out
    fill(operator, "Eval gate", "a", Note="It is meant to be curt now.")
    assert "answer YES" in shown(operator)["No new failure without a written explanation"]["Why"]
    operator("sync", "bot", code=1)
    fill(operator, "Eval gate", "a", Answer="YES")
    assert "The gate is open" in operator("sync", "bot", code=0).out
    before = (operator.folder / "cases.xlsx").read_bytes()
    operator("sync", "bot", code=0)
    assert (operator.folder / "cases.xlsx").read_bytes() == before


def test_editing_the_conditions_afterwards_cannot_turn_a_run_green(operator, agents):
    strict, lax = "Every case passes", "At least 10% of cases pass"
    with_gate(operator, strict)
    agents[1].script = failing("a")
    operator(*GATE, code=1)
    fill(operator, "Gate", strict, Condition=lax)
    fill(operator, "Eval gate", strict, Answer="YES", **{"Condition or case": lax})
    assert "keeps those it began with" in operator(*GATE, "--continue", code=1).err
    fill(operator, "Eval gate", strict, **{"Condition or case": lax})
    operator.wipe()
    assert "were changed after the run" in operator(*GATE, "--continue", code=2).out


def test_a_wiped_machine_still_knows_which_checks_were_of_actions(operator, agents):
    cases = [["Input", "Criteria"], ["hi", 'Includes "ok"\nNever calls issue_refund']]
    with_gate(operator, "No check of actions fails", cases=cases)
    agents[1].script = lambda call: {"output": "ok", "tool_calls": [{"name": "issue_refund"}]}
    operator(*GATE, code=1)
    operator.wipe()
    operator(*GATE, "--continue", code=1)


def test_an_old_decision_is_not_given_for_other_cases_or_another_candidate(operator, agents):
    operator.workbook(Cases=CASES)
    operator(*GATE, code=0)
    fill(operator, "Cases", "a", Criteria='Includes "sorry"')
    assert "cases have changed" in operator(*GATE, "--continue", code=2).err
    assert "cases have changed" in operator("sync", "bot", code=2).out
    fill(operator, "Cases", "a", Criteria='Includes "ok"')
    operator("sync", "bot", code=0)
    operator.settings('[agents.next]\nsheet = "x.xlsx"\ncommand = "other"', url=agents[0].url)
    assert "next has changed" in operator(*GATE, "--continue", code=2).err


@pytest.mark.parametrize(("is_wiped", "calls"), [(False, [3, 4]), (True, [6, 6])])
def test_continue_finishes_a_killed_gate_and_never_reports_the_one_before(
    operator, agents, is_wiped, calls
):
    operator.workbook(Cases=CASES)
    operator(*GATE, code=0)
    reached = threading.Event()

    def stalls(call):
        if call.json["case_id"] == "c":
            reached.set()
            agents[1].stopping.wait()
        return "no"

    agents[1].script = stalls
    with operator.start(*GATE, "--concurrency", 1) as process:
        assert reached.wait(60)
        process.kill()
    agents[1].script = failing(*"abc")
    if is_wiped:
        operator.wipe()
    assert operator(*GATE, "--continue", "--json", code=1).json["gate"]["broke"] == list("abc")
    assert [len(agent.requests) - 3 for agent in agents] == calls


def test_a_paused_agent_can_be_replaced_and_its_streak_stays(operator, agents):
    operator.workbook(Cases=CASES)
    agents[0].script = failing("a")
    operator("run", "bot", code=1)
    operator("pause", "bot")
    (state,) = operator(*GATE, "--json", code=0).json["agents"]
    assert (state["paused"], state["streak"]) == (True, 1)


def test_an_unreachable_current_agent_does_not_hide_a_regression(operator, agents):
    with_gate(operator, "No new failure")
    agents[0].stop()
    agents[1].script = failing("a")
    assert "could not be evaluated" in operator(*GATE, code=2).out


def test_a_judge_that_fails_never_opens_the_gate(operator, agents, claude):
    operator.workbook(Cases=JUDGED)
    claude.answer = lambda asked: bad_key()
    assert "--continue" in operator(*GATE, code=2).err
    claude.answer = lambda asked: "It seems fine to me."
    ran = operator(*GATE, "--continue", "--json", code=2)
    assert (ran.results, ran.run["streak"]) == ({"a": "ERROR"}, 0)
    assert [len(agent.requests) for agent in agents] == [1, 1]


def test_an_unreadable_condition_names_its_cell_before_anything_is_spent(operator, agents):
    with_gate(operator, ROLLBACK, "Nearly all cases should really pass")
    assert "cases.xlsx, Gate!A3" in operator(*GATE, "--markdown", "gate.md", code=2).err
    assert "ERROR" in (operator.folder / "gate.md").read_text("utf-8")
    assert not agents[0].requests


def test_continue_after_a_refused_gate_does_not_open_on_the_gate_before(operator, agents):
    with_gate(operator, "Every case passes")
    operator(*GATE, code=0)
    agents[1].script = failing("a")
    operator.edit(lambda book: book["Gate"].cell(3, 1, "Nearly all cases should really pass"))
    operator(*GATE, "--trials", "2", code=2)
    operator.edit(lambda book: book["Gate"].delete_rows(3))
    assert "A later gate was stopped" in operator("sync", "bot", code=2).out
    assert "began anew" in operator(*GATE, "--continue", code=1).text
    operator(*GATE, "--continue", code=1)
    assert len(agents[1].requests) == 3 + 6


def test_a_header_is_part_of_the_candidate_unless_it_is_a_secret(operator, agents):
    def candidate(headers):
        more = (
            f'[agents.next]\nsheet = "x.xlsx"\nurl = "{agents[1].url}"\nheaders = {{ {headers} }}'
        )
        operator.settings(more, url=agents[0].url)

    operator.workbook(Cases=CASES)
    candidate('X-Version = "2", X-Api-Key = "one"')
    operator(*GATE, code=0)
    candidate('X-Version = "2", X-Api-Key = "two"')
    operator(*GATE, "--continue", code=0)
    candidate('X-Version = "3", X-Api-Key = "two"')
    assert "next has changed" in operator(*GATE, "--continue", code=2).err


def test_a_gate_that_cannot_start_leaves_no_earlier_report(operator, agents):
    reports = ("--junit", "gate.xml", "--markdown", "gate.md")
    operator.workbook(Cases=CASES)
    operator(*GATE, *reports, code=0)
    assert len(list(operator.folder.glob("gate.*"))) == 2
    operator.write("operator-evals.toml", "[agents")
    operator(*GATE, *reports, code=2)
    assert not list(operator.folder.glob("gate.*"))


def test_one_agents_gate_leaves_anothers_ticks_where_they_are(operator, agents):
    with_gate(operator, "Every case passes", ROLLBACK)
    more = f'[agents.next]\nsheet = "cases.xlsx"\nurl = "{agents[1].url}"\n'
    operator.settings(more, url=agents[0].url)
    operator(*GATE, code=4)
    fill(operator, "Eval gate", ROLLBACK, Answer="YES")
    operator("gate", "next", "--candidate", "bot", code=4)
    assert [row["Answer"] for row in operator.records("Eval gate")] == ["", "", "YES", *[""] * 9]
    operator(*GATE, "--continue", code=0)


def test_a_tick_given_in_google_sheets_during_the_run_stays_and_counts(
    operator, agents, google_book
):
    def ticks_meanwhile(call):
        google_book.type("Eval gate", 3, 5, "YES")
        return "ok"

    google_book.fill({"Cases": CASES, "Gate": [["Condition"], ["Every case passes"], [ROLLBACK]]})
    more = f'[agents.next]\nsheet = "x.xlsx"\nurl = "{agents[1].url}"\n{google_book.settings}'
    operator.settings(more, sheet=google_book.sheet, url=agents[0].url)
    agents[1].script = ticks_meanwhile
    operator(*GATE, code=0)
    google_book.sort("Eval gate", column=1)
    before = google_book.rows("Eval gate")
    operator.wipe()
    operator(*GATE, "--continue", code=0)
    assert google_book.rows("Eval gate") == before
    agents[1].script = failing()
    operator(*GATE, code=4)
    assert [row[5] for row in google_book.rows("Eval gate")[1:]] == [""] * 6
