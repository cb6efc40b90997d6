from dataclasses import replace

import pytest

from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.drift import what_changed
from operator_evals.workflows.project import Project
from operator_evals.workflows.runs.versions import agent_model, agent_version


def run_with(operator, more="", **settings):
    operator.settings(more, **settings)
    with Project(operator.folder / "operator-evals.toml") as project:
        target = project.target("bot")
        run = Event("", Kind.RUN, "bot", scope=Scope.ALL, agent_model=agent_model(target))
        return replace(run, agent_version=agent_version(target))


def test_a_change_of_model_is_told_from_a_change_of_prompt(operator):
    operator.write("p.md", "Be kind.")
    first = run_with(operator, '[judge]\nmodel = "old"', prompt="p.md")
    second = run_with(operator, '[judge]\nmodel = "new"', prompt="p.md")
    operator.write("p.md", "Be brief.")
    third = run_with(operator, prompt="p.md", model="new")
    assert first.agent_version != second.agent_version
    assert what_changed(first, second) == "Changed in between: the agent's model, from old to new."
    assert what_changed(second, third) == "Changed in between: the agent's prompt or address."


@pytest.mark.parametrize(
    "body", ['body = { model = "%s", q = "{{input}}" }', """body = '{"model": "%s"}'"""]
)
def test_the_model_is_read_from_a_body_template(operator, body):
    a, b, hidden = (
        run_with(operator, body % m, url="http://a.example") for m in ("a", "b", "{{m}}")
    )
    assert what_changed(a, b) == "Changed in between: the agent's model, from a to b."
    assert hidden.agent_model == ""


def test_a_prompt_agents_model_has_a_column(operator, claude):
    operator.write("p.md", "Be kind.")
    operator.workbook(Cases=[["Input", "Criteria"], ["hi", "Under 9 words"]])
    operator.settings(prompt="p.md")
    operator("run", code=0)
    assert operator.records("Eval runs")[0]["Agent model"] == "claude-sonnet-5-6"
