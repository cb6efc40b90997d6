"""Each kind of trouble, as a function of a tally, a source of chance and what to vary."""

import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress

from support import messages_server as judge
from support.agent_server import Response
from support.campaign.scene import IDS, staged

SHARE_FAILING = 0.2
JUDGE_FAULTS = {
    "429": judge.rate_limited(),
    "429 with no delay": judge.rate_limited(None),
    "429 ramp": judge.error(429, "rate_limit_error", "Slow", code="ramp_limit_exceeded"),
    "500": judge.error(500, "api_error", "Internal error"),
    "529": judge.overloaded(),
    "html 502": judge.Raw(502, "<html>Bad gateway</html>"),
    "dropped": judge.dropped(),
    "empty 200": judge.Raw(200, {}),
    "prose": "Yes, all of it passes.",
    "max_tokens": judge.text('{"c1": {"evidence": "Fine", "verdict": "YES"}}', "max_tokens"),
    "refusal": judge.Reply([], "refusal"),
    "schema": judge.text('{"c1": {"verdict": "YES"', "schema_enforcement_failed"),
    "413": judge.error(413, "request_too_large", "Too large"),
    "monthly cap": judge.spend_limit(),
    "own spend limit": judge.invalid("You have reached your specified API usage limits."),
    "no credit": judge.invalid("Your credit balance is too low."),
    "401": judge.error(401, "authentication_error", f"invalid bearer token {judge.KEY}"),
    "402": judge.error(402, "billing_error", "Payment required"),
    "403": judge.error(403, "permission_error", "Not allowed"),
    "404": judge.error(404, "not_found_error", "model"),
}
SHEETS_FAULTS = (
    *(400, 401, 403, 404, 429, 500, 503),
    *("html 502", "html 200", "lost request", "lost reply", "late"),
)
MOMENTS = ("anywhere", "calls", "write-back", "saving", "hook")
_UNRULY_PROGRAM = """
import os, sys, time
case, out = os.environ["OPERATOR_EVALS_CASE_ID"], sys.stdout.buffer
if case == "case-0":
    time.sleep(600)
while case == "case-1":
    out.write(b"good " * 100_000)
while case == "case-2":
    sys.stderr.write("noise " * 100_000)
if case == "case-3":
    sys.exit("refused: " + os.environ["AGENT_TOKEN"])
out.write(bytes(range(256)) * 4 if case == "case-4" else b"good")
"""


def stops(tally, chance, moments, *, ctrl_c=False, **stage):
    """A run is killed or interrupted at each of these moments, and is then carried on."""
    kind = "Ctrl-C" if ctrl_c else "kills"
    with staged(tally, **stage) as scene:
        for moment in moments:
            # A process that ended before the signal does not count, so that round is played again.
            for reach in (1, 0.5, 0.25, 0.1, 0):
                scene.begin(failing=moment == "hook" or chance.random() < 0.4)
                requests = _stored(scene, "SELECT body FROM requests")
                process = scene.start("run")
                _wait_for(moment, scene, process, chance.random() * reach)
                process.send_signal(signal.SIGINT) if ctrl_c else process.kill()
                ran = scene.wait(process)
                landed = "Interrupted" in ran.err if ctrl_c else ran.code == -signal.SIGKILL
                tally[kind] += landed
                unwritten = _stored(scene, "SELECT 1 FROM events WHERE NOT written")
                tally[f"{kind} with results still to be written"] += landed and bool(unwritten)
                # No program can know that it was started, if it is stopped while Python starts.
                unheard = requests == _stored(scene, "SELECT body FROM requests")
                tally[f"{kind} before the command had noted anything"] += landed and unheard
                scene.check_workbook()
                if chance.random() < 0.3:
                    scene.command("sync")
                scene.command("run") if unheard else scene.recover()
                scene.check(cut_short=1)
                if landed:
                    break


def _wait_for(moment, scene, process, share):
    def until(has_come):
        while process.poll() is None and not has_come():
            time.sleep(0.0005)

    if moment == "saving" and scene.sheets:
        until(scene.answered.is_set)
        writes = len(scene.sheets.calls)
        until(lambda: any(call.kind == "write" for call in scene.sheets.calls[writes:]))
    elif moment == "saving":
        until(scene.book.path.with_name(f".{scene.book.path.name}.saving").exists)
    elif moment != "anywhere":
        until(
            {"calls": scene.called, "write-back": scene.answered, "hook": scene.hooked}[
                moment
            ].is_set
        )
    longest = {"anywhere": 2.5 if scene.judge else 0.8, "calls": 0.08, "write-back": 0.15}
    time.sleep(share * longest.get(moment, 0.02))


