"""How each command's time and memory grow with the job and with the history. Linux only.

    python benchmarks/commands.py [--only rows history commands agents] [--repeats 3]

The agent, the judge and Google are the tests' loopback servers, which answer at once. They take
longer than the command does, so CPU seconds say more than wall time.
"""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import workload
from support.agent_server import AgentServer
from support.messages_server import MessagesServer
from support.sheets_server.server import URL, SheetsServer
from workload import Cost, measure, print_row, require, typical

from operator_evals.store.journal import RunRecord
from operator_evals.workflows.project import Project

SMALL, LARGE = 50, 1000
WEEKS = 100
STATE = ".operator-evals"
BODY = "Bring a friend or come alone, since we match every player with a partner at the desk. " * 13
PROGRAM = f"def post(brief):\n    return brief + ' ' + {BODY!r}\n"
# The default would stop the large import part of the way through.
BUDGET = "[agents.bot.production]\ndaily_budget_usd = 100\n"

Line = tuple[str, list[Cost]]


@dataclass
class Desk:
    """A project whose agents are `bot` and `next`, with the servers that it talks to."""

    folder: Path
    rows: int
    judge: MessagesServer
    google: SheetsServer | None
    results: Path

    def command(self, *arguments: str) -> tuple[Cost, str]:
        self.judge.requests.clear()
        return measure([workload.COMMAND, *arguments], self.folder, self.judge.env)

    def run(self, runs_before: int = 0) -> Cost:
        cost, _ = self.command("run", "bot")
        judged = sum(bool(asked.criteria) for asked in self.judge.requests)
        require(judged == self.rows, f"{judged} of {self.rows} rows were judged")
        if self.google:
            history = self.google.spreadsheet["Eval history"].text()
        else:
            history = workload.read_tab(self.results, "Eval history")
        workload.require_passes(history, "Result", self.rows * (runs_before + 1))
        return cost


@contextmanager
def desk(rows: int, sheet: str = "Excel", kind: str = "url") -> Iterator[Desk]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        judge = stack.enter_context(MessagesServer())
        judge.answer = lambda asked: None if asked.criteria else f"{asked.text} {BODY}"
        agent = AgentServer(lambda call: {"output": f"{call.json['input']} {BODY}"})
        stack.callback(agent.stop)
        google = stack.enter_context(SheetsServer()) if sheet == "Google" else None
        table = workload.cases(rows)
        if kind == "log":
            table = [[*table[0], "Output", "Human result"], *(logged(row) for row in table[1:])]
        place, more = put_cases(folder, sheet, table, google)
        settings = place | reach(folder, kind, agent.url)
        workload.write_settings(folder, {"bot": settings, "next": settings}, more + BUDGET)
        results = folder / ("cases.results.xlsx" if sheet == "CSV" else "cases.xlsx")
        yield Desk(folder, rows, judge, google, results)


def logged(row: list[str]) -> list[str]:
    return [*row, f"{row[0]} {BODY}", "PASS"]


def put_cases(
    folder: Path, sheet: str, table: list[list[str]], google: SheetsServer | None
) -> tuple[dict[str, str], str]:
    """The agent's settings that find the cases, and any further TOML."""
    tabs = {"Cases": table, "Checklist": workload.checklist()}
    if google:
        # Waiting out the quota would measure Google, not the command.
        google.quota = sys.maxsize
        google.spreadsheet.fill(tabs)
        key = google.key_file(folder).name
        return {"sheet": URL}, f'[google]\ncredentials = "{key}"\nendpoint = "{google.endpoint}"\n'
    if sheet == "CSV":
        for name, rows in tabs.items():
            workload.write_csv(folder / f"{name.lower()}.csv", rows)
        return {"sheet": "cases.csv", "checklist": "checklist.csv"}, ""
    workload.write_workbook(folder / "cases.xlsx", tabs)
    return {"sheet": "cases.xlsx"}, ""


def reach(folder: Path, kind: str, url: str) -> dict[str, str]:
    (folder / "promoter.py").write_text(PROGRAM, encoding="utf-8")
    (folder / "promoter.md").write_text("Write a post about this event.", encoding="utf-8")
    ways = {
        "url": url,
        "command": shlex.join(["sed", f"s/$/ {BODY}/"]),
        "python": "promoter:post",
        "prompt": "promoter.md",
    }
    return {kind: ways[kind]} if kind in ways else {}


