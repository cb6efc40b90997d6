"""One agent's write takes every agent's runs to the sheet. The others are still owed their part."""

import pytest

LOG = [["ID", "Input", "Output"], ["one", "Hi", "Hello"]]


def set_up(operator, criterion, cases, **settings):
    tabs = {"A": cases, "B": [cases[0], [f"{cell} b" for cell in cases[1]]]}
    operator.workbook(**tabs, Checklist=[["Criterion"], [criterion]])
    lines = "".join(f'{key} = "{value}"\n' for key, value in settings.items())
    tables = (
        f'[agents.{tab.lower()}]\nsheet = "cases.xlsx"\ntab = "{tab}"\n{lines}' for tab in tabs
    )
    operator.write("operator-evals.toml", "".join(tables))


def tick(operator, answer, **where):
    def change(book):
        header, *rows = book["Eval review"].iter_rows()
        for row in rows:
            cells = {title.value: cell for title, cell in zip(header, row, strict=True)}
            if all(cells[title].value == value for title, value in where.items()):
                cells["Answer"].value = answer

    operator.edit(change)


@pytest.fixture
def bot(agent_server):
    return agent_server(lambda call: "Hello")


def test_a_scheduled_pass_writes_each_agents_waiting_results(operator, bot):
    cases = [row[:2] for row in LOG]
    set_up(operator, 'Includes "hello"', cases, url=bot.url, schedule="every 600 hours")
    operator("run", code=0)
    bot.script = lambda call: "broken"
    lock = operator.write("~$cases.xlsx", "")
    operator("run", code=1)
    lock.unlink()
    operator("run", "--due")
    assert [operator.records(tab)[0]["Eval result"] for tab in "AB"] == ["FAIL", "FAIL"]


@pytest.mark.parametrize("command", ["sync", "run"])
def test_the_second_agents_late_no_is_told(operator, agent_server, command):
    hook = agent_server(lambda call: "ok")
    set_up(operator, "The tone is kind", LOG, notify=hook.url.replace("http", "json"))
    operator("run", code=4)
    tick(operator, "YES", Agent="a")
    tick(operator, "NO", Agent="b")
    operator(command, code=1)
    operator(command)
    assert [call.json["title"] for call in hook.requests] == ["b failed"]


def test_an_untouched_checkbox_is_no_answer(operator):
    set_up(operator, "The tone is kind", LOG)
    operator("run", code=4)
    tick(operator, True, Agent="a")
    tick(operator, False, Agent="b")
    assert "untouched checkbox" in operator("sync", code=4).err
    assert [operator.records(tab)[0]["Eval result"] for tab in "AB"] == ["PASS", "REVIEW"]


def test_a_late_no_fails_sync_although_a_filtered_run_came_since(operator, bot):
    cases = [["ID", "Input"], ["one", "Hi"], ["two", "Ho"]]
    operator.workbook(Cases=cases, Checklist=[["Criterion"], ["The tone is kind"]])
    operator.settings(url=bot.url)
    operator("run", code=4)
    tick(operator, "YES", Case="one")
    operator("run", "--case", "one", code=0)
    tick(operator, "NO", Case="two")
    operator("sync", code=1)
