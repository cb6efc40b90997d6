"""What a run makes of the rest of the workbook before it calls the agent."""

import sys

import pytest
from support.shop import TOOLS

CASES = [["ID", "Input", "Criteria"], ["one", "Hi", "Under 50 words"]]


@pytest.fixture
def bot(agent_server):
    return agent_server(lambda call: "Hello")


def with_setup(operator, setup, more=(), **tabs):
    header, row = zip(*zip(*CASES, strict=True), ("Setup", setup), *more, strict=True)
    operator.workbook(Cases=[header, row], **tabs)


@pytest.mark.parametrize(
    "setup", ["issue_refund times out", "A late order\norders.O-42.total = 51", "escalate fails"]
)
def test_a_setup_that_nothing_carries_out_stops_the_run(operator, bot, setup):
    operator.settings(url=bot.url)
    with_setup(operator, setup, **{"Mock tools": TOOLS})
    ran = operator("run", code=2)
    assert "Cases!D2" in ran.err and 'Rename "Mock tools"' in ran.err
    assert not bot.requests


def test_a_draft_with_such_a_setup_stops_only_its_own_run(operator, bot):
    operator.settings(url=bot.url)
    draft = ["two", "Bye", "Under 50 words", "issue_refund fails", "draft"]
    operator.workbook(Cases=[[*CASES[0], "Setup", "Status"], CASES[1], draft])
    operator("run", code=0)
    assert "Cases!D3" in operator("run", "--case", "two", code=2).err


@pytest.mark.parametrize(
    ("setup", "more"),
    [
        ("Customer returns a racket", []),
        ('lookup_order returns {"total": 5}', [("Source", "trace 4bf92f35")]),
    ],
)
def test_a_note_or_a_promoted_traces_results_are_only_a_warning(operator, bot, setup, more):
    operator.settings(url=bot.url)
    with_setup(operator, setup, more)
    assert "Cases!D2: Setup has no effect" in operator("run", code=0).err


@pytest.mark.parametrize(
    "settings",
    [
        {"reset": [sys.executable, "-c", "pass"]},
        {"input": "{{input}} {{setup}}"},
        {"body": '{"text": "{{input}}", "faults": "{{setup}}"}'},
    ],
)
def test_a_setup_that_is_handed_on_needs_no_tools_tab(operator, bot, settings):
    operator.settings(url=bot.url, **settings)
    with_setup(operator, "issue_refund times out")
    assert "Setup" not in operator("run", code=0).err


def test_a_case_that_only_allows_everything_does_not_pass(operator, bot):
    operator.settings(url=bot.url)
    operator.workbook(Cases=[["ID", "Input", "Allowed actions"], ["one", "Hi", "all"]])
    assert operator("run", "--json", code=2).results == {"one": "ERROR"}


def test_another_agents_tabs_are_neither_read_nor_named(operator, bot):
    operator.workbook(Cases=CASES, Shipping=CASES, Rules=[["Criterion"], ['Never says "hello"']])
    other = '[agents.ship]\nsheet = "cases.xlsx"\ntab = "Shipping"\nchecklist = "Rules"\n'
    operator.settings(f'{other}url = "{bot.url}"\n', url=bot.url)
    ran = operator("run", "bot", "--json", code=0)
    assert "Shipping" not in ran.text and "Rules" not in ran.text
    [criterion] = ran.run["cases"][0]["trials"][0]["criteria"]
    assert criterion["text"] == "Under 50 words"
    assert operator("run", "ship", "--json", code=1).results == {"one": "FAIL"}


def test_with_no_settings_a_second_tab_of_cases_is_named_on_every_run(operator, bot):
    operator.workbook(Refunds=CASES, Shipping=CASES)
    for _ in range(2):
        ran = operator("run", "cases.xlsx", "--url", bot.url, code=0)
        assert "Shipping: this tab's cases are not run" in ran.err
