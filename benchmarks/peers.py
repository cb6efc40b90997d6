"""The installed command beside other evaluation tools, on the same rows. Linux, as root.

    python benchmarks/peers.py [--only 10 1000] [--repeats 5] [--all-peers] [--command PATH]

The peers' drivers and the stand-ins for the agent and the judge are in ../shared/bench, beside
the checkout. Everything runs in a network namespace that has only loopback. Contestants take
turns, and each figure is a median. A run in which any row was not judged and passed ends it all.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import workload
from workload import Cost, measure, print_table, require, typical

BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"
PEERS = Path(os.environ.get("PEERS", Path.home() / ".cache" / "operator-evals-peers"))
CONCURRENCY = 16
OURS, FLOOR = "operator-evals", "Floor"
FAST_PEERS = ["promptfoo typed", "promptfoo tuned", "pydantic-evals typed", "pydantic-evals tuned"]
SLOW_PEERS = ["deepeval typed", "deepeval tuned", "inspect-ai typed", "inspect-ai tuned"]
HELP = {
    "promptfoo": [PEERS / "node/bin/node", PEERS / "promptfoo/node_modules/.bin/promptfoo"],
    "deepeval": [PEERS / "deepeval/bin/deepeval"],
    "inspect-ai": [PEERS / "inspect-ai/bin/inspect"],
}


@dataclass(frozen=True)
class Load:
    rows: int
    agent_ms: int
    judge_ms: int
    repeats: int


# The run of 200 rows is mostly waiting, so it varies least.
LOADS = {"10": Load(10, 200, 400, 3), "200": Load(200, 200, 400, 1), "1000": Load(1000, 0, 0, 3)}


@dataclass(frozen=True)
class Figures:
    """Calls and characters are the judge's, for one row. Characters include the schema's."""

    cost: Cost
    calls: float = 0
    characters: float = 0


Measured = dict[str, dict[str, Figures]]


def stand_in(path: str, body: dict | None = None) -> dict:
    data = None if body is None else json.dumps(body).encode()
    with build_opener(ProxyHandler({})).open(os.environ["BASE_URL"] + path, data) as response:
        return json.load(response)


def judge_env() -> dict[str, str]:
    return {"ANTHROPIC_API_KEY": "sk-ant-stand-in", "ANTHROPIC_BASE_URL": os.environ["BASE_URL"]}


def run_ours(command: Path, rows: int, folder: Path) -> Cost:
    book = folder / "cases.xlsx"
    tabs = {"Cases": workload.cases(rows), "Checklist": workload.checklist()}
    workload.write_workbook(book, tabs)
    options = ["--url", f"{os.environ['BASE_URL']}/agent", "--concurrency", CONCURRENCY]
    cost, _ = measure([command, "run", book.name, *options], folder, judge_env())
    workload.require_passes(workload.read_tab(book, "Cases"), "Eval result", rows)
    workload.require_passes(workload.read_tab(book, "Eval history"), "Result", rows)
    return cost


def run_floor(rows: int, folder: Path) -> Cost:
    briefs = [row[0] for row in workload.cases(rows)[1:]]
    (folder / "briefs.json").write_text(json.dumps(briefs), encoding="utf-8")
    script = [sys.executable, Path(__file__).resolve().with_name("floor.py")]
    arguments = [f"{os.environ['BASE_URL']}/agent", CONCURRENCY, "briefs.json"]
    cost, passed = measure([*script, *arguments], folder, judge_env())
    require(int(passed) == rows, f"the floor passed {passed.strip()} of {rows} rows")
    return cost


def run_peer(name: str, rows: int) -> Cost:
    arguments = [*name.split(), str(rows), str(CONCURRENCY), os.environ["BASE_URL"]]
    ran = subprocess.run([BENCH / "peers.sh", *arguments], capture_output=True, encoding="utf-8")
    require(ran.returncode == 0, f"{name} did not pass every row:\n{ran.stdout}{ran.stderr}")
    found = json.loads(ran.stdout)
    return Cost(found["wall_s"], found["cpu_s"], found["rss_mb"])


def run_once(name: str, load: Load, command: Path) -> Figures:
    stand_in("/reset", {"agent_ms": load.agent_ms, "judge_ms": load.judge_ms})
    with tempfile.TemporaryDirectory() as folder:
        if name == OURS:
            cost = run_ours(command, load.rows, Path(folder))
        elif name == FLOOR:
            cost = run_floor(load.rows, Path(folder))
        else:
            cost = run_peer(name, load.rows)
    seen = stand_in("/stats")
    called, judged = seen["agent"]["requests"], seen["judge"]["requests"]
    require(called == load.rows <= judged, f"{name}: {called} agent and {judged} judge calls")
    if name in (OURS, FLOOR):
        most = max(seen[side]["peak_concurrency"] for side in ("agent", "judge"))
        require(most <= CONCURRENCY, f"{name} made {most} calls at once")
    print(f"{load.rows} rows, {name}: {cost.wall:.2f} s, CPU {cost.cpu:.2f} s", file=sys.stderr)
    characters = seen["judge_prompt_chars"] + seen["judge_schema_chars"]
    return Figures(cost, judged / load.rows, characters / load.rows)


def race(names: list[str], load: Load, repeats: int, command: Path) -> dict[str, Figures]:
    rounds = [{name: run_once(name, load, command) for name in names} for _ in range(repeats)]
    return {
        name: Figures(typical(each[name].cost for each in rounds), last.calls, last.characters)
        for name, last in rounds[-1].items()
    }


def time_help(names: list[str], repeats: int, command: Path) -> dict[str, Figures]:
    """pydantic-evals and the floor have no command line."""
    quiet = dict.fromkeys(
        ("PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE", "DEEPEVAL_TELEMETRY_OPT_OUT"),
        "1",
    )
    commands = {OURS: [command]} | {f"{peer} typed": start for peer, start in HELP.items()}
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(commands.get, names):
            runs = (
                measure([*commands[name], "--help"], Path(folder), quiet) for _ in range(repeats)
            )
            found[name] = Figures(typical(cost for cost, _ in runs))
    return found


def figure_rows(measured: Measured, names: list[str]) -> Iterator[list[str]]:
    counted = max(measured.keys() & LOADS.keys(), key=int, default="")
    lines = [
        ("10 rows, wall s", "10", lambda f: f"{f.cost.wall:.2f}"),
        ("10 rows, CPU s", "10", lambda f: f"{f.cost.cpu:.2f}"),
        (f"200 rows at {CONCURRENCY}, wall s", "200", lambda f: f"{f.cost.wall:.2f}"),
        ("1,000 rows, no latency, CPU s", "1000", lambda f: f"{f.cost.cpu:.2f}"),
        ("1,000 rows, peak MB", "1000", lambda f: f"{f.cost.megabytes:.0f}"),
        ("Judge calls a row", counted, lambda f: f"{f.calls:g}"),
        ("Judge input a row, characters", counted, lambda f: f"{f.characters:,.0f}"),
        ("`--help`, wall s", "help", lambda f: f"{f.cost.wall:.2f}"),
    ]
    for title, load, shown in lines:
        if found := measured.get(load):
            yield [title, *(shown(found[name]) if name in found else "" for name in names)]


def goal_rows(measured: Measured, peers: list[str]) -> Iterator[list[str]]:
    def at_most(title: str, figure: float, goal: float) -> list[str]:
        return [title, f"{figure:.3g}", f"at most {goal:.3g}", "yes" if figure <= goal else "no"]

    def at_least(title: str, figure: float, goal: float) -> list[str]:
        return [title, f"{figure:.3g}", f"at least {goal:.3g}", "yes" if figure >= goal else "no"]

    if found := measured.get("1000"):
        best = min(found[peer].cost.cpu for peer in peers)
        yield at_most("1,000 rows: share of the best peer's CPU", found[OURS].cost.cpu / best, 0.25)
        yield at_most("1,000 rows: peak MB", found[OURS].cost.megabytes, 130)
    if found := measured.get("200"):
        speed = {name: each.cost.wall / found[OURS].cost.wall for name, each in found.items()}
        expert = min(speed[peer] for peer in peers if peer.endswith("tuned"))
        yield at_least("200 rows: times as fast as promptfoo typed", speed["promptfoo typed"], 3)
        yield at_least("200 rows: times as fast as the best tuned peer", expert, 1.3)
        yield at_most("200 rows: times the floor's time", 1 / speed[FLOOR], 1.15)
    if found := measured.get("10"):
        best = min(found[peer].cost.wall for peer in peers)
        yield at_least("10 rows: times as fast as the best peer", best / found[OURS].cost.wall, 1.5)
    if found := measured.get("1000") or measured.get("200") or measured.get("10"):
        share = found[OURS].characters / found["promptfoo typed"].characters
        yield at_most("Judge calls a row", found[OURS].calls, 1)
        yield at_most("Judge input: share of promptfoo typed's", share, 1 / 3)


def enter_isolation() -> None:
    """Start this script again beside the stand-ins, unless it is there already."""
    if "BENCH_ISOLATED" in os.environ:
        return
    require(BENCH.exists(), f"put the peers' drivers in {BENCH}, and run install.sh there")
    require((PEERS / "promptfoo/node_modules").exists(), f"first run {BENCH / 'install.sh'}")
    isolated = str(BENCH / "isolated.sh")
    os.execv(isolated, [isolated, sys.executable, *sys.argv])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=[*LOADS, "help"], default=[*LOADS, "help"])
    parser.add_argument("--repeats", type=int, help="by default 3, and 1 for 200 rows")
    parser.add_argument("--all-peers", action="store_true", help="DeepEval and Inspect too")
    parser.add_argument("--command", type=Path, default=workload.COMMAND)
    asked = parser.parse_args()
    command = asked.command.absolute()
    require(command.exists(), f"there is no {command}. Install it, or give --command")
    enter_isolation()

    peers = FAST_PEERS + SLOW_PEERS * asked.all_peers
    names = [OURS, *peers, FLOOR]
    measured = {
        key: race(names, load, asked.repeats or load.repeats, command)
        for key, load in LOADS.items()
        if key in asked.only
    }
    if "help" in asked.only:
        measured["help"] = time_help(names, asked.repeats or 3, command)
    print_table(["", *names], figure_rows(measured, names))
    print_table(["Goal", "Measured", "Wanted", "Met"], goal_rows(measured, peers))


if __name__ == "__main__":
    main()
