"""The event-post workload as a project folder, and what a command costs to run in it."""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import openpyxl
from python_calamine import CalamineWorkbook

COMMAND = Path(sys.executable).with_name("operator-evals")
CRITERIA = (
    "The post correctly states the event name: {{event_name}}",
    "The post correctly states the date and time: {{event_date}} {{event_time}}",
    "The post includes the exact ticket URL: {{ticket_url}}",
    "The post is under 280 words.",
    "The tone is inviting without using generic filler phrases.",
)
"""Word for word what promptfoo is given in its typed form."""


@dataclass(frozen=True)
class Cost:
    """CPU seconds include the command's children. Peak memory is that of its largest process."""

    wall: float
    cpu: float
    megabytes: float


def typical(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*map(astuple, costs), strict=True)))


def measure(
    command: Sequence[object], folder: Path, env: Mapping[str, str], code: int = 0
) -> tuple[Cost, str]:
    """The cost and the output. It inherits no key or proxy, and must exit with `code`."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as figures:
        # A child of this process would count this process's memory in its own peak.
        timed = ["/usr/bin/time", "-q", "-o", figures.name, "-f", "%e %U %S %M"]
        ran = subprocess.run(
            [*timed, *map(str, command)],
            cwd=folder,
            env={"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8", **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        wall, user, system, kilobytes = map(float, figures.read().split())
    said = (ran.stdout + ran.stderr)[-2000:]
    require(ran.returncode == code, f"{command} exited {ran.returncode}:\n{said}")
    return Cost(wall, user + system, kilobytes / 1024), ran.stdout


def require(condition: object, problem: str) -> None:
    """A figure for work that was not done must never be printed."""
    if not condition:
        sys.exit(f"Not measured: {problem}")


def cases(rows: int) -> list[list[str]]:
    """The peers' rows, under a header."""
    table = [["Input", "Event name", "Event date", "Event time", "Ticket URL"]]
    for number in range(1, rows + 1):
        name, date = f"Doubles Night {number}", f"2027-02-{10 + number % 18}"
        url = f"https://tickets.example/e/{number}/buy"
        brief = f"Event: {name}. Date: {date}. Time: 18:30. Tickets: {url}"
        table.append([brief, name, date, "18:30", url])
    return table


def checklist() -> list[list[str]]:
    return [["Criterion"], *([criterion] for criterion in CRITERIA)]


def write_workbook(path: Path, tabs: Mapping[str, Sequence[Sequence[str]]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    for title, rows in tabs.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)


def write_csv(path: Path, rows: Sequence[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def write_settings(folder: Path, agents: Mapping[str, Mapping[str, str]], more: str = "") -> None:
    tables = (
        f"[agents.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in agent.items())
        for name, agent in agents.items()
    )
    (folder / "operator-evals.toml").write_text("\n".join([*tables, more]), encoding="utf-8")


def read_tab(path: Path, tab: str) -> list[list]:
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_name(tab).to_python()


def require_passes(tab: Sequence[Sequence], column: str, rows: int) -> None:
    header, *body = tab
    at = header.index(column)
    passed = sum(row[at] == "PASS" for row in body)
    require(passed == len(body) == rows, f"{passed} of {len(body)} rows say PASS, not {rows}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print_header(header)
    for row in rows:
        print_row(row)
    print()


def print_header(header: Sequence[str]) -> None:
    print_row(header)
    print_row(["---"] * len(header))


def print_row(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)
