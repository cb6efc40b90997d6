"""Write a run's results into a large workbook, with operator-evals and with openpyxl.

    python benchmarks/write_back.py [--cases 10000] [--history 100000]

Each writer gets its own process and copy of the file. It reads the cases, writes two cells beside
each, appends a history row for each, adds a tab and saves. Peak memory needs Linux or macOS.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

WHEN = datetime.fromisoformat("2027-01-04 09:00")
CASE_COLUMNS = 15
HISTORY = ("When", "Agent", "Case", "Result", "Why", "Words", "Seconds", "Run")


def history_row(number: int) -> list[str | float | datetime]:
    result = "FAIL" if number % 9 == 0 else "PASS"
    why = f"{number % 7} of 7 criteria hold"
    return [WHEN, "support", f"C-{number % 10_000}", result, why, number % 300, 1.25, "run-1"]


def build(path: Path, cases: int, history: int) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    tab = book.create_sheet("Cases")
    tab.append(["ID", *(f"Field {column}" for column in range(1, CASE_COLUMNS))])
    for row in range(cases):
        tab.append([f"C-{row}", *(f"Text {row} of field {x}" for x in range(1, CASE_COLUMNS))])
    tab = book.create_sheet("Eval history")
    tab.append(HISTORY)
    for row in range(history):
        tab.append(history_row(row))
    book.save(path)


def with_openpyxl(path: Path) -> None:
    import openpyxl
    from openpyxl.styles import PatternFill

    book = openpyxl.load_workbook(path)
    cases, history, green = book["Cases"], book["Eval history"], PatternFill("solid", "D5EDDA")
    for row, (case,) in enumerate(cases.iter_rows(2, max_col=1, values_only=True), 2):
        cases.cell(row, CASE_COLUMNS + 1, "PASS").fill = green
        cases.cell(row, CASE_COLUMNS + 2, f"{case} meets every criterion")
        history.append(history_row(row))
    book.create_sheet("Eval summary").append(["All passed"])
    book.save(path)


def with_ours(path: Path, history_rows_read: int | None) -> None:
    from operator_evals.domain.workbook import (
        Cell,
        Column,
        Edit,
        EditTable,
        Look,
        ReplaceTab,
        Snapshot,
        Value,
    )
    from operator_evals.sheets.excel.workbook import ExcelWorkbook

    result, why = CASE_COLUMNS, CASE_COLUMNS + 1
    beside = {result: Column("Eval result", look=Look.RESULT), why: Column("Eval why")}
    looks = {"When": Look.TIME, "Result": Look.RESULT, "Seconds": Look.SECONDS}
    logged = {x: Column(name, look=looks.get(name, Look.TEXT)) for x, name in enumerate(HISTORY)}

    def plan(snapshot: Snapshot) -> list[Edit]:
        snapshot.grid("Eval history", history_rows_read)
        cases = snapshot.grid("Cases")
        results: dict[int, dict[int, Value]] = {
            row: {result: "PASS", why: f"{cases.text(row, 0)} meets every criterion"}
            for row in range(1, len(cases.rows))
        }
        rows = [dict(enumerate(history_row(row))) for row in results]
        return [
            EditTable("Cases", beside, update=results),
            EditTable("Eval history", logged, append=rows),
            ReplaceTab("Eval summary", [40], [[Cell("All passed")]]),
        ]

    ExcelWorkbook(path, path.parent / "backups").update(plan)


WRITERS: dict[str, Callable[[Path], None]] = {
    "openpyxl": with_openpyxl,
    "operator-evals": lambda path: with_ours(path, history_rows_read=20),
    "operator-evals, reading all history": lambda path: with_ours(path, history_rows_read=None),
}


def measure(writer: str, path: Path) -> None:
    started = time.perf_counter()
    WRITERS[writer](path)
    line = f"{writer:<38}{time.process_time():6.1f} s CPU{time.perf_counter() - started:7.1f} s"
    if sys.platform != "win32":
        import resource

        unit = 1 if sys.platform == "darwin" else 1024
        line += f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6:7.0f} MB"
    print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--history", type=int, default=100_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure[0], Path(options.measure[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        original, copy = Path(folder, "original.xlsx"), Path(folder, "copy.xlsx")
        build(original, options.cases, options.history)
        print(f"{options.cases:,} cases, {options.history:,} history rows", flush=True)
        for writer in WRITERS:
            shutil.copyfile(original, copy)
            subprocess.run([sys.executable, __file__, "--measure", writer, copy], check=True)


if __name__ == "__main__":
    main()
