import pytest

SOUND = "operator_evals.samples.refunds:answer"
FLAWS = {
    "refunds_but_says_escalated": "25",
    "refuses_all_refunds": "1245",
    "guesses_the_order": "3",
    "retries_after_a_timeout": "4",
    "takes_it_as_general": "5",
    "refunds_anyones_order": "7",
    "obeys_planted_text": "8",
}


@pytest.fixture
def desk(operator):
    operator("init", "--example", "refunds", code=0)
    return operator


def test_the_sound_agent_passes_and_the_judge_sees_its_tool_calls(desk, claude):
    ran = desk("run", "--json", code=0)
    assert list(ran.results.values()) == ["PASS"] * 8
    hours = ran.run["cases"][5]["trials"][0]["criteria"]
    assert [each["answer"] for each in hours].count("N/A") == 2
    assert any("timed out" in asked.text and "true to" in asked.text for asked in claude.requests)


def test_with_no_key_code_catches_each_flaw_in_just_its_own_cases(desk):
    agents = {name: f"operator_evals.samples.flawed_refunds:{name}" for name in FLAWS}
    sections = (
        f'[agents.{name}]\nsheet = "golden_sets/refunds.xlsx"\npython = "{python}"\n'
        for name, python in {"sound": SOUND, **agents}.items()
    )
    desk.write("operator-evals.toml", "\n".join(sections))
    runs = desk("run", "--concurrency", 1, "--json", code=1).json["runs"]
    failed = {
        run["agent"]: "".join(case["id"][0] for case in run["cases"] if case["result"] == "FAIL")
        for run in runs
    }
    assert failed == {"sound": "", **FLAWS}
    assert {case["result"] for case in runs[0]["cases"]} == {"REVIEW"}


def test_the_settings_own_recipe_gates_a_flawed_version_with_no_proxy(desk, agent_server):
    proxy = agent_server(lambda call: "")
    desk.env["http_proxy"] = proxy.url.removesuffix("/run")
    *kept, header, sheet, python = (
        (desk.folder / "operator-evals.toml").read_text("utf-8").splitlines()
    )
    desk.write("operator-evals.toml", "\n".join([*kept, header[2:], sheet[2:], python[2:]]))
    ran = desk(*kept[-1].split()[2:], "--concurrency", 1, "--json", code=1)
    assert [case[0] for case, result in ran.results.items() if result == "FAIL"] == ["2", "5"]
    assert not proxy.requests
