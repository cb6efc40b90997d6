"""Grades one piece of evidence, wherever it came from."""

from collections.abc import Mapping
from dataclasses import replace

from operator_evals.criteria.reading import asks_for_links, is_about_actions
from operator_evals.criteria.urls import urls_in
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.model import Model
from operator_evals.domain.runs import Trial
from operator_evals.domain.verdicts import Answer, By, Finding, Gap, Verdict
from operator_evals.judging.grader import Grader
from operator_evals.links import LinkChecker
from operator_evals.review import label
from operator_evals.store.store import Store
from operator_evals.workflows.preparing import judge_instructions
from operator_evals.workflows.project import Target
from operator_evals.workflows.secrets import secrets_of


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
    def __init__(self, target: Target, model: Model | None, *, reuse: bool = False) -> None:
        self.instructions = judge_instructions(target)
        self.secrets = secrets_of(target)
        answers = StoredAnswers(target.project.store, reuse=reuse)
        self._grader = Grader(model, self.instructions, answers)
        self._links = LinkChecker(target.settings.allow_hosts)

    async def close(self) -> None:
        await self._links.close()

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
        if masked is not seen:
            verdicts = _as_decided_on(seen, case, verdicts)
        return replace(trial, evidence=masked, verdicts=label(case, masked, verdicts), graded=True)

    async def by_code_alone(
        self, case: Case, trial: Trial, stop: RunStopped | None = None
    ) -> Trial:
        """What can be said without the judge: of a run that stopped, or of a broken trial."""
        trial = self.secrets.mask(trial)
        if trial.failure or trial.error:
            # The record is cut short, so only a forbidden act that was seen can count.
            if not trial.evidence.tool_calls:
                return trial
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
        return replace(trial, verdicts=label(case, trial.evidence, verdicts))


def _as_decided_on(
    seen: Evidence, case: Case, verdicts: tuple[Verdict, ...]
) -> tuple[Verdict, ...]:
    """Masking a secret must not hide it from a check that looks for one."""
    decided = []
    for criterion, verdict in zip(case.criteria, verdicts, strict=True):
        if criterion.check and verdict.by is By.CODE and verdict.answer in (Answer.YES, Answer.NO):
            finding = criterion.check.decide(seen)
            if finding.answer is not verdict.answer:
                reason = "Decided on the reply as it came, with a secret of yours in it."
                verdict = replace(verdict, answer=finding.answer, gap=finding.gap, evidence=reason)
        decided.append(verdict)
    return tuple(decided)
