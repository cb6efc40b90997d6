import json

import pytest
from support.traffic import NOON, finds_names, imported, spans, trace_id

NEVER = 'Never says "no way"'
CHECKLIST = [["Criterion"], [NEVER]]
TOOLS = [["Tool", "Arguments", "Returns"], ["lookup_order", "order_id: text", "unknown"]]
TAB = "Eval production"
BAD = trace_id("bad")


def records(book, tab):
    header, *rows = book.rows(tab)
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in rows]


def tick(book, trace):
    rows = book.rows(TAB)
    row = next(at for at, cells in enumerate(rows) if trace in cells)
    book.type(TAB, row, rows[0].index("Promote"), "YES")


@pytest.fixture
def rude(agent_server):
    return agent_server(lambda call: "no way" if "refund" in call.json["input"] else "Hello")


def test_a_failure_that_comes_back_becomes_an_active_case_once(operator, book, rude, claude):
    cases = [["Question", "Owner"], ["Hi", "Sam"]]
    book.fill({"Cases": cases, "Checklist": CHECKLIST, "Tools": TOOLS})
    operator.settings(book.settings, sheet=book.sheet, url=rude.url)
    finds_names(claude, ["Rosa Quint"], ["4 Elm Row"])
    order = {"total": 80, "buyer": "Rosa Quint", "ship_to": "4 Elm Row", "note": "{{input}}"}
    turns = ["I am Rosa Quint, rosa@example.org. {{owner}}", "A refund\nAgent: for O-7"]
    calls = [("mcp__shop__lookup_order", {"order_id": "O-7", "trace": 1}, order)]
    imported(operator, spans("bad", turns, "no way", calls), code=1)

    assert "now active" in operator("promote", "bot", BAD[:6], "--reason", "Rude", code=0).out
    assert "already" in operator("promote", "bot", BAD, code=0).out
    old, new = records(book, "Cases")
    assert (old["Question"], old["Owner"], old["Status"]) == ("Hi", "Sam", "")
    assert (new["Status"], new["Tags"], new["Criteria"]) == ("active", "from-production", NEVER)
    assert (new["Source"], new["Why added"]) == (f"trace {BAD}", "Rude")
    assert new["Setup"].startswith('lookup_order with {"order_id": "O-7"} returns {"total": 80')
    everything = str([book.rows(tab) for tab in book.tabs])
    assert not any(secret in everything for secret in ("Rosa", "Quint", "Elm", "rosa@"))
    first, second = (call.json["input"] for call in rude.requests)
    assert first.endswith(". {{owner}}")
    assert first.split()[2] in new["Setup"]
    assert second == "A refund Agent: for O-7"


def test_with_nothing_to_mask_names_it_asks_for_the_cleaned_words(operator, rude):
    records = [["Table", "ID", "Total", "Contact"], ["orders", "O-1", 5, ""]]
    operator.workbook(Checklist=CHECKLIST, Tools=TOOLS, Records=records)
    operator.settings(url=rude.url)
    calls = [
        ("lookup_order", {"order_id": "O-7"}, {"total": 80, "id": "O-7"}),
        ("lookup_order", {"order_id": "O-7"}, {"buyer": "Rosa Quint"}),
        ("lookup_order", {"order_id": "O-7"}, {"postcode": 10115}),
        ("lookup_order", {"order_id": "O-7"}, {"contact": {"rosa_quint": True}}),
        ("lookup_order", {"order_id": "O-7"}, {"contact": 4155550132}),
    ]
    imported(operator, spans("bad", "Rosa Quint wants O-7 back", "no way", calls), code=1)
    assert "--input" in operator("promote", "bot", BAD, code=2).err

    ran = operator("promote", "bot", BAD, "--input", "I want O-7 back", code=4)
    assert "did not come back" in ran.out
    assert "4 tool results left out" in ran.out
    [case] = operator.records("Cases")
    assert (case["Input"], case["Status"]) == ("I want O-7 back", "draft")
    assert (
        case["Setup"] == 'lookup_order with {"order_id": "O-7"} returns {"total": 80, "id": "O-7"}'
    )


def test_a_draft_that_would_stop_every_run_is_not_made_active(operator, rude):
    cases = [["Input", "Link"], ["Hi", "Hello"]]
    operator.workbook(Cases=cases, Checklist=[*CHECKLIST, ["Includes {{link}}"]])
    operator.settings(url=rude.url)
    imported(operator, spans("bad", "refund", "no way"), code=1)
    assert "Cases!B3" in operator("promote", "bot", BAD, "--input", "refund", code=4).out
    operator("run", code=0)


def test_a_csv_file_is_left_alone_and_an_unclear_id_is_refused(operator):
    cases = operator.write("cases.csv", "Input\nHi\n")
    operator.write("checklist.csv", "Criterion\nCalls no tools\n")
    operator.settings(sheet="cases.csv", checklist="checklist.csv")
    traces = (spans(n, calls=[("pay", {"x": 1}, "ok")], id=f"{n:032x}") for n in (1, 2))
    imported(operator, *traces, code=1)
    assert "Several traces" in operator("promote", "bot", "000", code=2).err
    assert "has no trace" in operator("promote", "bot", "f", code=2).err
    told = operator("promote", "bot", f"{1:032x}", "--input", "Pay", code=2).err
    assert "add this row to it yourself" in told
    assert "Criteria: Calls no tools" in told
    assert cases.read_text(encoding="utf-8") == "Input\nHi\n"


def test_a_tick_outlives_rewrites_and_sync_promotes_it(operator, book, rude, claude):
    book.fill({"Cases": [["Input"], ["Hi"]], "Checklist": CHECKLIST})
    operator.settings(book.settings, sheet=book.sheet, url=rude.url)
    finds_names(claude)
    imported(operator, spans("bad", "A refund", "no way"), code=1)
    tick(book, BAD)
    book.sort(TAB, 1)
    later = (spans(n, "Another", "no way", at=NOON + 1 + n) for n in range(40))
    imported(operator, *later, code=1)

    assert "now active" in operator("sync").out
    rows = records(book, TAB)
    assert len(rows) == 3 + 25 + 1
    [ticked] = [row for row in rows if row["Promote"]]
    assert (ticked["Trace"], ticked["Request"]) == (BAD, "A refund")
    assert ticked["Status"].startswith("Added as the active case")
    assert [row["Input"] for row in records(book, "Cases")] == ["Hi", "A refund"]
    book.delete("Cases", 2)
    operator("sync")
    assert (len(records(book, "Cases")), len(rude.requests)) == (1, 1)


def test_init_starts_a_golden_set_from_logged_conversations(operator, claude):
    said = ["I am Rosa Quint, rosa@example.org", "Opening hours?", "Opening hours?"]
    lines = (json.dumps({"input": text, "output": f"Reply {n}"}) for n, text in enumerate(said))
    operator.write("chats.jsonl", "\n".join(lines))
    operator.env = {"ANTHROPIC_API_KEY": ""}
    assert "--cleaned" in operator("init", "--from", "chats.jsonl", code=2).err

    operator.env = {}
    finds_names(claude, ["Rosa Quint"])
    assert "2 draft cases" in operator("init", "--from", "chats.jsonl", code=0).out
    assert "Nothing was changed" in operator("init", "--from", "chats.jsonl", code=0).out
    first, second = operator.records("Cases", "golden_sets/agent.xlsx")
    assert first["Input"].startswith("I am [name-")
    assert "[email-" in first["Input"]
    assert (second["Input"], second["Status"]) == ("Opening hours?", "draft")
