"""Adds up answers into a trial's result, and trials into a case's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import comb
from statistics import fmean

from operator_evals.domain.runs import CaseResult, Measures, Trial
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Verdict

_HANGS_AS = {
    Gap.PERSON: Result.REVIEW,
    Gap.EVIDENCE: Result.INCOMPLETE,
    Gap.BATCH: Result.INCOMPLETE,
    Gap.FAULT: Result.ERROR,
}
_CONCERN = {result: rank for rank, result in enumerate(Result)}
_NOTHING_TO_CHECK = "Nothing to check: no criterion applies. Add criteria or an Expected answer."


def worst(results: Iterable[Result]) -> Result:
    """ERROR for no results at all, since nothing was evaluated."""
    return min(results, key=concern, default=Result.ERROR)


def concern(result: Result) -> int:
    """A sort key that puts failures first."""
    return _CONCERN[result]


def _forgiven(verdicts: Sequence[Verdict], allowed_misses: int) -> int:
    """A pass mark never forgives every criterion that applies."""
    applicable = sum(verdict.answer is not Answer.NOT_APPLICABLE for verdict in verdicts)
    return min(allowed_misses, applicable - 1)


def deciding(verdicts: Sequence[Verdict], allowed_misses: int) -> list[Verdict]:
    """The unanswered criteria that could still fail the trial."""
    at_risk = sum(v.answer in (Answer.NO, Answer.UNSURE) and not v.required for v in verdicts)
    all_matter = at_risk > _forgiven(verdicts, allowed_misses)
    return [v for v in verdicts if v.answer is Answer.UNSURE and (v.required or all_matter)]


def add_up(verdicts: Sequence[Verdict], allowed_misses: int) -> Result:
    """PASS or FAIL only where the known answers settle it, whatever the unknown ones are."""
    forgiven = _forgiven(verdicts, allowed_misses)
    if forgiven < 0:
        return Result.ERROR
    misses = [verdict for verdict in verdicts if verdict.answer is Answer.NO]
    if len(misses) > forgiven or any(verdict.required for verdict in misses):
        return Result.FAIL
    unknown = deciding(verdicts, allowed_misses)
    return worst(_HANGS_AS[v.gap or Gap.PERSON] for v in unknown) if unknown else Result.PASS


def _trial_result(trial: Trial, allowed_misses: int) -> Result:
    if trial.human_result:
        return trial.human_result
    if trial.failure:
        return Result.FAIL
    result = add_up(trial.verdicts, allowed_misses)
    # What was seen before the fault may already have failed it.
    return Result.ERROR if trial.error and result is not Result.FAIL else result


def _of_trials(results: Sequence[Result], needed: int) -> Result:
    if results.count(Result.PASS) >= needed:
        return Result.PASS
    if len(results) - results.count(Result.FAIL) < needed:
        return Result.FAIL
    return worst(result for result in results if result is not Result.FAIL)


def by_persona(case: CaseResult) -> list[list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in case.trials:
        groups.setdefault(trial.persona, []).append(trial)
    return list(groups.values())


def score(case: CaseResult) -> CaseResult:
    """The case with each trial's result, its own result and the reason filled in."""
    trials = tuple(replace(t, result=_trial_result(t, case.allowed_misses)) for t in case.trials)
    case = replace(case, trials=trials)
    groups = by_persona(case)
    results = [_of_trials([trial.result for trial in group], case.needed) for group in groups]
    result = worst(results)
    telling = next(t for t in groups[results.index(result)] if t.result is result)
    return replace(case, result=result, why=_why(case, telling))


def _why(case: CaseResult, telling: Trial) -> str:
    reason = _trial_reason(telling, case.allowed_misses)
    if len(case.trials) == 1:
        return reason
    each = " with each persona" if len(by_persona(case)) > 1 else ""
    flaky = " Flaky." if case.is_flaky else ""
    tally = (
        f"{case.passes} of {len(case.trials)} trials passed ({case.needed} needed{each}).{flaky}"
    )
    if telling.result is Result.PASS:
        return tally
    persona = f" ({excerpt(telling.persona, 30)})" if telling.persona else ""
    return f"{tally}\nTrial {telling.number}{persona}: {reason}"


def _trial_reason(trial: Trial, allowed_misses: int) -> str:
    if trial.human_result:
        return f"A reviewer marked it {trial.human_result}."
    if trial.failure or (trial.error and trial.result is Result.ERROR):
        return trial.failure or trial.error
    misses = [verdict for verdict in trial.verdicts if verdict.answer is Answer.NO]
    if trial.result is Result.FAIL:
        return _lines(misses)
    applicable = [v for v in trial.verdicts if v.answer is not Answer.NOT_APPLICABLE]
    if not applicable:
        return _NOTHING_TO_CHECK
    met = sum(verdict.answer is Answer.YES for verdict in applicable)
    tally = f"{met} of {count(len(applicable), 'criterion', 'criteria')} met."
    if trial.result is Result.PASS:
        return f"{tally} The pass mark allows: {_lines(misses)}" if misses else tally
    unknown = deciding(trial.verdicts, allowed_misses)
    if trial.result is Result.REVIEW:
        waiting = "; ".join(excerpt(verdict.text, 60) for verdict in unknown)
        return f"{tally} Waiting for a person, in Eval review: {waiting}"
    return _lines([v for v in unknown if v.gap and _HANGS_AS[v.gap] is trial.result])


def _lines(verdicts: Sequence[Verdict]) -> str:
    """A line for each criterion, except that one outage, or one wait, is told once."""
    return "\n".join(
        dict.fromkeys(
            verdict.evidence
            if verdict.gap in (Gap.FAULT, Gap.BATCH) and verdict.by is By.JUDGE
            else f"{excerpt(verdict.text, 160)} — {excerpt(verdict.evidence, 400)}"
            for verdict in verdicts
            if verdict.text
        )
    )


def measure(trials: Sequence[Trial]) -> Measures:
    """Means over the trials in which the agent answered."""

    def mean(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if known else None

    seen = [trial.evidence for trial in trials if not (trial.failure or trial.error)]
    used = [evidence.usage for evidence in seen if evidence.usage]
    return Measures(
        seconds=mean(evidence.seconds for evidence in seen),
        words=mean(len(reply.split()) for evidence in seen for reply in evidence.replies),
        tokens=mean(usage.input_tokens + usage.output_tokens for usage in used),
        cost_usd=mean(usage.cost_usd for usage in used),
    )


def pass_k(cases: Sequence[CaseResult]) -> dict[int, float]:
    """For each k up to the fewest trials, the chance that k trials of a case all pass."""
    fewest = min((len(case.trials) for case in cases), default=0)
    return {
        k: fmean(comb(case.passes, k) / comb(len(case.trials), k) for case in cases)
        for k in range(1, fewest + 1)
    }
