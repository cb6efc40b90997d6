"""Drives the installed command in a project folder, as an operator would."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

COMMAND = str(Path(sys.executable).with_name("operator-evals"))


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def run(self):
        """The last run in the JSON."""
        return self.json["runs"][-1]

    @property
    def results(self):
        return {case["id"]: case["result"] for case in self.run["cases"]}


class Operator:
    """Call it with the command's arguments: `operator("run", "--json", code=0)`."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {}

    def __call__(self, *arguments, code=None):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=300)
        ran = Ran(process.returncode, out, err)
        assert "Traceback" not in ran.err, ran.err
        assert code in (None, ran.code), f"exit {ran.code}\n{ran.text[-3000:]}"
        return ran

    def start(self, *arguments):
        return subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "PYTHONUTF8": "1", **self.env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def settings(self, more="", name="bot", **agent):
        """One agent, on `cases.xlsx` unless `sheet` says otherwise. `more` is further TOML."""
        values = {"sheet": "cases.xlsx", **agent}
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
        self.write("operator-evals.toml", f"[agents.{name}]\n{lines}\n{more}")

    def workbook(self, name="cases.xlsx", **tabs):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in tabs.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(self.folder / name)
        return self.folder / name

    def rows(self, tab, name="cases.xlsx"):
        with CalamineWorkbook.from_path(self.folder / name) as book:
            return book.get_sheet_by_name(tab, load_merged_cells=False).to_python()

    def records(self, tab, name="cases.xlsx"):
        """A tab's rows as dictionaries, by the headers in its first row."""
        header, *rows = self.rows(tab, name)
        return [dict(zip(header, row, strict=True)) for row in rows]

    def edit(self, change, name="cases.xlsx"):
        """Let a person change the workbook, given as openpyxl's."""
        book = openpyxl.load_workbook(self.folder / name)
        change(book)
        book.save(self.folder / name)

    def wipe(self):
        """Become a machine that has the settings and the sheet, and no local state."""
        shutil.rmtree(self.folder / ".operator-evals")


@pytest.fixture
def operator(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return Operator(folder)
