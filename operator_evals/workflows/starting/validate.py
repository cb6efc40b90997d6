"""Reads everything that a run would, spends nothing, and tells every problem at once."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from operator_evals.agents.command_line import read_command
from operator_evals.alerts.sending import destination_at
from operator_evals.claude.client import Claude, has_key
from operator_evals.claude.prices import estimate
from operator_evals.coverage import advice, coverage
from operator_evals.criteria.weak import weakness
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.settings import WebRequest
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.validation import Validation
from operator_evals.domain.verdicts import Answer
from operator_evals.golden.gate_tab import read_gate
from operator_evals.judging.grader import Grader
from operator_evals.settings import HOOKS, filled
from operator_evals.simulation.conversation import needs_model
from operator_evals.tabs.review import REVIEW, read_ticks
from operator_evals.workflows.monitoring.pausing import ready_hook
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.calling import Caller
from operator_evals.workflows.runs.preparing import (
    Prepared,
    judge_instructions,
    judge_settings,
    prepare,
    vanished,
)

_USUAL_OUTPUT_CHARACTERS = 1500
_TOKENS_FOR_AN_ANSWER = 60
_ANSWERS_TO_DOUBT_A_CRITERION = 10
_RESULTS_LOOKED_AT = 20_000


def validate(target: Target, outcome: Outcome) -> Validation:
    book = target.book
    prepared = prepare(target)
    cases = prepared.active
    outcome.errors += prepared.errors
    outcome.warnings += [*prepared.warnings, *vanished(target, prepared), *_weak(target, cases)]
    if not cases and not prepared.errors:
        outcome.errors.append(f"There is no active case in {prepared.tab}.")
    # Broken rows are left out of the cases, so what follows would find gaps that are not there.
    is_whole = bool(cases) and not prepared.errors
    for problem in read_gate(book.snapshot(), cases).problems if cases else ():
        (outcome.errors if problem.is_error else outcome.warnings).append(str(problem))
    outcome.warnings += advice(cases, prepared.stage.world) if is_whole else ()
    judge = judge_settings(target.project.settings)
    claude = Claude(judge) if has_key(judge) else None
    if not claude and (simulated := sum(map(needs_model, cases))):
        outcome.warnings.append(
            f"{count(simulated, 'case')} with a simulated customer cannot run without "
            "ANTHROPIC_API_KEY. A script of customer turns needs no key."
        )
    with _noted(outcome):
        book.take_in_events(book.snapshot())
        outcome.warnings += map(str, read_ticks(REVIEW.read(book.snapshot()))[1])
    with _noted(outcome):
        if not target.settings.is_log:
            Caller(target, prepared.stage, claude)
    with _noted(outcome):
        if prepared.tab:
            book.workbook.check_writable(prepared.tab)
    outcome.errors += _unusable_outlets(target)
    trials = [] if prepared.errors else [_trials(prepared, case) for case in cases]
    cost = None
    with _noted(outcome):
        cost = _likely_cost(target, judge.model, cases, trials)
    return Validation(
        target.name,
        ", ".join(filter(None, [book.snapshot().book, prepared.tab])),
        cases,
        len(prepared.cases) - len(cases),
        sum(trials),
        judge.model if claude else "",
        cost,
        coverage(cases, prepared.stage.world) if is_whole else {},
    )


@contextmanager
def _noted(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except OperatorError as error:
        outcome.errors.append(str(error))


def _unusable_outlets(target: Target) -> Iterator[str]:
    """Hooks and alerts are first needed at a failure, which is too late to find a typo in them."""
    settings = target.settings

    def check_command(hook: str | tuple[str, ...] | WebRequest) -> None:
        if not isinstance(ready := ready_hook(hook), WebRequest):
            read_command(ready, target.project.settings.folder)

    checks: list[tuple[str, Callable[[Any], object], Any]] = [
        *(
            (name, check_command, getattr(settings, name))
            for name in (*HOOKS, "reset", "read_state")
        ),
        *(("notify", lambda to: destination_at(filled(to)), to) for to in settings.destinations),
        ("heartbeat", filled, settings.heartbeat),
    ]
    for name, check, value in checks:
        try:
            if value:
                check(value)
        except OperatorError as error:
            yield f"{target.name}, {name}: {error}"


def _trials(prepared: Prepared, case: Case) -> int:
    return case.trials.total * len(prepared.stage.cast(case))


def _likely_cost(
    target: Target, model: str, cases: Sequence[Case], trials: Sequence[int]
) -> float | None:
    """Priced as that many calls of the mean size, since a price depends on one call's length."""
    grader = Grader(None, judge_instructions(target))
    calls = characters = tokens = 0
    for case, times in zip(cases, trials, strict=False):
        if size := grader.prompt_size(case):
            output = len(case.logged.output) if case.logged else _USUAL_OUTPUT_CHARACTERS
            calls += times
            characters += times * (size + output)
            tokens += times * _TOKENS_FOR_AN_ANSWER * sum(not c.check for c in case.criteria)
    if not calls:
        return 0.0
    each = estimate(model, characters // calls, tokens // calls)
    return None if each is None else each * calls


def _weak(target: Target, cases: Sequence[Case]) -> Iterator[str]:
    judged = dict.fromkeys(c.text for case in cases for c in case.criteria if not c.check)
    yield from (f'"{excerpt(text)}": {fault}' for text in judged if (fault := weakness(text)))
    for text, answers in _never_no(target, set(judged)).items():
        if answers >= _ANSWERS_TO_DOUBT_A_CRITERION:
            yield (
                f'"{excerpt(text)}" has never been NO in {count(answers, "answer")}. It may be too '
                "easy to meet: try it on an output that should fail."
            )


def _never_no(target: Target, criteria: set[str]) -> Counter[str]:
    """How often each of these was YES, for those that were never NO."""
    yeses: Counter[str] = Counter()
    looked_at = 0
    for run in reversed(target.journal.runs()):
        if not criteria or looked_at > _RESULTS_LOOKED_AT:
            break
        results = target.journal.results(run.id)
        looked_at += len(results)
        verdicts = [v for case in results for trial in case.trials for v in trial.verdicts]
        criteria -= {verdict.text for verdict in verdicts if verdict.answer is Answer.NO}
        yeses.update(verdict.text for verdict in verdicts if verdict.answer is Answer.YES)
    return Counter({text: answers for text, answers in yeses.items() if text in criteria})
