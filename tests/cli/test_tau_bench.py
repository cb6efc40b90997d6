import pytest
from support.tau_bench import every_expected_call, exactly_the_expected_writes, recorded_runs


@pytest.fixture
def replay(operator, agent_server):
    """Runs the 50 tasks 4 times. Gives the run, and how many trials agree with their reward."""
    runs = {(str(run["task_id"]), run["trial"] + 1): run for run in recorded_runs()}

    def play(answer, criteria):
        agent = agent_server(lambda call: answer(runs[call.json["case_id"], call.json["trial"]]))
        rows = [[task, f"Task {task}", criteria(run)] for (task, n), run in runs.items() if n == 1]
        operator.workbook(Cases=[["ID", "Input", "Criteria"], *rows])
        operator.settings(url=agent.url)
        run = operator("run", "--trials", 4, "--json", code=1).run
        agreed = [
            (trial["result"] == "PASS") == (runs[case["id"], number]["reward"] == 1)
            for case in run["cases"]
            for number, trial in enumerate(case["trials"], 1)
        ]
        assert len(agreed) == 200
        return run, sum(agreed)

    return play


def test_the_recorded_rewards_give_the_published_pass_k(replay):
    run, _ = replay(
        lambda run: {"output": "Done.", "state": {"reward": run["reward"]}},
        lambda run: "Leaves reward = 1",
    )
    shares = {k: round(share, 3) for k, share in run["pass_k"].items()}
    assert shares == {"1": 0.420, "2": 0.273, "3": 0.220, "4": 0.200}


@pytest.mark.parametrize(
    ("sentences", "agreeing"), [(every_expected_call, 154), (exactly_the_expected_writes, 195)]
)
def test_action_criteria_agree_with_the_rewards(replay, sentences, agreeing):
    def in_one_turn(run):
        messages = [each for each in run["traj"] if each["role"] in ("assistant", "tool")]
        return {"output": "Done.", "messages": messages}

    _, agreed = replay(in_one_turn, lambda run: "\n".join(['Equals "Done."', *sentences(run)]))
    assert agreed == agreeing
