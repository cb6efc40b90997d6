"""A project with an agent, a judge and a hook, and everything that must hold after a fault."""

import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference

from support.agent_server import AgentServer
from support.books import ExcelBook, GoogleBook
from support.command import Operator, Ran
from support.messages_server import KEY, MessagesServer
from support.public_data import public
from support.sheets_server.server import SheetsServer

CONCURRENCY = 3
IDS = [f"case-{number}" for number in range(15)]
FAILS_BY_CODE, FAILS_BY_JUDGE = "case-4", "case-9"
AGENT_TOKEN, HOOK_TOKEN = "agent-token-5c1f9a77e2", "Hook7Token2b9d4e61aa"
_CASES = [["ID", "Input", "Owner"], *([id, f"Write about {id}", "Ops"] for id in IDS)]
_CHECKLIST = [["Criterion"], ['Includes "good"'], ["Sounds friendly"]]


@contextmanager
def staged(tally, *, google=False, judged=False, padding=0):
    """`tally` is a Counter of what was done and what went wrong, which begins with "FAULT"."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(SheetsServer()) if google else None
        judge = stack.enter_context(MessagesServer()) if judged else None
        scene = Scene(tally, folder, server, judge, padding)
        stack.callback(scene.agent.stop)
        stack.callback(scene.hook.stop)
        yield scene


class Scene:
    """One failing run pauses the agent, so that any false FAIL is a false pause too."""

    def __init__(self, tally, folder, sheets, judge, padding):
        self.tally, self.sheets, self.judge = tally, sheets, judge
        self.book = GoogleBook(folder, sheets) if sheets else ExcelBook(folder)
        self.book.fill({"Cases": _CASES, "Checklist": _CHECKLIST})
        if sheets:
            sheets.quota = 10_000
        else:
            self._decorate(padding)
        self.agent, self.hook = AgentServer(self._answer), AgentServer(self._hear_hook)
        self.operator = Operator(folder)
        self.operator.env = {"AGENT_TOKEN": AGENT_TOKEN, "ANTHROPIC_API_KEY": ""}
        if judge:
            judge.answer = self.verdicts
            self.operator.env |= judge.env
        self.configure(url=self.agent.url)
        self.called, self.answered, self.hooked = (threading.Event() for _ in range(3))
        self.round = self.runs = self.pauses = 0
        self.said = []

    def configure(self, **agent):
        headers = 'headers = { Authorization = "Bearer ${AGENT_TOKEN}" }\n' * ("url" in agent)
        self.operator.settings(
            headers + self.book.settings,
            sheet=self.book.sheet,
            concurrency=CONCURRENCY,
            pause_after=1,
            on_pause=f"{self.hook.url}/{HOOK_TOKEN}",
            **agent,
        )

    def _decorate(self, padding):
        workbook = openpyxl.load_workbook(self.book.path)
        figures, noise = workbook.create_sheet("Figures"), random.Random(0)
        for row in (
            [1],
            [2],
            ["=A1+A2"],
            *([noise.randbytes(10_000).hex()] for _ in range(padding)),
        ):
            figures.append(row)
        chart = BarChart()
        chart.add_data(Reference(figures, 1, 1, 1, 3))
        figures.add_chart(chart, "C1")
        self._original = self.book.path.with_name("original.xlsx")
        for path in (self.book.path, self._original):
            workbook.save(path)

    def begin(self, *, failing):
        """Start a round: one more run of the agent, which is sound or has two bad replies."""
        if self.round and self.failing:
            self.command("resume", "bot")
        self.round += 1
        self.failing = failing
        self.expected = dict.fromkeys(IDS, "PASS" if self.judge else "REVIEW")
        if failing:
            self.expected[FAILS_BY_CODE] = "FAIL"
            self.expected[FAILS_BY_JUDGE] = "FAIL" if self.judge else "REVIEW"
        for each in (
            self.agent.requests,
            self.hook.requests,
            self.called,
            self.answered,
            self.hooked,
        ):
            each.clear()

    def _answer(self, call):
        case = call.json["case_id"]
        self.called.set()
        time.sleep(0.01)
        if case == IDS[-1] and not self.judge:
            self.answered.set()
        flaws = {FAILS_BY_CODE: "poor", FAILS_BY_JUDGE: "good but rude"} if self.failing else {}
        # A careless agent repeats its key.
        return f"{self._signature(case)} {flaws.get(case, 'good')} {call.headers['Authorization']}"

    def _signature(self, case):
        return f"Round {self.round}, {case}:"

    def verdicts(self, asked):
        if IDS[-1] in asked.output:
            self.answered.set()
        return asked.verdicts("NO" if "rude" in asked.output else "YES")

    def _hear_hook(self, _):
        self.hooked.set()
        return "ok"

    def start(self, *arguments):
        return self.operator.start(*arguments)

    def wait(self, process):
        ran = Ran(0, *process.communicate(timeout=600))
        ran.code = process.returncode
        self.said.append(ran.text)
        self.require("Traceback" not in ran.err, "traceback", ran.err[-1500:])
        self.require(ran.code != 0 or not self.failing or "run" not in process.args, "false PASS")
        return ran

    def command(self, *arguments):
        return self.wait(self.start(*arguments))

    def recover(self):
        self.command("run", "--continue")

    def require(self, holds, fault, detail=""):
        if not holds:
            self.tally[f"FAULT: {fault}"] += 1
            print(f"{fault}: {detail}\n{self.said[-1][-600:]}", file=sys.stderr)

    def check_workbook(self):
        """The person's own work is whole. This holds at every moment, not only after recovery."""
        self.tally["workbook checks"] += 1
        cases = [row[:3] for row in self.book.rows("Cases")]
        self.require(
            (cases, self.book.rows("Checklist")) == (_CASES, _CHECKLIST), "damaged workbook"
        )
        with suppress(pytest.skip.Exception):
            if not self.sheets:
                compare = [public("tools") / "workbook_diff.py", self._original, self.book.path]
                done = subprocess.run([sys.executable, *compare], capture_output=True)
                self.require(not done.returncode, "damaged workbook", done.stdout)
                self.tally["workbook checks by workbook_diff"] += 1

    def check(self, *, runs=1, cut_short=0, may_err=False, signed=True):
        """`cut_short` is how many processes ended with calls, or the hook, in flight."""
        self.runs += runs
        self.pauses += self.failing
        self.check_workbook()
        calls = Counter(call.json["case_id"] for call in self.agent.requests)
        again = sum(max(0, times - runs) for times in calls.values())
        self.tally["agent calls repeated"] += again
        self.require(again <= CONCURRENCY * cut_short, "finished trial lost", calls)
        self._check_results(may_err, signed)
        self._check_rows()
        self._check_pause(cut_short)
        self._check_secrets()

    def _records(self, tab):
        names, *rows = self.book.rows(tab) if tab in self.book.tabs else [[]]
        return [dict(zip(names, row, strict=False)) for row in rows]

    def _check_results(self, may_err, signed):
        for row in self._records("Cases"):
            result, expected = row.get("Eval result"), self.expected[row["ID"]]
            self.tally["results checked"] += 1
            if may_err and result == "ERROR":
                self.tally["results left as ERROR"] += 1
            elif result != expected:
                self.require(False, f"false {result}" if result else "missing result", row)
            is_fresh = row.get("Eval output", "").startswith(self._signature(row["ID"]))
            self.require(is_fresh or not signed, "stale result", row)

    def _check_rows(self):
        events, history = self._records("Eval runs"), self._records("Eval history")
        for keys in (
            [row["ID"] for row in events],
            [(row["Run"], row["Case"]) for row in history],
            [row["Ref"] for row in self._records("Eval review")],
        ):
            self.require(len(keys) == len(set(keys)), "doubled row", keys)
        kinds = Counter(row["Event"] for row in events)
        found = kinds["run"], len(history), kinds["pause"]
        wanted = self.runs, self.runs * len(IDS), self.pauses
        self.require(found == wanted, "missing or extra row", f"{found}, not {wanted}")

    def _check_pause(self, cut_short):
        status, hooks = self.command("status", "bot").code, len(self.hook.requests)
        if self.failing:
            self.tally["pauses checked"] += 1
            self.tally["on_pause repeated"] += hooks > 1
            self.require(status == 3, "pause lost", status)
            self.require(hooks, "on_pause lost")
            self.require(hooks <= 1 + cut_short, "on_pause doubled", hooks)
        else:
            self.require(status == 0 and not hooks, "false pause", status)

    def _check_secrets(self):
        files = [*(self.operator.folder / ".operator-evals").rglob("*"), *self.reports]
        texts = [*self.said, *(str(self.book.rows(tab)) for tab in self.book.tabs)]
        texts += (asked.text for asked in (self.judge.requests if self.judge else ()))
        kept = b"".join([*map(str.encode, texts), *(f.read_bytes() for f in files if f.is_file())])
        for secret in (AGENT_TOKEN, HOOK_TOKEN, KEY, "PRIVATE KEY"):
            self.require(secret.encode() not in kept, "secret leaked", secret)

    @property
    def reports(self):
        return [*self.operator.folder.rglob("*.html"), *self.operator.folder.rglob("*.xml")]
