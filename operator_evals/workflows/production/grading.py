"""Grades one trace, and says where it is counted."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from operator_evals.criteria.findings import no
from operator_evals.criteria.reading import is_about_actions
from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.model import Model
from operator_evals.domain.production import Category, Graded
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.spans import Trace
from operator_evals.domain.text import excerpt
from operator_evals.domain.verdicts import Answer, By, Finding, Gap, Result, Verdict
from operator_evals.judging.grader import Grader
from operator_evals.scoring import deciding, score
from operator_evals.workflows.production.history import note_on_history, since_history
from operator_evals.workflows.production.rules import Rules

NO_KEY = "There is no judge key. Set ANTHROPIC_API_KEY in .env."
CRASHED = "The request ended in an error."
_NO_CHECKLIST = "Nothing to check: production is graded on a Checklist tab, and there is none."
_LACKS_ONLY_CALLS = "The record does not hold the tool calls."
_FASTEST_CLOCK = 86_400
_BY_RESULT = {
    Result.PASS: Category.PASSED,
    Result.FAIL: Category.FAILED,
    Result.REVIEW: Category.UNSURE,
    Result.INCOMPLETE: Category.INCOMPLETE,
    Result.ERROR: Category.ERROR,
}


@dataclass(slots=True)
class _Answers:
    known: Mapping[str, Finding]

    def recall(self, key: str) -> Finding | None:
        return self.known.get(key)

    def remember(self, findings: Mapping[str, Finding]) -> None:
        self.known = {**self.known, **findings}


class _AlwaysNo:
    """Under a condition it shows how that was settled: NO if it holds, N/A if not, else UNSURE."""

    def decide(self, evidence: Evidence) -> Finding:
        return no("")


async def grade(
    trace: Trace, spans: int, rules: Rules, judge: Model | str, before: Graded | None
) -> Graded:
    """`judge` is the model, or the reason why there is none for this trace. Raises `RunStopped`."""
    evidence, excuse = trace.evidence, judge if isinstance(judge, str) else ""
    case, answers = rules.case_for(trace.id, evidence), _Answers(before.answers if before else {})
    instructions = rules.instructions
    if earlier := trace.earlier_replies:
        case = replace(case, criteria=since_history(case.criteria, earlier))
        instructions += note_on_history(evidence, earlier)
    grader = Grader(None if isinstance(judge, str) else judge, instructions, answers)
    verdicts, conditions = await _verdicts(grader, case, evidence, excuse)
    failure = CRASHED if trace.failed else ""
    trial = Trial(1, evidence, verdicts=verdicts, failure=failure)
    scored = score(CaseResult(trace.id, allowed_misses=case.allowed_misses, trials=(trial,)))
    category, result, why = _placed(scored, conditions, excuse)
    if rules.is_empty and not failure:
        category, result, why = Category.ERROR, Result.ERROR, _NO_CHECKLIST
    # Not in `failure`, which is shown even where names cannot be masked.
    if failure and trace.error:
        why = f'{why} The record says "{excerpt(trace.error, 200)}".'
    if result is Result.INCOMPLETE:
        why = "\n".join([why, *(gap for gap in trace.gaps if excerpt(gap, 400) not in why)])
    usage, replies = evidence.usage, evidence.replies
    started = trace.started.timestamp()
    # A sender's wrong clock would make its trace the latest for years.
    if not trace.has_time or started > time.time() + _FASTEST_CLOCK:
        started = before.started if before else time.time()
    return Graded(
        trace.id,
        spans,
        started,
        category,
        result,
        why,
        verdicts,
        failure,
        _gaps_that_matter(trace, case, verdicts),
        rules.version,
        answers.known,
        evidence.seconds,
        usage.input_tokens + usage.output_tokens if usage else None,
        len(evidence.output.split()) if replies else None,
    )


def _gaps_that_matter(trace: Trace, case: Case, verdicts: Sequence[Verdict]) -> tuple[str, ...]:
    """A log of inputs and outputs lacks nothing, unless a criterion turns on what was done."""
    if any(map(is_about_actions, case.criteria)) or any(v.gap is Gap.EVIDENCE for v in verdicts):
        return trace.gaps
    return tuple(gap for gap in trace.gaps if not gap.startswith(_LACKS_ONLY_CALLS))


async def _verdicts(
    grader: Grader, case: Case, evidence: Evidence, excuse: str
) -> tuple[tuple[Verdict, ...], list[Verdict]]:
    """Those of the criteria, and one for each condition that could not be settled."""
    criteria = case.criteria
    if not evidence.replies:
        criteria = tuple(c if c.check else replace(c, check=_NothingToRead()) for c in criteria)
    conditions = {c.applies_when.text: c.applies_when for c in criteria if c.applies_when}
    probes = (Criterion(text, text, _AlwaysNo(), applies_when=c) for text, c in conditions.items())
    found = await grader.grade(replace(case, criteria=(*criteria, *probes)), evidence)
    if excuse:
        found = tuple(replace(v, evidence=excuse) if _is_unjudged(v) else v for v in found)
    unsettled = [v for v in found[len(criteria) :] if v.answer is Answer.UNSURE]
    return found[: len(criteria)], unsettled


class _NothingToRead:
    """A judge that is shown no reply would be paid to fail the agent for our blindness."""

    def decide(self, evidence: Evidence) -> Finding:
        return Finding(Answer.UNSURE, "no reply was recorded", Gap.EVIDENCE)


def _is_unjudged(verdict: Verdict) -> bool:
    return verdict.by is By.PERSON


def _placed(
    scored: CaseResult, unsettled: Sequence[Verdict], excuse: str
) -> tuple[Category, Result, str]:
    verdicts, result = scored.trials[0].verdicts, scored.result
    if result is Result.FAIL:
        # Outside the judge's sample only failures are seen, and would drag the pass rate down.
        unjudged = any(map(_is_unjudged, [*verdicts, *unsettled]))
        return Category.FAILED_UNJUDGED if unjudged else Category.FAILED, result, scored.why
    open_questions = [*deciding(verdicts, scored.allowed_misses), *unsettled]
    if any(map(_is_unjudged, open_questions)):
        waits_for_a_key = excuse == NO_KEY and result is not Result.INCOMPLETE
        result = Result.REVIEW if waits_for_a_key else Result.INCOMPLETE
        return Category.UNJUDGED, result, f"Not judged. {excuse}"
    if fault := next((v for v in unsettled if v.gap is Gap.FAULT), None):
        return Category.ERROR, Result.ERROR, fault.evidence.strip()
    if unsettled:
        named = "; ".join(excerpt(verdict.text, 80) for verdict in unsettled)
        return Category.UNCLEAR, Result.INCOMPLETE, f"Could not tell which applies: {named}"
    if all(verdict.answer is Answer.NOT_APPLICABLE for verdict in verdicts):
        return Category.NO_SCENARIO, Result.INCOMPLETE, "No scenario applied to this request."
    if result is Result.REVIEW:
        named = "; ".join(excerpt(verdict.text, 80) for verdict in open_questions)
        return Category.UNSURE, result, f"The judge was unsure of: {named}"
    return _BY_RESULT[result], result, scored.why
