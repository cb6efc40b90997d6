import shutil

import pytest
from support.command import Operator
from support.reviewer import REVIEW, Reviewer, tick_and_sort_in_libreoffice

AWKWARD = "=1+1\x07 _x0041_ é😀\r\n  end "
excel_only = pytest.mark.parametrize("book", ["excel"], indirect=True)


@pytest.fixture
def agent(agent_server):
    """Its reply is different in every run."""

    def reply(call):
        case = call.json["case_id"]
        return f"{case} reply {sum(each.json['case_id'] == case for each in server.requests)}"

    server = agent_server(reply)
    return server


@pytest.fixture
def start(operator, book, agent):
    def start(cases="ab", checklist=("Is polite",), **settings):
        book.fill(
            {
                "Cases": [["ID", "Input", "Name"], *([c, f"Hi {c}", c.upper()] for c in cases)],
                "Checklist": [["Criterion"], *([criterion] for criterion in checklist)],
            }
        )
        operator.settings(book.settings, sheet=book.sheet, url=agent.url, **settings)
        return Reviewer(book)

    return start


@pytest.mark.parametrize("wiped", [False, True])
def test_with_no_key_ticks_finish_runs_and_pause_the_agent(operator, start, wiped):
    reviewer = start(checklist=["Greets {{name}} warmly", "Under 9 words"])

    def command(name, code):
        ran = operator(name, "--json", code=code)
        if wiped:
            operator.wipe()
        return ran

    command("run", 4)
    shown = ("Status", "Case", "Criterion", "Answer", "Output", "Checked against", "Input")
    first = [reviewer.rows()[0][header] for header in shown]
    assert first == ["OPEN", "a", "Greets A warmly", "", "a reply 1", "Name: A", "Hi a"]
    reviewer.answer("yes", Case="a")
    reviewer.type(REVIEW, {"Answer": "NO", "Note": "Cold", "Reviewer": "QA"}, Case="b")

    ran = command("run", 4)

    assert (ran.results, ran.run["streak"]) == ({"a": "REVIEW", "b": "REVIEW"}, 1)
    assert reviewer.column("Answer") == ["yes", "NO", "", ""]
    assert reviewer.column("Status") == ["done", "done", "OPEN", "OPEN"]
    assert "QA answered NO: Cold" in reviewer.column("Why", "Eval history")[1]
    reviewer.answer("NO", Output="a reply 2")

    command("sync", 3)

    assert reviewer.column("Eval result", "Cases") == ["FAIL", "REVIEW"]
    assert reviewer.column("Eval output", "Cases") == ["a reply 2", "b reply 2"]
    assert reviewer.column("Result", "Eval history") == ["PASS", "FAIL", "FAIL", "REVIEW"]
    assert reviewer.column("Result", "Eval runs") == ["FAIL", "FAIL", "PAUSED"]
    reviewer.answer("", Output="a reply 2")

    assert command("sync", 3).run["streak"] == 1
    assert reviewer.column("Eval result", "Cases") == ["REVIEW", "REVIEW"]


@excel_only
def test_late_ticks_settle_their_own_runs_and_a_streak_that_is_over_does_not_pause(operator, start):
    reviewer = start("a")
    for _ in range(3):
        operator("run", code=4)
    reviewer.answer("NO")
    reviewer.answer("YES", Output="a reply 3")
    ran = operator("sync", "--json", code=0)
    assert [run["result"] for run in ran.json["runs"]] == ["FAIL", "FAIL", "PASS"]


def test_a_person_overrules_a_spot_check_and_both_answers_are_kept(operator, start, claude):
    reviewer = start("a", ["Is polite", "Is clear"])
    claude.answer = lambda asked: asked.verdicts({"clear": "UNSURE"})
    operator("run", code=4)
    spot_check, unsure = reviewer.rows()
    assert "YES" not in " ".join(map(str, spot_check.values()))
    assert unsure["Why it is here"].startswith("The judge was unsure.")
    reviewer.answer("NO", Criterion="Is polite")
    reviewer.answer("YES", Criterion="Is clear")

    for _ in ("on the machine that ran it", "and on a wiped one"):
        polite = operator("sync", "--json", code=1).run["cases"][0]["trials"][0]["criteria"][0]
        assert (polite["text"], polite["answer"], polite["by"]) == ("Is polite", "NO", "person")
        assert (polite["overruled"]["answer"], polite["overruled"]["by"]) == ("YES", "judge")
        assert reviewer.column("Judge said") == ["YES", "UNSURE"]
        operator.wipe()
    measured = operator("calibrate", "--json", code=0).json["agents"][0]
    assert [(each["n"], each["false_passes"]) for each in measured["criteria"]] == [(1, 1), (0, 0)]


