"""A gate's decision for the terminal, for JSON, and for CI as Markdown and JUnit XML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from operator_evals.domain.gate import Change, Decision, Pair
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, Result
from operator_evals.gate.deciding import in_a_sentence, listed, with_cases
from operator_evals.pause import tally
from operator_evals.reports import terminal
from operator_evals.reports.terminal import money, plain, say
from operator_evals.scoring import pass_k
from operator_evals.tabs.gate import reason_of

_MOST_ROWS = 50
_COLOURS = {Result.PASS: "green", Result.FAIL: "red"}
_CASE_HEADER = ("Change", "Case", "Current", "Candidate", "Why")


def show(gate: Decision, outcome: Outcome) -> None:
    if rows := _case_rows(gate):
        say()
        terminal.table(_CASE_HEADER, rows[:_MOST_ROWS])
        if more := len(rows[_MOST_ROWS:]):
            say(f"… and {count(more, 'more case')}, in Eval gate.")
    if gate.rulings:
        say()
        terminal.table(("Result", "Condition", "Why"), _condition_rows(gate, longest=80))
    say()
    for line in (*_totals(outcome), *outcome.notes):
        say(line)
    if not (outcome.waiting or outcome.errors):
        say(f"Results: Eval gate, in {outcome.location}")
    _show_decision(gate)


def show_in_short(gate: Decision) -> None:
    say()
    broke = (pair for pair in gate.pairs if pair.change is Change.BROKE)
    rows = [(p.id, p.current.result, p.candidate.result, _first_miss(p.candidate)) for p in broke]
    terminal.table(_CASE_HEADER[1:], rows)
    say()
    _show_decision(gate)


def _first_miss(case: CaseResult) -> str:
    misses = (v.evidence for v in case.telling_trial.verdicts if v.answer is Answer.NO)
    return next(misses, case.why)


def _show_decision(gate: Decision) -> None:
    say(in_a_sentence(gate), colour=_COLOURS.get(gate.result, "yellow"))


def _condition_rows(gate: Decision, longest: int = 500) -> list[Sequence[str]]:
    return [(r.result, excerpt(r.text, longest), with_cases(r)) for r in gate.rulings]


def _case_rows(gate: Decision) -> list[Sequence[str]]:
    return [
        (p.change, excerpt(p.id, 32), p.current.result, p.candidate.result, reason_of(p))
        for p in gate.pairs
        if p.change is not Change.PASSES
    ]


def _totals(outcome: Outcome) -> Iterator[str]:
    for run in outcome.runs:
        parts = [f"{run.event.agent}: {tally(run.event)}."]
        if (trials := sum(len(case.trials) for case in run.cases)) > len(run.cases):
            parts.append(f"{sum(c.passes for c in run.cases):,} of {trials:,} trials passed.")
        if len(shares := pass_k(run.cases)) > 1:
            parts.append(", ".join(f"pass^{k} {p:.3f}" for k, p in shares.items()) + ".")
        if flaky := [case.id for case in run.cases if case.is_flaky]:
            parts.append(f"Flaky: {listed(flaky)}.")
        yield " ".join([*parts, f"Cost: {money(run.event.cost_usd)}."])


def as_json(gate: Decision) -> dict[str, Any]:
    def ids(change: Change) -> list[str]:
        return [pair.id for pair in gate.pairs if pair.change is change]

    return {
        "id": gate.id,
        "agent": gate.agent,
        "candidate": gate.candidate,
        "result": gate.result,
        "why": in_a_sentence(gate),
        "conditions": gate.rulings,
        "broke": ids(Change.BROKE),
        "mended": ids(Change.MENDED),
    }


def write_markdown(path: Path, gate: Decision | None, outcome: Outcome) -> None:
    """Written even without a decision, so that an earlier summary is not taken for this one."""
    lines = [f"## Release gate: {gate.result if gate else Result.ERROR}", ""]
    sentences = [in_a_sentence(gate)] if gate else []
    lines += (f"{_escaped(line)}\n" for line in (*sentences, *outcome.errors, *_totals(outcome)))
    if gate:
        lines += _table(("Result", "Condition", "Why"), _condition_rows(gate))
        lines += _table(_CASE_HEADER, (rows := _case_rows(gate))[:_MOST_ROWS])
        if more := len(rows[_MOST_ROWS:]):
            lines.append(f"… and {count(more, 'more case')}, in Eval gate.\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines), encoding="utf-8")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |"

    return [line(header), "|---" * len(header) + "|", *map(line, rows), ""] if rows else []


def _escaped(text: str) -> str:
    """An agent's words must not become a link, a picture, a mention or a new cell."""
    line = re.sub(r"[\\`*\[\]<>|~&$#]|(?<!\w)_", r"\\\g<0>", " ".join(plain(text).split()))
    return re.sub(r"@|:(?=//)|(?<=www)\.", "\\g<0>\u200b", line)


def write_junit(path: Path, gate: Decision | None, outcome: Outcome) -> None:
    """The conditions are the tests, so that the file fails exactly when the gate does."""
    from operator_evals.reports.junit import write_suites

    tests = [("set-up", Result.ERROR, error) for error in outcome.errors]
    if gate:
        pairs = {pair.id: pair for pair in gate.pairs}
        for ruling in gate.rulings:
            details = (_detail(pairs[case]) for case in ruling.cases)
            tests.append((ruling.text, ruling.result, "\n".join([ruling.why, *details])))
        if gate.trouble:
            tests.append(("decision", Result.ERROR, gate.trouble))
    write_suites(path, [(f"{outcome.agent} gate", tests)])


def _detail(pair: Pair) -> str:
    return f"{pair.id}: {reason_of(pair)}"
