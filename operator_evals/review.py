"""Which answers a person is asked for, and what their ticks do."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace

from operator_evals.domain.cases import Case
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.text import fingerprint
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Tick, Verdict
from operator_evals.scoring import deciding, score

OUTPUTS_FOR_EACH_SPOT_CHECK = 25
MOST_SPOT_CHECKS = 3
MOST_UNANSWERED_SPOT_CHECKS = 15
DAYS_A_SPOT_CHECK_WAITS = 60
OTHERWISE = "Otherwise answer N/A.)"
"""Ends the question of a criterion that has a condition."""


def name_of_output(evidence: Evidence) -> str:
    """The same for the same words, calls and end state, however long they took."""
    turns = [turn.text for turn in evidence.turns]
    calls = evidence.tool_calls and [
        (call.name, call.arguments, call.result, call.failed) for call in evidence.tool_calls
    ]
    return fingerprint(*turns, json.dumps([calls, evidence.end_state], default=dict), length=32)


def label(case: Case, evidence: Evidence, verdicts: Sequence[Verdict]) -> tuple[Verdict, ...]:
    """Give each verdict that a person could be asked about its question, facts and ref."""
    shown = name_of_output(evidence)
    labelled = []
    for criterion, verdict in zip(case.criteria, verdicts, strict=True):
        if verdict.by is not By.CODE or verdict.answer is Answer.UNSURE:
            facts = dict(criterion.facts)
            question = criterion.question
            if criterion.applies_when:
                question += f" (Only if: {criterion.applies_when.question}. {OTHERWISE}"
            parts = [case.id, shown, question, *sorted(facts.values())]
            if verdict.by is By.CODE and verdict.gap is Gap.EVIDENCE:
                # The same words may hide other acts next time. Its timing sets this call apart.
                parts.append(repr(evidence.seconds))
            ref = "r" + fingerprint(*parts, length=13)
            verdict = replace(verdict, question=question, facts=facts, ref=ref)
        labelled.append(verdict)
    return tuple(labelled)


def _each_verdict(case: CaseResult, change: Callable[[Verdict], Verdict]) -> CaseResult:
    trials = (replace(t, verdicts=tuple(map(change, t.verdicts))) for t in case.trials)
    return replace(case, trials=tuple(trials))


def refs_of(case: CaseResult) -> set[str]:
    return {verdict.ref for trial in case.trials for verdict in trial.verdicts if verdict.ref}


def ticks_on(cases: Iterable[CaseResult]) -> dict[str, Tick]:
    """The answers that people have given in these results, without their notes."""
    verdicts = (verdict for case in cases for trial in case.trials for verdict in trial.verdicts)
    return {v.ref: Tick(v.question, v.answer) for v in verdicts if v.overruled}


def with_ticks(case: CaseResult, ticks: Mapping[str, Tick]) -> CaseResult:
    """The case as the review rows now have it. A tick that was rubbed out is undone."""

    def ticked(verdict: Verdict) -> Verdict:
        if (tick := ticks.get(verdict.ref)) is None:
            return verdict
        own = verdict.overruled or verdict
        own = replace(own, asked=True, text=own.text or tick.criterion)
        if tick.answer is None:
            return own
        said = f"{tick.reviewer or 'A reviewer'} answered {tick.answer}"
        evidence = f"{said}: {tick.note}" if tick.note else f"{said}."
        return replace(
            own, answer=tick.answer, by=By.PERSON, evidence=evidence, gap=None, overruled=own
        )

    if not ticks or not any(ref in ticks for ref in refs_of(case)):
        return case
    changed = _each_verdict(case, ticked)
    if changed == case:
        return case
    # A result from the history tab lacks the findings from which its reason could be told again.
    is_as_before = not case.trials[0].evidence.turns and _answers(changed) == _answers(case)
    return changed if is_as_before else score(changed)


def _answers(case: CaseResult) -> list[Answer]:
    return [verdict.answer for trial in case.trials for verdict in trial.verdicts]


def waiting(case: CaseResult) -> set[str]:
    """The refs of the answers that the case's result hangs on, and that a person could give."""
    hanging = (Result.REVIEW, Result.INCOMPLETE)
    if case.result not in hanging:
        return set()
    return {
        verdict.ref
        for trial in case.trials
        if trial.result in hanging
        for verdict in deciding(trial.verdicts, case.allowed_misses)
        if verdict.ref and verdict.gap is not Gap.FAULT
    }


def is_judged(verdict: Verdict) -> bool:
    """The judge gave a plain YES or NO, and nobody has overruled it."""
    return verdict.by is By.JUDGE and verdict.answer in (Answer.YES, Answer.NO)


def spot_checks(cases: Sequence[CaseResult], unanswered: int) -> set[str]:
    """The refs of every judged answer on a few outputs, picked blindly by their fingerprints.

    Whole outputs are taken so that a person's result can be set beside the judge's.
    """
    if unanswered >= MOST_UNANSWERED_SPOT_CHECKS:
        return set()

    def judged(trial: Trial) -> tuple[str, ...]:
        return tuple(v.ref for v in trial.verdicts if is_judged(v) and not v.asked)

    def is_unlabelled(trial: Trial) -> bool:
        # A reviewer's FAIL does not say which of several criteria was missed.
        is_vague = trial.human_result is Result.FAIL and len(judged(trial)) > 1
        return is_vague or not trial.human_result

    trials = (trial for case in cases for trial in case.trials if is_unlabelled(trial))
    outputs = sorted(set(filter(None, map(judged, trials))))
    wanted = min(MOST_SPOT_CHECKS, 1 + len(outputs) // OUTPUTS_FOR_EACH_SPOT_CHECK)
    return {ref for refs in outputs[:wanted] for ref in refs}


def ask(case: CaseResult, spot_checked: Set[str] = frozenset()) -> CaseResult:
    """The case with each verdict that needs a review row marked as asked."""
    wanted = waiting(case) | (refs_of(case) & spot_checked)
    if not wanted:
        return case
    return _each_verdict(case, lambda v: replace(v, asked=True) if v.ref in wanted else v)