def _stored(scene, query):
    store = scene.operator.folder / ".operator-evals" / "store.sqlite"
    # Read-only, so that what the kill left is the next command's to mend.
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as db,
    ):
        return db.execute(query).fetchall()
    return []


def full_disk(tally, chance, what):
    """A limit on the size of files stops the "workbook" or the "store" from being written."""
    import resource

    with staged(tally, padding=300 if what == "workbook" else 0) as scene:
        scene.begin(failing=chance.random() < 0.5)
        # Python would leave cut-off bytecode behind.
        scene.operator.env["PYTHONDONTWRITEBYTECODE"] = "1"
        size = 2_500_000 if what == "workbook" else chance.randrange(1, 700_000)
        process = scene.start("run")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
        ran = scene.wait(process)
        tally[f"full disk under the {what}"] += "Error" in ran.err
        if what == "workbook" and scene.failing:
            scene.require(scene.hook.requests, "on_pause waited for the disk")
        scene.check_workbook()
        scene.recover() if _stored(scene, "SELECT 1 FROM requests") else scene.command("run")
        scene.check(cut_short=what == "store")


def two_at_once(tally, chance, carrying_on, **stage):
    with staged(tally, **stage) as scene:
        scene.begin(failing=chance.random() < 0.5)
        if carrying_on:
            process = scene.start("run")
            _wait_for("calls", scene, process, 0)
            process.kill()
            scene.wait(process)
        arguments = ["run", "--continue"] if carrying_on else ["run"]
        for process in [scene.start(*arguments), scene.start(*arguments), scene.start("sync")]:
            scene.wait(process)
        tally["two runs and a sync at once"] += 1
        scene.check(runs=1 if carrying_on else 2, cut_short=carrying_on)


def failing_judge(tally, chance, ways):
    with staged(tally, judged=True) as scene:
        for way in ways:
            scene.begin(failing=chance.random() < 0.5)

            def answer(asked, way=way):
                fails = chance.random() < SHARE_FAILING
                tally["judge calls"] += 1
                tally["judge calls that failed"] += fails
                return JUDGE_FAULTS[way] if fails else scene.verdicts(asked)

            scene.judge.answer = answer
            ran = scene.command("run", "--json", "--junit", "results.xml")
            scene.judge.answer = scene.verdicts
            stopped = "--continue" in ran.err
            if stopped:
                scene.recover()
            scene.check(may_err=True, cut_short=stopped)


def failing_sheets(tally, chance, way):
    with staged(tally, google=True) as scene:
        server = scene.sheets
        scene.begin(failing=chance.random() < 0.5)
        plans = {}
        for kind in ("read", "write"):
            # Exactly one in five, so that even a short run meets the fault.
            fault = "lost request" if (way, kind) == ("late", "read") else way
            first = chance.randrange(1, 4) if kind == "read" else 1
            plans[kind] = [fault if n % 5 == first else None for n in range(40)]
            server.fail(kind, *plans[kind])
        server.fail("token", *(503 if chance.random() < SHARE_FAILING else None for _ in range(3)))
        scene.command("run")
        for kind, plan in plans.items():
            made = sum(call.kind == kind for call in server.calls)
            tally["Sheets calls"] += made
            tally["Sheets calls that failed"] += sum(map(bool, plan[:made]))
        server.stop_failing()
        server.land_late_writes()
        scene.recover()
        scene.check()


def unruly_agent(tally, _, kind):
    """It hangs, floods, crashes with its key in the message, or answers with bytes."""
    with staged(tally) as scene:
        scene.begin(failing=True)
        scene.expected |= dict.fromkeys(IDS[:5], "FAIL")
        if kind == "command":
            scene.operator.write("agent.py", _UNRULY_PROGRAM)
            scene.configure(command=[sys.executable, "agent.py"], timeout=4)
        else:
            scene.agent.script = lambda call: _unruly_reply(scene, call)
            scene.configure(url=scene.agent.url, timeout=4)
        scene.command("run", "--junit", "results.xml")
        scene.command("report")
        scene.require(len(scene.reports) == 2, "missing report", scene.reports)
        tally["unruly agent calls"] += 5
        scene.check(signed=False)


def _unruly_reply(scene, call):
    case = call.json["case_id"]
    if case == IDS[0]:
        scene.agent.stopping.wait()
    return {
        IDS[1]: b"good " * 20_000_000 if case == IDS[1] else b"",
        IDS[2]: b'{"output": "\\ud800 \\u0000"}',
        IDS[3]: Response(f"refused: {call.headers['Authorization']}", 500),
        IDS[4]: bytes(range(256)) * 4,
    }.get(case, "good")
