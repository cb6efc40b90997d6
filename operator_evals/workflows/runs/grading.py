"""Grades one piece of evidence, wherever it came from."""

from collections.abc import Mapping
from dataclasses import replace

from operator_evals.criteria.reading import asks_for_links, is_about_actions
from operator_evals.criteria.urls import urls_in
from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.model import Model
from operator_evals.domain.runs import Trial
from operator_evals.domain.verdicts import Answer, By, Finding, Gap, Verdict
from operator_evals.judging.grader import Grader
from operator_evals.judging.later import Later
from operator_evals.links import LinkChecker
from operator_evals.review import label
from operator_evals.store.store import Store
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import judge_instructions
from operator_evals.workflows.secrets import secrets_of

_UNMASKED = "Decided on the reply as it came, with a secret of yours in it."
_MASKED = Finding(
    Answer.UNSURE,
    "The stored reply has a secret of yours masked, so code cannot check it. Run the case again.",
    Gap.EVIDENCE,
)


class StoredAnswers:
    """The judge's answers are always kept, and are used again only where `reuse` says so."""

    def __init__(self, store: Store, *, reuse: bool) -> None:
        self._store = store
        self._reuse = reuse

    def recall(self, key: str) -> Finding | None:
        return self._store.answer(key) if self._reuse else None

    def remember(self, findings: Mapping[str, Finding]) -> None:
        self._store.save_answers(findings)


class Grading:
    def __init__(
        self,
        target: Target,
        model: Model | None,
        *,
        reuse: bool = False,
        later: Later | None = None,
    ) -> None:
        self.instructions = judge_instructions(target)
        self.secrets = secrets_of(target)
        answers = StoredAnswers(target.project.store, reuse=reuse)
        self._grader = Grader(model, self.instructions, answers, later)
        self._links = LinkChecker(target.settings.allow_hosts)

    async def close(self) -> None:
        await self._links.close()

    def mask(self, trial: Trial) -> Trial:
        """The trial as it may be stored."""
        safe = self.secrets.mask(trial)
        return trial if safe is trial else replace(safe, masked=True)

    async def to_be_stored(self, case: Case, trial: Trial) -> Trial:
        """A fresh reply, masked. Code decides now what it could not once a secret is gone."""
        if (safe := self.mask(trial)) is trial or trial.failure or trial.error:
            return safe
        verdicts = await Grader(None, "").grade(case, safe.evidence)
        return replace(safe, verdicts=_as_decided_on(trial.evidence, case, verdicts))

    async def grade(self, case: Case, trial: Trial) -> Trial:
        """The trial with its verdicts, and with secrets masked. Raises `RunStopped`."""
        if trial.failure or trial.error:
            return replace(await self.by_code_alone(case, trial), graded=True)
        seen = trial.evidence
        if not seen.links and any(map(asks_for_links, case.criteria)):
            urls = [url for reply in seen.replies for url in urls_in(reply)]
            seen = replace(seen, links=await self._links.visit(urls))
        masked = self.secrets.mask(seen)
        verdicts = await self._grader.grade(case, masked)
        if trial.masked:
            verdicts = _as_decided_before(trial, case, verdicts)
        elif masked is not seen:
            verdicts = _as_decided_on(seen, case, verdicts)
        return replace(
            trial,
            evidence=masked,
            verdicts=tuple(map(_held_from_review, label(case, masked, verdicts))),
            graded=True,
            masked=trial.masked or masked is not seen,
        )

    async def by_code_alone(
        self, case: Case, trial: Trial, stop: RunStopped | None = None
    ) -> Trial:
        """What can be said without the judge: of a run that stopped, or of a broken trial."""
        trial = self.mask(trial)
        if trial.failure or trial.error:
            # The record is cut short, so only a forbidden act that was seen can count.
            if not trial.evidence.tool_calls:
                return replace(trial, verdicts=())
            seen = replace(trial.evidence, partial="The conversation was cut short.")
            verdicts = await Grader(None, "").grade(case, seen)
            pairs = zip(case.criteria, verdicts, strict=True)
            acts = (v for c, v in pairs if is_about_actions(c) and v.answer is Answer.NO)
            return replace(trial, verdicts=tuple(acts))
        verdicts = tuple(
            replace(verdict, by=By.JUDGE, gap=Gap.FAULT, evidence=str(stop))
            if verdict.gap is Gap.PERSON
            else verdict
            for verdict in await Grader(None, "").grade(case, trial.evidence)
        )
        if trial.masked:
            verdicts = _as_decided_before(trial, case, verdicts)
        return replace(trial, verdicts=label(case, trial.evidence, verdicts))


def _held_from_review(verdict: Verdict) -> Verdict:
    if not verdict.awaits:
        return verdict
    return replace(verdict, ref="", awaits=replace(verdict.awaits, ref=verdict.ref))


def _is_by_a_check(criterion: Criterion, verdict: Verdict) -> bool:
    is_plain = verdict.answer in (Answer.YES, Answer.NO)
    return bool(criterion.check) and verdict.by is By.CODE and is_plain


def _as_decided_before(
    trial: Trial, case: Case, verdicts: tuple[Verdict, ...]
) -> tuple[Verdict, ...]:
    """With the reply as it came now gone, only what code made of it then can stand."""
    earlier = {verdict.text: verdict for verdict in trial.verdicts if verdict.by is By.CODE}
    decided = []
    for criterion, verdict in zip(case.criteria, verdicts, strict=True):
        then = earlier.get(verdict.text)
        if _is_by_a_check(criterion, verdict) and not (then and then.answer is verdict.answer):
            # The same words ask something else once a cell that they mention has changed.
            is_the_same = not criterion.facts and "{{" not in criterion.text
            kept = then if then and then.evidence == _UNMASKED and is_the_same else _MASKED
            verdict = replace(verdict, answer=kept.answer, gap=kept.gap, evidence=kept.evidence)
        decided.append(verdict)
    return tuple(decided)


def _as_decided_on(
    seen: Evidence, case: Case, verdicts: tuple[Verdict, ...]
) -> tuple[Verdict, ...]:
    """Masking a secret must not hide it from a check that looks for one."""
    decided = []
    for criterion, verdict in zip(case.criteria, verdicts, strict=True):
        if criterion.check and _is_by_a_check(criterion, verdict):
            finding = criterion.check.decide(seen)
            if finding.answer is not verdict.answer:
                verdict = replace(
                    verdict, answer=finding.answer, gap=finding.gap, evidence=_UNMASKED
                )
        decided.append(verdict)
    return tuple(decided)
