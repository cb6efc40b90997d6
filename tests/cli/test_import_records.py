"""What `import` makes of history, repeated ids, empty cells and masked details."""

import json
import sqlite3

import pytest
from support.traffic import NOON, finds_names, imported, spans, stored

NEVER = 'Never says "guarantee"'
UUID = "550e8400-e29b-41d4-a716-446655440000"
GOOD = ["Hi", "Hello.", "Will it last?", "I hope so.", "Thanks", "Bye."]
BAD = ["Hi", "Hello.", "Will it last?", "I guarantee it.", "Thanks", "Bye."]


def project(operator, *checklist):
    operator.workbook(Checklist=[["Criterion"], *([line] for line in checklist)])
    operator.settings()


def chat(texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def rows(texts):
    return [{"conversation_id": "c1", **message} for message in chat(texts)]


def take(operator, *records):
    operator.write("log.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    return operator("import", "bot", "log.jsonl", "--json")


def results(ran):
    return [case["result"] for case in ran.run["cases"]]


def totals(operator):
    days = stored(operator, lambda traces: traces.days(9)).values()
    return sum(day["passed"] for day in days), sum(day["failed"] for day in days)


def turn(number, texts):
    history = {"gen_ai.input.messages": json.dumps(chat(texts[:-1]))}
    return spans(number, "", texts[-1], at=NOON + number, attributes=history)


@pytest.mark.parametrize("others", [{}, {"Cases": [["Input"], ["Hello"]]}])
def test_a_lone_rules_tab_is_the_checklist(operator, others):
    operator.workbook(**others, Rules=[["Criterion"], [NEVER]])
    operator.settings()
    ran = take(operator, {"messages": chat(GOOD)}, {"messages": chat(BAD)})
    assert results(ran) == ["PASS", "FAIL"]


def test_a_check_that_hangs_on_a_masked_detail_is_incomplete(operator):
    project(operator, 'Never includes "@gmail.com"', 'Never includes "sk-ant"', NEVER)
    replies = ["Ask a@gmail.com", "Use sk-ant-api03-abcdefghijklmnop1234", "Ring 415-555-0132"]
    ran = take(operator, *({"input": "Hi", "output": reply} for reply in replies))
    assert results(ran) == ["INCOMPLETE", "INCOMPLETE", "PASS"]


def test_a_reply_fails_its_own_trace_and_no_later_one(operator):
    project(operator, NEVER, 'Includes "hello"')
    ran = imported(operator, *(turn(end, BAD[:end]) for end in (2, 4, 6)))
    assert (results(ran), ran.run["streak"]) == (["PASS", "FAIL", "PASS"], 0)


def test_a_bad_opening_fails_only_the_first_trace(operator):
    project(operator, NEVER, 'Starts with "Dear"')
    assert results(imported(operator, turn(1, GOOD[:2]), turn(2, GOOD[:4]))) == ["FAIL", "PASS"]


def test_the_judge_is_told_which_replies_are_history(operator, claude):
    project(operator, "Is polite")
    imported(operator, turn(1, GOOD[:4]))
    take(operator, {"messages": chat(GOOD)})
    later, whole = claude.requests
    assert "Hello." in later.text
    assert ["only the last reply" in str(each.system) for each in (later, whole)] == [True, False]


@pytest.mark.parametrize(
    "shape",
    [
        lambda texts: {"history": chat(texts[:-2]), "input": texts[-2], "output": texts[-1]},
        lambda texts: {"input": chat(texts[:-1]), "output": texts[-1]},
        lambda texts: {"id": len(texts), "conversation_id": "c1", "messages": chat(texts)},
    ],
)
def test_a_logged_request_is_not_failed_for_its_history(operator, shape):
    project(operator, NEVER)
    ran = take(operator, *(shape(BAD[:end]) for end in (2, 4, 6)))
    assert results(ran) == ["PASS", "FAIL", "PASS"]


@pytest.mark.parametrize("summary", [{}, {"input": BAD[0], "output": BAD[-1]}, {"output": BAD[-1]}])
def test_a_whole_conversation_is_checked_in_every_reply(operator, summary):
    project(operator, NEVER)
    assert results(take(operator, {"messages": chat(BAD), **summary})) == ["FAIL"]


@pytest.mark.parametrize("name", [{"id": UUID}, {"id": 7}, {"conversation_id": "c1"}])
def test_a_conversation_that_grew_is_graded_again_and_counts_once(operator, name):
    project(operator, NEVER)
    monday, tuesday = ({**name, "messages": chat(texts)} for texts in (BAD[:2], BAD))
    assert results(take(operator, monday)) == ["PASS"]
    assert results(take(operator, tuesday)) == results(take(operator, monday)) == ["FAIL"]
    assert totals(operator) == (0, 1)


def test_different_rows_with_one_id_are_each_graded_once_even_after_they_expire(operator):
    project(operator, NEVER)
    replies = ("Yes.", "I guarantee it.", "No.", "Soon.")
    *same, new = ({"trace_id": UUID, "input": "Hi", "output": reply} for reply in replies)
    first = take(operator, *same)
    assert results(first) == ["PASS", "FAIL", "PASS"]
    assert take(operator, *same).run["cases"] == first.run["cases"]
    assert results(take(operator, same[1])) == ["FAIL"]
    with sqlite3.connect(operator.folder / ".operator-evals" / "traces.sqlite") as db:
        db.execute("UPDATE traces SET arrived = arrived - 31 * 86400")
    db.close()
    assert results(take(operator, *same, new)) == ["PASS"]
    assert totals(operator) == (3, 1)


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("start", [0, 2])
def test_overlapping_exports_of_messages_count_a_conversation_once(operator, start, order):
    project(operator, NEVER)
    for export in 2 * [*order([rows(BAD)[:4], rows(BAD)[start:]])]:
        ran = take(operator, *export)
    assert (ran.run["streak"], totals(operator)) == (1, (0, 1))
    assert ran.run["cases"][0]["trials"][0]["output"] == "Bye."


def test_an_error_is_shown_and_an_empty_mark_is_none(operator):
    project(operator, NEVER)
    marks = ["NULL", "No", "none", "N/A", "-", "f", "\\N", "nan", "{}", "0.0"]
    lines = ["input,output,error", *(f"Hi,Hello,{mark}" for mark in marks)]
    operator.write("log.csv", "\n".join([*lines, "Hi,NULL,NULL", "NULL,NULL,Timed out"]))
    ran = operator("import", "bot", "log.csv", "--json")
    assert results(ran) == [*["PASS"] * len(marks), "INCOMPLETE", "FAIL"]
    assert '"Timed out"' in ran.run["cases"][-1]["why"]


@pytest.mark.parametrize("filler", [0, 200])
def test_a_reason_that_is_cut_short_shows_no_piece_of_a_name_or_address(operator, claude, filler):
    project(operator, 'Starts with "Dear"', 'Ends with "Regards"')
    finds_names(claude, ["Rosa Thompsonby"], ["127 Elmwood Quarry Lane"])
    details = "Rosa Thompsonby at 127 Elmwood Quarry Lane"
    replies = [f"{'x' * n} {details} {'so ' * filler}{details} {'x' * n}" for n in range(17, 56, 3)]
    take(operator, *({"input": "Hi", "output": reply} for reply in replies))
    shown = str([row["Findings"] for row in operator.records("Eval production")])
    assert "[address-" in shown
    pieces = ("Ro", "Tho", "nby", " 12", "Elm", "ood", "Qua", "rry", "Lan", "ane")
    assert [piece for piece in pieces if piece in shown] == []
