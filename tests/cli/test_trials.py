from datetime import date

import pytest


@pytest.fixture
def fails_third(operator, agent_server):
    agent = agent_server(lambda call: "no" if call.json["trial"] == 3 else "ok")
    operator.settings(url=agent.url)
    return agent


def with_cases(operator, *rows):
    header = ["ID", "Severity", "Trials", "Input", "Criteria"]
    operator.workbook(Cases=[header, *([*row, "hi", 'Includes "ok"'] for row in rows)])


def test_every_trial_is_a_real_call_and_a_flaky_case_is_marked(operator, fails_third):
    with_cases(operator, ["strict", "critical", ""], ["lenient", "major", "2 of 3"])
    ran = operator("run", "--json", code=1)
    assert ran.results == {"strict": "FAIL", "lenient": "PASS"}
    assert len(fails_third.requests) == 6
    assert ran.run["pass_k"] == pytest.approx({"1": 2 / 3, "2": 1 / 3, "3": 0})
    assert all(case["flaky"] for case in ran.run["cases"])
    assert operator.records("Cases")[0]["Eval why"].startswith("2 of 3 trials passed (3 needed)")


@pytest.mark.parametrize(("trials", "strict"), [("6", "FAIL"), ("5 of 6", "PASS")])
def test_the_option_sets_every_cases_trials(operator, fails_third, trials, strict):
    with_cases(operator, ["strict", "major", ""], ["lenient", "major", "2 of 3"])
    ran = operator("run", "--trials", trials, "--json")
    assert ran.results == {"strict": strict, "lenient": "PASS"}
    assert len(fails_third.requests) == 12


def test_a_date_in_trials_names_the_cell(operator, fails_third):
    with_cases(operator, ["a", "major", date(2027, 2, 3)])
    ran = operator("run", code=2)
    assert "Cases!C2" in ran.err and "2 of 3" in ran.err
    assert not fails_third.requests
