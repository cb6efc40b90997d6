import re

import pytest
from support.reviewer import Reviewer

HEADER = ["ID", "Input", "Output", "Human result"]


@pytest.fixture
def log(operator, book):
    def start(*marks, checklist=()):
        rows = [[f"o{n}", "Hi", f"Reply {n}", mark] for n, mark in enumerate(marks)]
        book.fill(
            {"Cases": [HEADER, *rows], "Checklist": [["Criterion"], *([c] for c in checklist)]}
        )
        operator.settings(book.settings, sheet=book.sheet)
        return Reviewer(book)

    return start


def mark(reviewer, case, text):
    reviewer.type("Cases", {"Human result": text}, ID=case)


def test_a_backlog_pauses_only_at_its_end_and_then_each_new_output_counts(operator, log):
    reviewer = log("FAIL", "FAIL", "PASS", "FAIL")
    ran = operator("run", "--json", code=1)
    assert (list(ran.results.values()), ran.run["streak"]) == (["FAIL", "FAIL", "PASS", "FAIL"], 1)
    operator.wipe()
    assert operator("run", "--json").json["runs"] == []

    reviewer.add("Cases", ["o4", "Hi", "Reply 4", "FAIL"])
    reviewer.add("Cases", ["o5", "Hi", "Reply 5", "PASS"])
    assert operator("run", "--json", code=3).results == {"o4": "FAIL", "o5": "PASS"}
    shown = reviewer.rows("Cases")
    assert [row["Eval result"] for row in shown] == [row["Human result"] for row in shown]


def test_a_mark_typed_or_changed_later_settles_its_output_once(operator, log):
    reviewer = log("PASS", "")
    operator("run", code=2)
    reviewer.add("Cases", ["o2", "Hi", "Reply 2", ""])
    assert operator("run", "--json", code=2).results == {"o1": "ERROR", "o2": "ERROR"}

    mark(reviewer, "o1", "fail")
    assert operator("sync", "--json", code=1).run["streak"] == 1
    mark(reviewer, "o1", "pass")
    mark(reviewer, "o2", "fail")
    operator.wipe()
    assert operator("sync", "--json", code=1).run["streak"] == 1
    assert [row["Eval result"] for row in reviewer.rows("Cases")] == ["PASS", "PASS", "FAIL"]
    mark(reviewer, "o1", "fail")
    assert operator("sync", "--json", code=3).run["streak"] == 2


@pytest.mark.parametrize("book", ["excel"], indirect=True)
def test_ticks_and_marks_settle_a_log_that_was_regraded(operator, log):
    reviewer = log("", "", checklist=["Is polite"])
    operator("run", code=4)
    operator("regrade", code=4)
    mark(reviewer, "o0", "FAIL")
    assert operator("sync", "--json", code=1).run["streak"] == 1
    assert [row["Status"] for row in reviewer.rows()] == ["optional", "OPEN"]
    reviewer.answer("NO", Case="o1")
    assert operator("sync", "--json", code=3).run["streak"] == 2


@pytest.mark.parametrize("book", ["excel"], indirect=True)
def test_an_output_that_is_changed_and_changed_back_is_graded_each_time(operator, log):
    reviewer = log("", "", checklist=['Includes "Reply"'])
    operator("run", code=0)
    for output, result in (("Oops", "FAIL"), ("Reply 0", "PASS")):
        reviewer.type("Cases", {"Output": output}, ID="o0")
        assert operator("run", "--json").results == {"o0": result}
        assert reviewer.rows("Cases")[0]["Eval result"] == result


def test_a_repeated_stock_reply_does_not_count_the_earlier_one_again(operator):
    rows = [["Mon", "refund?", "Sorry"], ["Tue", "q2", "hello"]]
    checklist = [["Criterion"], ['Includes "hello"']]
    operator.workbook(Cases=[["Date", "Input", "Output"], *rows], Checklist=checklist)
    operator("run", "cases.xlsx", code=1)
    operator.edit(lambda book: book["Cases"].append(["Wed", "refund?", "Sorry"]))
    run = operator("run", "cases.xlsx", "--json", code=1).run
    assert (len(run["cases"]), run["streak"]) == (1, 1)


def test_an_old_label_does_not_pass_a_new_output_until_it_is_confirmed(operator, log):
    reviewer = log("PASS", checklist=['Includes "Reply"'])
    operator("run", code=0)
    reviewer.type("Cases", {"Output": "Oops"}, ID="o0")
    operator.wipe()
    warning = operator("run", code=1).err
    assert "Cases!D2: the Human result PASS was given before" in warning
    operator.wipe()
    operator("sync", code=1)
    operator("regrade", code=1)
    mark(reviewer, "o0", re.search(r"PASS\s+#\w{4}", warning)[0])
    operator("sync", code=0)
    reviewer.type("Cases", {"Output": "Oops again"}, ID="o0")
    operator("run", code=1)


@pytest.mark.parametrize("book", ["excel"], indirect=True)
def test_a_new_output_takes_a_new_label_and_with_an_old_one_waits_for_a_person(operator, log):
    reviewer = log("PASS", "FAIL", "PASS")
    operator("run", code=1)
    for case, label in (("o0", "PASS"), ("o1", "PASS"), ("o2", "")):
        reviewer.type("Cases", {"Output": "New", "Human result": label}, ID=case)
    assert operator("run", "--json").results == {"o0": "REVIEW", "o1": "PASS", "o2": "ERROR"}
    reviewer.answer("YES", Case="o0")
    mark(reviewer, "o2", "PASS")
    operator("sync", code=0)


GOOD_ONLY = [["Criterion"], ['Includes "good"']]


def test_a_live_run_in_between_does_not_lose_a_logs_results(operator, agent_server):
    rows = [["ID", "Input", "Output", "Human result"], ["a", "q1", "good"], ["b", "q2", "good"]]
    operator.workbook(Cases=rows, Checklist=GOOD_ONLY)
    operator.settings()
    operator("run", code=0)
    operator("run", "--url", agent_server(lambda _: "good too").url, code=0)
    operator("run", code=0)
    assert [row["Eval output"] for row in operator.records("Cases")] == ["good", "good"]


def test_giving_a_log_ids_does_not_count_its_outputs_again(operator):
    rows = [[f"q{n}", said] for n, said in enumerate(["bad", "bad", "good", "bad"])]
    operator.workbook(Cases=[["Input", "Output"], *rows], Checklist=GOOD_ONLY)
    operator("run", "cases.xlsx", code=1)

    def add_ids(book):
        for row, text in enumerate(["ID", "a", "b", "c", "d"], 1):
            book["Cases"].cell(row, 7, text)

    operator.edit(add_ids)
    assert operator("run", "cases.xlsx", "--json", code=1).run["streak"] == 1
    operator.edit(lambda book: book.remove(book["Eval history"]))
    operator.wipe()
    assert operator("run", "cases.xlsx", "--json", code=1).run["streak"] == 1


def test_a_run_with_nothing_new_still_tells_what_waits_and_what_was_ticked(operator):
    operator.workbook(Cases=[["Input", "Output", "Criteria"], ["Hi", "Go away", "Is polite"]])
    operator("run", "cases.xlsx", code=4)
    operator("run", "cases.xlsx", code=4)
    operator.edit(lambda book: book["Eval review"].cell(2, 4, "NO"))
    operator("run", "cases.xlsx", code=1)
