"""Sets the judge's answers beside people's, and tries another judge on the same outputs."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from operator_evals.calibration import (
    Contender,
    Findings,
    Labelled,
    compare,
    is_for_a_judge,
    labelled_outputs,
)
from operator_evals.claude.client import Claude, has_key
from operator_evals.claude.prices import cost
from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.evidence import Usage
from operator_evals.domain.outcome import Outcome
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.settings import JudgeSettings
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Gap
from operator_evals.judging.grader import Grader
from operator_evals.review import with_ticks
from operator_evals.text_files import read_text
from operator_evals.workflows.books.sync import sync
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import (
    judge_instructions,
    judge_settings,
    prepare,
)

_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class OtherJudge:
    """What is not given is as in the settings."""

    model: str = ""
    prompt: Path | None = None


def calibrate(target: Target, outcome: Outcome, other: OtherJudge | None = None) -> Findings:
    """Takes ticks in as `sync` does. Another judge's answers change no result, and are not kept."""
    sync(target, outcome)
    outputs = labelled_outputs(_results(target), is_log=target.keeps_a_log)
    runs = {output.run for output in outputs if output.was_judged}
    judges = {(e.judge_model, e.judge_version) for e in target.journal.events() if e.id in runs}
    if len(judges) > 1:
        outcome.warnings.append(
            f"These answers come from {len(judges)} judges, as the model or prompt has changed. "
            "To measure today's on all the outputs, name it with --model."
        )
    models = sorted({model for model, _ in judges if model})
    findings = Findings(target.name, models, compare(outputs))
    if other and outputs:
        return replace(findings, contest=_contest(target, outcome, outputs, other))
    return findings


def _results(target: Target) -> Iterator[tuple[str, CaseResult]]:
    """Newest first, and one run in memory at a time."""
    known = target.project.store.ticks(target.book.key)
    for run in reversed(target.journal.runs()):
        if target.journal.event(run.id):
            yield from ((run.id, with_ticks(c, known)) for c in target.journal.results(run.id))


def _contest(
    target: Target, outcome: Outcome, labelled: Sequence[Labelled], other: OtherJudge
) -> tuple[Contender, Contender]:
    usual = judge_settings(target.project.settings)
    if not has_key(usual):
        raise OperatorError("Trying another judge needs ANTHROPIC_API_KEY. Put it in .env.")
    usual_words = judge_instructions(target)
    words = read_text(other.prompt) if other.prompt else usual_words
    outputs = [output for output in labelled if output.trial.evidence.turns]
    if not outputs:
        raise OperatorError(
            f"The labelled outputs of {target.name} are not stored on this machine. "
            "Try the other judge where they were run or, for a log, run regrade first."
        )
    if left_out := len(labelled) - len(outputs):
        outcome.warnings.append(
            f"The comparison leaves out {count(left_out, 'output')} from another machine."
        )
    examples = {case.id: case.example for case in prepare(target).cases}
    settings = replace(usual, model=other.model or usual.model)
    again, spent = asyncio.run(_judge_again(settings, words, outputs, examples))
    faults = [v.evidence for output in again for v in output.own if v.gap is Gap.FAULT]
    if faults:
        outcome.errors.append(
            f"The other judge gave no answer to {count(len(faults), 'question')}. {faults[0]}"
        )
    # The usual judge's answers are on record. Its cost is that of the same calls at its price.
    calls = len(outputs)
    longer = (len(usual_words) - len(words)) // _CHARACTERS_PER_TOKEN
    read = max(0, round(spent.input_tokens / calls) + longer)
    each = cost(usual.model, read, round(spent.output_tokens / calls))
    usual_prompt = target.settings.judge_prompt
    return (
        Contender(usual.model, usual_prompt, compare(outputs), calls, each and each * calls),
        Contender(
            settings.model, str(other.prompt or usual_prompt), compare(again), calls, spent.cost_usd
        ),
    )


async def _judge_again(
    settings: JudgeSettings,
    instructions: str,
    outputs: Sequence[Labelled],
    examples: dict[str, str],
) -> tuple[list[Labelled], Usage]:
    claude = Claude(settings)
    grader = Grader(claude.model(), instructions)
    judged = list(outputs)
    waiting = iter(enumerate(outputs))

    async def work() -> None:
        for at, output in waiting:
            judged[at] = await _answered_by(grader, output, examples.get(output.case, ""))

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(settings.concurrency):
                tasks.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        await claude.close()
    return judged, claude.spent


async def _answered_by(grader: Grader, output: Labelled, example: str) -> Labelled:
    """The questions are those that the person's label is about, not today's."""
    asked = {at: verdict for at, verdict in enumerate(output.own) if is_for_a_judge(verdict)}
    criteria = tuple(
        Criterion(v.text, v.question, required=v.required, facts=v.facts) for v in asked.values()
    )
    case = Case(output.case, "", criteria=criteria, example=example)
    verdicts = list(output.trial.verdicts)
    for at, new in zip(asked, await grader.grade(case, output.trial.evidence), strict=True):
        verdicts[at] = replace(verdicts[at], overruled=new) if verdicts[at].overruled else new
    return replace(output, trial=replace(output.trial, verdicts=tuple(verdicts)))
