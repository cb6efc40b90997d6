"""Questions that the judge answers after the run has ended, and where their answers go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from operator_evals.domain.model import Json, Prompt
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Answer, Finding, Gap, Verdict
from operator_evals.judging.hearing import read_findings
from operator_evals.scoring import score

WAITING = "Waiting for the judge's batch. To collect it, run: operator-evals sync"
_NOT_SHOWN = "The judge was unsure, and this machine lacks the output to show a reviewer."
_CALLS_MISSING = "u"

Answers = Sequence[Finding] | str
"""A finding for each criterion of a question, or why there will be none."""


@dataclass(frozen=True, slots=True)
class Question:
    """What a live call would ask. `keys` name its criteria in the judge's memory."""

    prompt: Prompt
    schema: Json
    keys: Sequence[str]
    tries: int = 0


class Later(Protocol):
    def put(self, question: Question, form: str) -> str:
        """Keep the question, and return its name, which ends in a hyphen and `form`."""


def form_of(criteria: int, calls_missing: bool) -> str:
    """All that it takes to read a reply, so that a question's name is enough for that."""
    return f"{criteria}{_CALLS_MISSING if calls_missing else ''}"


def read_reply(name: str, reply: Any) -> list[Finding]:
    """Raises `ValueError` unless it answers the question of this name."""
    form = name.rpartition("-")[2]
    criteria = form.removesuffix(_CALLS_MISSING)
    return read_findings(reply, int(criteria), calls_missing=criteria != form)


def unanswered(cases: Sequence[CaseResult]) -> list[str]:
    """The name of each question that these results wait for."""
    verdicts = (verdict for case in cases for trial in case.trials for verdict in trial.verdicts)
    return list(dict.fromkeys(verdict.awaits.question for verdict in verdicts if verdict.awaits))


def with_answers(case: CaseResult, answers: Mapping[str, Answers]) -> CaseResult:
    """The case, scored again if any of these answers is for it."""
    if not any(name in answers for name in unanswered([case])):
        return case
    trials = tuple(
        replace(
            trial,
            verdicts=tuple(
                _answered(verdict, number, answers, is_copy=not trial.evidence.turns)
                for number, verdict in enumerate(trial.verdicts, 1)
            ),
        )
        for trial in case.trials
    )
    scored = score(replace(case, trials=trials))
    # A result from the history tab lacks code's findings, which its old reason tells.
    keeps_why = not trials[0].evidence.turns and scored.result is case.result
    return replace(scored, why=case.why.replace(WAITING, "").strip()) if keeps_why else scored


def _answered(
    verdict: Verdict, number: int, answers: Mapping[str, Answers], *, is_copy: bool
) -> Verdict:
    if not (awaits := verdict.awaits) or (given := answers.get(awaits.question)) is None:
        return verdict
    if isinstance(given, str):
        finding = Finding(Answer.UNSURE, given, Gap.FAULT)
    elif awaits.place < len(given):
        finding = given[awaits.place]
    else:
        finding = Finding(Answer.UNSURE, "Its scorecard in Eval history was changed.", Gap.FAULT)
    if finding.answer is Answer.NO and awaits.doubt:
        finding = Finding(Answer.UNSURE, f"{finding.evidence} {awaits.caveat}", awaits.doubt)
    if is_copy and finding.gap in (Gap.PERSON, Gap.EVIDENCE):
        finding = Finding(Answer.UNSURE, f"{_NOT_SHOWN} {finding.evidence}", Gap.FAULT)
    return replace(
        verdict,
        text=verdict.text or f"Criterion {number}",
        answer=finding.answer,
        evidence=finding.evidence,
        gap=finding.gap,
        ref=awaits.ref,
        awaits=None,
    )