@excel_only
def test_the_same_words_are_not_asked_about_again_but_unrecorded_acts_are(operator, start, agent):
    reviewer = start("a", ["Is polite", "Never calls issue_refund"])
    agent.script = lambda call: "Sorry, no."
    assert operator("run", "--json", code=4).results == {"a": "INCOMPLETE"}
    reviewer.answer("YES")
    operator("sync", code=0)
    reviewer.rearrange(lambda rows: rows[:1])
    operator.wipe()

    assert operator("run", "--json", code=4).results == {"a": "INCOMPLETE"}
    assert reviewer.column("Criterion") == ["Never calls issue_refund"]


def test_typed_answers_are_understood_and_an_unclear_one_is_named_by_cell(operator, start, agent):
    agent.script = lambda call: AWKWARD
    typed = {"a": "Y", "b": "✓", "c": "SÌ", "d": "oui ", "e": "n", "f": "✗", "g": "Non", "h": "x"}
    reviewer = start(typed)
    operator("run", code=4)
    for case, text in typed.items():
        reviewer.answer(text, Case=case)
    ran = operator("sync", "--json", code=1)
    assert list(ran.results.values()) == ["PASS"] * 4 + ["FAIL"] * 3 + ["REVIEW"]
    assert 'Eval review!D9: "x" is not a clear yes or no' in ran.err

    reviewer.answer("x", Case="a")
    assert operator("sync", "--json").results["a"] == "REVIEW"


def test_rows_and_columns_may_be_sorted_moved_copied_and_deleted(operator, start):
    reviewer = start("abcd")
    operator("run", code=4)
    for case, text in {"a": "YES", "b": "NO", "c": "YES"}.items():
        reviewer.answer(text, Case=case)

    def shuffled(rows):
        header, a, b, c, _ = rows
        opposite = ["NO" if text == "YES" else text for text in c]
        return [row[:0:-1] for row in (header, c, b, opposite, a, a)]

    reviewer.rearrange(shuffled)
    ran = operator("sync", "--json", code=1)

    assert ran.results == {"a": "PASS", "b": "FAIL", "c": "REVIEW", "d": "REVIEW"}
    assert "a copy of this row has the opposite answer" in ran.err
    assert [(row["Case"], row["Answer"], row["Status"]) for row in reviewer.rows()] == [
        ("c", "YES", "OPEN"),
        ("b", "NO", "done"),
        ("c", "NO", "OPEN"),
        ("a", "YES", "done"),
        ("a", "YES", "done"),
        ("d", "", "OPEN"),
    ]


@excel_only
def test_sorting_only_some_columns_gives_no_tick_to_another_output(operator, start):
    reviewer = start()
    operator("run", code=4)
    reviewer.answer("YES", Case="a")
    reviewer.rearrange(lambda r: [r[0], r[2][:7] + r[1][7:], r[1][:7] + r[2][7:]])
    ran = operator("sync", "--json", code=4)
    assert ran.results == {"a": "REVIEW", "b": "REVIEW"}
    assert "Eval review!D3: this row's Case, Criterion or Output does not go with" in ran.err


def test_two_machines_agree_on_ticks_even_once_their_rows_are_deleted(
    operator, book, start, tmp_path
):
    reviewer = start()
    other = Operator(shutil.copytree(operator.folder, tmp_path / "laptop"))
    operator("run", code=4)
    reviewer.answer("NO", Case="a")
    other("sync", code=1)
    reviewer.answer("", Case="a")
    assert operator("sync", "--json", code=4).run["streak"] == 0
    reviewer.answer("NO", Case="a")
    other("sync", code=1)
    book.delete(REVIEW, 1)
    reviewer.answer("YES", Case="b")

    for machine in (operator, other):
        assert machine("sync", "--json", code=1).results == {"a": "FAIL", "b": "PASS"}
    assert reviewer.column("Case") == ["b"]


