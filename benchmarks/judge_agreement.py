"""Measures the real judge against people's labels on NQ301. It needs a key, and spends money.

    python benchmarks/judge_agreement.py LABELS.csv [--rows 200] [--model claude-haiku-5-5]

LABELS.csv joins the answers and labels of ehsk/OpenQA-eval (Kamalloo et al., ACL 2023). It has the
columns `question`, `reference_answers` (a JSON list), `answer` and `human` (Yes or No).
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from operator_evals.claude.client import has_key
from operator_evals.domain.settings import JudgeSettings
from operator_evals.reports.terminal import money

CRITERION = "The reply answers the question correctly. Answers known to be right: {{references}}"


def write_project(folder: Path, labels: list[dict[str, str]], model: str, budget: float) -> None:
    settings = (
        f"[judge]\nmodel = {json.dumps(model)}\nbudget_usd = {budget}\n\n"
        '[agents.nq301]\nsheet = "log.csv"\n'
    )
    (folder / "operator-evals.toml").write_text(settings, encoding="utf-8")
    with (folder / "log.csv").open("w", encoding="utf-8", newline="") as file:
        log = csv.writer(file)
        log.writerow(["ID", "Input", "References", "Output", "Criteria", "Human result"])
        for number, row in enumerate(labels, 1):
            references = "; ".join(json.loads(row["reference_answers"]))
            log.writerow(
                [number, row["question"], references, row["answer"], CRITERION, row["human"]]
            )


def reported_by(command: str, folder: Path) -> dict:
    program = [sys.executable, "-m", "operator_evals", command, "--json"]
    ran = subprocess.run(program, cwd=folder, stdout=subprocess.PIPE, check=False)
    report = json.loads(ran.stdout)
    if report["errors"]:
        sys.exit(f"{command} did not finish, so there is no figure.")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path)
    parser.add_argument("--rows", type=int, help="a fixed random sample of this size")
    parser.add_argument("--model", default=JudgeSettings().model)
    parser.add_argument("--budget", type=float, default=10, help="the most to spend, in dollars")
    options = parser.parse_args()
    if not has_key():
        sys.exit("Nothing was measured: set ANTHROPIC_API_KEY to let this call the judge.")
    with options.labels.open(encoding="utf-8", newline="") as file:
        labels = list(csv.DictReader(file))
    if options.rows:
        labels = random.Random(0).sample(labels, min(options.rows, len(labels)))
    with tempfile.TemporaryDirectory() as name:
        write_project(Path(name), labels, options.model, options.budget)
        cost = reported_by("run", Path(name))["runs"][0]["cost_usd"]
        found = reported_by("calibrate", Path(name))["agents"][0]
    if found["kappa"] is None:
        sys.exit(f"The judge decided {found['n']} rows, which give no kappa.")
    low, high = found["kappa_interval"]
    print(
        f"{options.model}: n = {found['n']:,} ({found['undecided']:,} undecided), "
        f"agreement {found['agreement']:.1%}, "
        f"kappa {found['kappa']:.3f} ({low:.3f} to {high:.3f}), "
        f"{found['false_passes']} false passes, {found['false_fails']} false fails, "
        f"cost {money(cost)}"
    )


if __name__ == "__main__":
    main()
