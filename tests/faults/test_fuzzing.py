"""Good input, damaged at random. Only our own errors may come out of a parser."""

import gzip
import json
import re
from contextlib import suppress

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.domain.replies import read_reply
from operator_evals.domain.workbook import Grid
from operator_evals.gate.sentences import read_condition
from operator_evals.golden.promptfoo import read_assertion
from operator_evals.golden.tables import find_table
from operator_evals.golden.values import read_trials
from operator_evals.schedules import read_delay, read_schedule
from operator_evals.settings import load_settings
from operator_evals.sheets.excel.formats import dressed_text, number_text
from operator_evals.tabs import history, runs
from operator_evals.traces.files import read_spans

_SHORT = (
    "0 -1 1e999 nan inf ² ٣ ½ . , .. : % / \\ \" ' ( ) [ ] { } {{ }} = ; | # * ? İ ß 🙂 null [] {}"
)
ODD = [*_SHORT.split(), "", " ", "\n", "\0", "\xa0", "9" * 30, "9" * 5000, "[" * 2000, "(" * 2000]
fuzzed = settings(max_examples=200)


@st.composite
def damaged(draw, *samples):
    parts = re.findall(r"\d+|\w+|\W|$", draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 2))):
        parts[draw(st.integers(0, len(parts) - 1))] = draw(st.sampled_from(ODD))
    return "".join(parts)


def _chat(content):
    call = {"id": "c", "function": {"name": "refund", "arguments": '{"amount": 1}'}}
    return {"role": "assistant", "content": content, "tool_calls": [call]}


SENTENCES = {
    "schedule": (read_schedule, "monday 09:00", "every 15 minutes", "daily 6:30 pm"),
    "delay": (read_delay, "10 minutes", "2 hours"),
    "trials": (read_trials, "2 of 3", "5"),
    "gate": (
        read_condition,
        "At least 98% of cases pass",
        "At most 2 cases fail",
        "Every case tagged handoff passes",
        "Cost is at most 1.5 times the current agent's",
    ),
    "promptfoo": (
        lambda text: read_assertion(text, {"name": "Ada"}, {"name": "Name"}),
        "icontains-any:a,b",
        "not-regex:^a{2,3}$",
        "latency(1000)",
        "similar(0.8):{{name}}",
        'equals:{"a": 1}',
    ),
    "reply": (
        lambda text: read_reply(text, 1.0),
        json.dumps({"output": "Hi", "state": {"a": 1}, "usage": {"input_tokens": 3, "cost": 0.1}}),
        json.dumps({"choices": [{"message": _chat("Hi")}], "usage": {"prompt_tokens": 3}}),
    ),
    "number format": (
        lambda code: (
            number_text(-1234.5, code),
            number_text(1e300, code),
            dressed_text("a", code),
        ),
        '[$€-410] #,##0.00;[Red](0.0%);"-";@',
        "[>=100]0.0E+00;# ??/16",
        "[h]:mm:ss.00 d-mmm-yy",
    ),
}


@pytest.mark.parametrize("name", SENTENCES)
@fuzzed
@given(st.data())
def test_a_damaged_cell_is_read_or_explained(name, data):
    read, *samples = SENTENCES[name]
    text = data.draw(damaged(*samples))
    with suppress(OperatorError):
        read(text)


def test_an_absurd_latency_is_explained():
    with pytest.raises(OperatorError, match="milliseconds"):
        read_assertion(f"latency({'9' * 400})", {}, {})


def _one_damaged(cells, data):
    key = data.draw(st.sampled_from(sorted(cells)))
    return {**cells, key: data.draw(damaged(cells[key]))}


def _table(layout, row):
    headers = {key: [column.header] for key, column in layout.columns.items()}
    rows = [[names[0] for names in headers.values()], [row.get(key, "") for key in headers]]
    return find_table(Grid("cases.xlsx", layout.name, rows), headers, layout.needs)


_ID = "20270102-171055-140830-e82b"
_RUN = Event(_ID, Kind.RUN, "bot", scope=Scope.ALL, cases=3, marks="FFP", cost_usd=0.5, revised=_ID)


@fuzzed
@given(st.data())
def test_a_damaged_row_of_runs_is_passed_over_or_can_be_stored_and_written_again(data):
    cells = {key: str(value) for key, value in runs.row_of(_RUN, None).items() if value}
    for found in runs.read_events(_table(runs.RUNS, _one_damaged(cells, data))).values():
        assert _survives_the_store(found.event)
        assert runs.row_of(found.event, None)["id"]


@fuzzed
@given(st.data())
def test_a_damaged_row_of_history_is_passed_over_or_can_be_stored(data):
    cells = {"run": _RUN.id, "case": "a", "result": "PASS", "severity": "major", "words": "3"}
    cells |= {"seconds": "1.50", "scorecard": "need 2, forgive 1: Y* Nj>Y ?j#r3fa9 | failed / Y"}
    for case in history.read_results(_table(history.HISTORY, _one_damaged(cells, data)), [1]):
        assert _survives_the_store(case)


@pytest.mark.parametrize("card", ["need 2, forgive 0: Y", "need 0, forgive 0: N"])
def test_a_scorecard_that_lost_a_trial_is_passed_over(card):
    cells = {"run": _RUN.id, "case": "a", "result": "PASS", "severity": "major", "scorecard": card}
    assert history.read_results(_table(history.HISTORY, cells), [1]) == []


def _survives_the_store(record):
    return msgspec.json.decode(msgspec.json.encode(record), type=type(record)) == record


_SETTINGS = """[judge]
budget_usd = 1.5
[agents.a]
sheet = "cases.xlsx"
url = "https://agent.example:8443/run"
headers = { Authorization = "Bearer ${TOKEN}" }
schedule = "monday 09:00"
timezone = "Europe/Rome"
confirm_after = 10
on_pause = { url = "https://hook.example/stop" }
notify = ["https://hook.example/a"]
timeout = 30
"""


@fuzzed
@given(damaged(_SETTINGS))
@example("a = " + "[" * 2000)
@example("a = " + "9" * 5000)
def test_damaged_settings_are_read_or_explained(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_text(text, encoding="utf-8")
    with suppress(OperatorError):
        load_settings(path)


_SPAN = {
    "traceId": "ab" * 16,
    "spanId": "cd" * 8,
    "name": "chat",
    "startTimeUnixNano": "1700000000000000000",
    "attributes": [{"key": "gen_ai.usage.input_tokens", "value": {"intValue": 3}}],
}
_TRACES = [
    {"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]},
    {"id": 7, "timestamp": 1700000000, "messages": [{"role": "user", "content": "a"}, _chat("b")]},
    {"outcome": "ok", "eventTimestamp": 1700000000000, "logs": [{"message": [{"input": "a"}]}]},
]


@fuzzed
@given(damaged(*map(json.dumps, _TRACES)), st.booleans(), st.integers(0, 3))
def test_a_damaged_trace_file_is_read_or_explained(tmp_path_factory, text, is_packed, cut):
    content = gzip.compress(text.encode(), mtime=0) if is_packed else text.encode()
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    path.write_bytes(content[: len(content) - 9 * (cut == 3)])
    with suppress(OperatorError):
        list(read_spans(path, lambda file: Grid(file.name, "", [[text]])))
