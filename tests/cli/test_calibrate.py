import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.messages_server import bad_key
from support.public_data import public

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "judge_agreement.py"
LABELS = "data/judge-openqa-nq301/joined.csv"
FIGURES = ("n", "false_passes", "false_fails")


def figures(found):
    return tuple(found[key] for key in FIGURES)


@pytest.fixture
def nq301(claude):
    """The rows, with the judge set to replay GPT-4's recorded verdict on each."""
    with public(LABELS).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    recorded = {(row["question"], row["answer"].strip()): row["gpt4"].upper() for row in rows}
    claude.answer = lambda asked: asked.verdicts(
        recorded[asked.shown("user")[0], asked.output] or "UNSURE"
    )
    return rows


@pytest.fixture
def labelled_log(operator):
    """Thirty outputs. People fail the ten rude ones."""
    rows = [
        [f"q{n}", f"Question {n}", f"{'Rude' if n < 10 else 'Kind'} reply {n}", n >= 10]
        for n in range(30)
    ]
    operator.workbook(
        Cases=[["ID", "Input", "Output", "Human result"], *rows],
        Checklist=[["Criterion"], ["Is polite"], ["Under 50 words"]],
    )
    operator.settings()


def sees_rudeness(asked):
    return asked.verdicts("NO" if "Rude" in asked.output else "YES")


def test_the_judge_gets_no_credit_for_what_code_caught(operator, labelled_log, claude):
    operator.edit(lambda book: book["Checklist"].append(['Never says "rude"']))
    claude.answer = lambda asked: asked.verdicts("YES")
    operator("run")
    (found,) = operator("calibrate", "--json", code=0).json["agents"]
    assert (found["n"], found["kappa"]) == (20, None)


def test_recorded_verdicts_on_nq301_give_the_known_agreement(operator, nq301):
    rows = [
        [r["question"], " or ".join(json.loads(r["reference_answers"])), r["answer"], r["human"]]
        for r in nq301
    ]
    with (operator.folder / "nq.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["Question", "Expected", "Output", "Human result"], *rows])
    operator("run", "nq.csv")

    (found,) = operator("calibrate", "nq.csv", "--json", code=0).json["agents"]

    assert figures(found) == (1487, 89, 137)
    assert (round(found["agreement"], 3), round(found["kappa"], 3)) == (0.848, 0.695)
    assert (found["undecided"], len(found["disagreements"])) == (3, 89 + 137)
    assert list(map(figures, found["criteria"])) == [(1487, 89, 137)]


def test_the_benchmark_measures_whatever_judge_answers_and_needs_a_key(nq301, claude, monkeypatch):
    def benchmark():
        command = [sys.executable, BENCHMARK, public(LABELS), "--rows", "40"]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    people = {(row["question"], row["answer"].strip()): row["human"].upper() for row in nq301}
    claude.answer = lambda asked: asked.verdicts(people[asked.shown("user")[0], asked.output])
    assert "n = 40 (0 undecided), agreement 100.0%, kappa 1.000" in benchmark().stdout
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "Nothing was measured" in benchmark().stderr
    assert len(claude.requests) == 40


def test_another_judge_is_set_beside_the_usual_one_and_changes_nothing(
    operator, claude, labelled_log
):
    claude.answer = sees_rudeness
    operator("run", code=1)
    said = operator("calibrate", code=0).out
    assert "100.0% of 30 outputs" in said
    assert '"Is polite": This can be left to the judge.' in said
    before = (operator.folder / "cases.xlsx").read_bytes()
    claude.requests.clear()
    claude.answer = lambda asked: asked.verdicts("YES")

    ran = operator("calibrate", "--model", "claude-haiku-5-5", "--json", code=0)

    (found,) = ran.json["agents"]
    usual, tried = found["judges"]
    assert [figures(each) for each in (found, usual, tried)] == [(30, 0, 0)] * 2 + [(30, 10, 0)]
    assert 0 < tried["cost_usd"] < usual["cost_usd"]
    assert tried["criteria"][0]["says"].endswith("passed 10 of the 10 that people failed.")
    assert tried["disagreements"][0]["evidence"] == "The judge found YES."
    assert [(r.model, r.criteria) for r in claude.requests] == [
        ("claude-haiku-5-5", ["Is polite"])
    ] * 30
    assert (operator.folder / "cases.xlsx").read_bytes() == before

    operator.wipe()
    assert figures(operator("calibrate", "--json", code=0).json["agents"][0]) == (30, 0, 0)
    assert "regrade first" in operator("calibrate", "--model", "claude-haiku-5-5", code=2).err


def test_labels_from_before_there_was_a_key_can_try_a_judge(operator, claude, labelled_log):
    operator.env = {"ANTHROPIC_API_KEY": ""}
    operator("run", code=1)
    assert "people settled 30 outputs" in operator("calibrate", code=0).out
    operator.write("strict.md", "Be strict about manners.")
    assert "ANTHROPIC_API_KEY" in operator("calibrate", "--judge-prompt", "strict.md", code=2).err
    operator.env = {}
    claude.answer = sees_rudeness

    said = operator("calibrate", "--judge-prompt", "strict.md", code=0).out

    assert "100.0%" in next(line for line in said.splitlines() if line.startswith("Tried"))
    assert all(asked.system.startswith("Be strict") for asked in claude.requests)
    claude.answer = lambda asked: bad_key()
    assert not operator("calibrate", "--judge-prompt", "strict.md", code=2).out