def add_earlier_weeks(at: Desk, weeks: int) -> None:
    """Repeat the only run so far in each of the weeks before it, and write those to the sheet."""
    with Project(at.folder / "operator-evals.toml") as project:
        journal = project.target("bot").journal
        (run,) = journal.events()
        results = journal.results(run.id)
        for week in range(1, weeks + 1):
            stamp = f"{run.at - timedelta(weeks=week):%Y%m%d-%H%M%S-%f}-0000"
            journal.save_run(RunRecord(stamp, run.scope, finished=True))
            journal.replace_results(stamp, results)
            journal.save_event(replace(run, id=stamp).stamped())
    at.command("sync", "bot")


def write_traffic(at: Desk) -> str:
    lines = (
        json.dumps({"id": f"chat-{number}", "input": row[0], "output": f"{row[0]} {BODY}"})
        for number, row in enumerate(workload.cases(at.rows)[1:])
    )
    (at.folder / "traffic.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return "traffic.jsonl"


def first_run(rows: int, sheet: str = "Excel", kind: str = "url") -> Cost:
    with desk(rows, sheet, kind) as at:
        return at.run()


def by_rows() -> Iterator[Line]:
    yield "`run`, 1,000 and 10,000 rows", [first_run(1000), first_run(10_000)]


def by_history() -> Iterator[Line]:
    for rows, sheet in ((SMALL, "Excel"), (LARGE, "Excel"), (SMALL, "Google")):
        with desk(rows, sheet) as at:
            first = at.run()
            early = {name: at.command(name, "bot")[0] for name in ("status", "sync", "report")}
            add_earlier_weeks(at, WEEKS - 2)
            title = f"week 1 and week {WEEKS}, {rows:,} cases, {sheet}"
            yield f"`run`, {title}", [first, at.run(WEEKS - 1)]
            for name, cost in early.items():
                yield f"`{name}`, {title}", [cost, at.command(name, "bot")[0]]
            shutil.rmtree(at.folder / STATE)
            wiped, _ = at.command("status", "bot")
            yield f"`status` on a wiped machine, {title}", [early["status"], wiped]
            shutil.rmtree(at.folder / STATE)
            yield f"`run` on a wiped machine, {title}", [first, at.run(WEEKS)]


def each_command(rows: int, sheet: str) -> dict[str, Cost]:
    with desk(rows, sheet) as at:
        costs = {"validate": at.command("validate", "bot")[0], "run": at.run()}
        for name in ("status", "sync", "report", "regrade"):
            costs[name] = at.command(name, "bot")[0]
        costs["gate"] = at.command("gate", "bot", "--candidate", "next")[0]
        require(len(at.judge.requests) >= rows, "the gate did not judge every case")
        costs["import"] = at.command("import", "bot", write_traffic(at))[0]
        require(len(at.judge.requests) == rows, "not every imported conversation was judged")
    with desk(rows, sheet, "log") as at:
        costs["run (a log)"] = at.run()
        costs["calibrate"], said = at.command("calibrate", "bot", "--json")
        require(json.loads(said)["agents"][0]["n"] == rows, "not every output was calibrated")
    return costs


def by_command() -> Iterator[Line]:
    for sheet in ("Excel", "CSV", "Google"):
        small, large = each_command(SMALL, sheet), each_command(LARGE, sheet)
        for name in small:
            yield f"`{name}`, {SMALL} and {LARGE:,} rows, {sheet}", [small[name], large[name]]


def by_agent() -> Iterator[Line]:
    for kind in ("command", "python", "prompt"):
        costs = [first_run(rows, kind=kind) for rows in (SMALL, LARGE)]
        yield f"`run`, {SMALL} and {LARGE:,} rows, a `{kind}` agent", costs


PARTS = {"rows": by_rows, "history": by_history, "commands": by_command, "agents": by_agent}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=1, help="each figure is their median")
    asked = parser.parse_args()
    header = ["Small and large", "Wall s", "CPU s", "CPU, large ÷ small", "Peak MB"]
    workload.print_header(header)
    for part in asked.only:
        rounds = [dict(PARTS[part]()) for _ in range(asked.repeats)]
        for title in rounds[0]:
            small, large = map(typical, zip(*(each[title] for each in rounds), strict=True))
            print_row(
                [
                    title,
                    f"{small.wall:.2f} → {large.wall:.2f}",
                    f"{small.cpu:.2f} → {large.cpu:.2f}",
                    f"{large.cpu / small.cpu:.1f}",
                    f"{small.megabytes:.0f} → {large.megabytes:.0f}",
                ]
            )


if __name__ == "__main__":
    main()
