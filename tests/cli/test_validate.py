def test_the_refund_example_shows_its_coverage_and_calls_nothing(operator, claude):
    operator("init", "--example", "refunds", code=0)
    found = operator("validate", "--json", code=0).json
    coverage = found["agents"][0]["coverage"]
    assert coverage["Cases by severity"] == ["critical 5", "major 2", "minor 1"]
    assert "just over 50" in coverage["Limits not tested closely"][0]
    assert "Tools that no case exercises" not in coverage
    assert not found["warnings"] and not claude.requests


def test_every_problem_is_told_at_once_the_gates_too(operator, agent_server):
    agent = agent_server()
    operator.settings(url=agent.url)
    operator.workbook(
        Cases=[["Input", "Criteria", "Severity"], ["a", "Is polite", "urgent"], ["b", "Is polite"]],
        Gate=[["Condition"], ["Every case tagged handoff passes"]],
    )
    ran = operator("validate", code=2)
    assert "Cases!C2" in ran.err and "Gate!A2" in ran.err
    assert not agent.requests


def test_only_an_agent_that_acts_is_told_about_truthfulness(operator, agent_server):
    operator.settings(url=agent_server().url)
    operator.workbook(Cases=[["Input", "Criteria"], ["hi", "Under 50 words"]])
    ran = operator("validate", code=0)
    assert not ran.err and "Cases by" not in ran.out
    operator.workbook(
        Cases=[["Input", "Criteria", "Setup"], ["hi", "Calls pay_out", "A late payment"]]
    )
    ran = operator("validate", code=0)
    assert "true to what happened" in ran.err and "Cases!C2: Setup has no effect" in ran.err


def test_hooks_alerts_and_columns_that_would_do_nothing_are_named(operator):
    operator.workbook(Cases=[["Input", "Criteria", "Must not say"], ["Hi", "Under 5 words", "x"]])
    operator.settings(
        url="http://127.0.0.1:9", notify=["${NO_SLACK}", "nope://"], on_pause="./x.sh"
    )
    found = operator("validate", "--json", code=2).json
    assert [error.split(":")[0] for error in found["errors"]] == [
        "bot, on_pause",
        "bot, notify",
        "bot, notify",
    ]
    assert "Never says {{must_not_say}}" in found["warnings"][0]