def test_ticks_and_sorting_during_a_run_are_kept(operator, book, start, agent):
    reviewer = start(concurrency=1)
    operator("run", code=4)
    reply = agent.script

    def edited_meanwhile(call):
        if call.json["case_id"] == "b":
            reviewer.answer("NO", Case="a")
            for tab, header in ((REVIEW, "Case"), ("Cases", "ID"), ("Eval history", "Case")):
                book.sort(tab, book.rows(tab)[0].index(header), reverse=True)
        return reply(call)

    agent.script = edited_meanwhile
    operator("run", code=4)

    assert operator("sync", "--json", code=4).run["streak"] == 1
    assert reviewer.column("Output") == ["b reply 1", "a reply 1", "a reply 2", "b reply 2"]
    assert reviewer.column("Answer") == ["", "NO", "", ""]
    assert reviewer.column("Eval output", "Cases") == ["b reply 2", "a reply 2"]
    assert reviewer.column("Result", "Eval history") == ["REVIEW", "FAIL", "REVIEW", "REVIEW"]


@excel_only
def test_a_workbook_ticked_and_sorted_in_libreoffice_syncs(operator, book, start, agent, tmp_path):
    agent.script = lambda call: f"{AWKWARD}{len(agent.requests)}"
    reviewer = start("abc")
    operator("run", code=4)
    tick_and_sort_in_libreoffice(book.path, {"D2": "sì", "D3": "NO"}, tmp_path)
    assert reviewer.column("Case") == ["c", "b", "a"]

    ran = operator("sync", "--json", code=1)

    assert (ran.results, ran.err) == ({"a": "PASS", "b": "FAIL", "c": "REVIEW"}, "")
    operator("run", code=4)
    assert reviewer.column("Answer") == ["", "NO", "sì", "", "", ""]
    assert reviewer.column("Status") == ["optional", "done", "done", "OPEN", "OPEN", "OPEN"]


@excel_only
def test_validate_warns_of_weak_criteria(operator, start):
    reviewer = start("abcdefghij", ["Is good", "Is polite and mentions the price", "Names the day"])
    operator("run", code=4)
    reviewer.answer("YES")
    operator("sync", code=0)
    warnings = operator("validate", "--json", code=0).json["warnings"]
    assert "vague" in warnings[0]
    assert "two questions" in warnings[1]
    assert warnings[-1].startswith('"Names the day" has never been NO in 10 answers')


def test_only_a_criterion_with_a_condition_can_be_answered_not_applicable(operator, book, agent):
    checklist = [["Criterion", "Applies when"], ["Is polite", ""], ["Says sorry", "It is late"]]
    book.fill({"Cases": [["ID", "Input"], ["a", "Hi"]], "Checklist": checklist})
    operator.settings(book.settings, sheet=book.sheet, url=agent.url)
    operator("run", code=4)
    reviewer = Reviewer(book)
    reviewer.answer("n/a", Case="a")
    assert "D2: N/A is only for" in operator("sync", code=4).err
    reviewer.answer("YES", Criterion="Is polite")
    operator("sync", code=0)
    reviewer.rearrange(lambda rows: rows[:1])
    operator.wipe()
    [trial] = operator("sync", "--json", code=0).run["cases"][0]["trials"]
    assert [each["answer"] for each in trial["criteria"]] == ["YES", "N/A"]


@excel_only
def test_the_summary_says_why_a_passing_partial_run_leaves_the_agent_failing(operator, book, start):
    start(checklist=['Includes "a"'])
    operator("run", code=1)
    operator("run", "--case", "a", code=0)
    [said] = (row[1] for row in book.rows("Eval summary") if row and "is active" in "".join(row))
    assert "which took only some cases, 1 of 1 case passed" in said
    assert said.endswith("From earlier runs, 1 other case is still FAIL.")
