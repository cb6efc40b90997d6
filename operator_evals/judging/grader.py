"""A verdict for each of a case's criteria: by code where it can be, else by the judge."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.errors import ModelError
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.model import Model
from operator_evals.domain.text import fingerprint
from operator_evals.domain.verdicts import Answer, Awaited, By, Finding, Gap, Verdict
from operator_evals.judging.hearing import Hearing
from operator_evals.judging.later import WAITING, Later, Question, form_of
from operator_evals.judging.memory import Memory

_NO_JUDGE = Finding(Answer.UNSURE, "There is no judge key, so a person decides.", Gap.PERSON)
_NO_REPLY = Finding(Answer.UNSURE, "no reply was recorded", Gap.EVIDENCE)
_NO_CUSTOMER = Finding(Answer.UNSURE, "The customer's words were not recorded.", Gap.EVIDENCE)


class Grader:
    """`instructions` open the judge's prompt. With no model, its criteria wait for a person.

    With `later`, they are put there and wait for a batch. Conditions are still asked at once.
    """

    def __init__(
        self,
        model: Model | None,
        instructions: str,
        memory: Memory | None = None,
        later: Later | None = None,
    ) -> None:
        self._model = model
        self._instructions = instructions
        self._memory = memory
        self._later = later
        self._conditions: dict[str, Finding] = {}
        self._deciding: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def grade(self, case: Case, evidence: Evidence) -> tuple[Verdict, ...]:
        """One verdict for each criterion, in order. Raises only `RunStopped`.

        A judge that fails leaves its criteria UNSURE with `Gap.FAULT`; code's verdicts stand.
        """
        conditions = await self._decide_conditions(case.criteria, evidence)
        paired = list(zip(case.criteria, conditions, strict=True))
        judged = [c for c, condition in paired if c.check is None and not _rules_out(condition)]
        answers = iter(await self._judge(case, evidence, judged))
        return tuple(
            _not_applicable(criterion, condition)
            if condition and _rules_out(condition)
            else _subject_to(condition, self._decide(criterion, evidence, answers))
            for criterion, condition in paired
        )

    def prompt_size(self, case: Case) -> int:
        """The characters sent to the judge for one trial, less the agent's output; 0 if none."""
        evidence = Evidence((Turn("user", case.input or case.scenario.text), Turn("assistant", "")))
        conditions = [c.applies_when for c in case.criteria if c.applies_when]
        size = 0
        for hearing, criteria in (
            (Hearing.of_work(self._instructions, evidence, case.example), case.criteria),
            (Hearing.of_customer(evidence), conditions),
        ):
            if judged := {c.question: c for c in criteria if c.check is None}:
                prompt = hearing.prompt(list(judged.values()))
                size += len(prompt.system) + len(prompt.messages[0]["content"])
        return size

    async def _decide_conditions(
        self, criteria: Sequence[Criterion], evidence: Evidence
    ) -> list[Verdict | None]:
        """The verdict on each criterion's `Applies when`, from the customer's turns alone."""
        conditions = [criterion.applies_when for criterion in criteria]
        words = "\n".join(evidence.requests)
        if not words.strip():
            return [_verdict(c, _NO_CUSTOMER, By.CODE) if c else None for c in conditions]
        judged = [condition for condition in conditions if condition and condition.check is None]
        answers = iter(await self._judge_conditions(evidence, judged))
        # A check reads the agent's side of the evidence, so that is where the words go.
        spoken = Evidence((Turn("assistant", words),))
        return [self._decide(c, spoken, answers) if c else None for c in conditions]

    def _decide(
        self, criterion: Criterion, evidence: Evidence, answers: Iterator[Finding]
    ) -> Verdict:
        """By its check, or else by the next of the judge's answers."""
        if criterion.check:
            return _verdict(criterion, criterion.check.decide(evidence), By.CODE)
        return _verdict(criterion, next(answers), By.PERSON if self._model is None else By.JUDGE)

    async def _judge(
        self, case: Case, evidence: Evidence, criteria: Sequence[Criterion]
    ) -> list[Finding]:
        if not evidence.replies:
            # A judge that is shown no reply would fail the agent for a gap in the record.
            return [_NO_REPLY] * len(criteria)
        if self._model is None or not criteria:
            return [_NO_JUDGE] * len(criteria)
        hearing = Hearing.of_work(self._instructions, evidence, case.example)
        if self._later:
            return _put_off(self._later, self._model.name, hearing, criteria)
        return await self._hear(self._model, hearing, criteria, {})

    async def _judge_conditions(
        self, evidence: Evidence, conditions: Sequence[Criterion]
    ) -> list[Finding]:
        """Trials with the same words share one answer, so they are held to the same criteria."""
        if self._model is None or not conditions:
            return [_NO_JUDGE] * len(conditions)
        async with self._deciding[fingerprint(*evidence.requests)]:
            hearing = Hearing.of_customer(evidence)
            return await self._hear(self._model, hearing, conditions, self._conditions)

    async def _hear(
        self,
        model: Model,
        hearing: Hearing,
        criteria: Sequence[Criterion],
        known: dict[str, Finding],
    ) -> list[Finding]:
        """Ask, in one call, whatever is neither `known` nor recalled. Answers join `known`."""
        keys = [hearing.key(model.name, criterion) for criterion in criteria]
        known |= self._recall([key for key in keys if key not in known])
        if unasked := {k: c for k, c in zip(keys, criteria, strict=True) if k not in known}:
            asked = list(unasked.values())
            try:
                findings = await model.fill_in(
                    hearing.prompt(asked), hearing.schema(asked), partial(hearing.read, asked)
                )
            except ModelError as error:
                fault = Finding(Answer.UNSURE, str(error), Gap.FAULT)
                return [known.get(key, fault) for key in keys]
            answered = dict(zip(unasked, findings, strict=True))
            known |= answered
            if self._memory is not None:
                self._memory.remember(answered)
        return [known[key] for key in keys]

    def _recall(self, keys: Sequence[str]) -> Mapping[str, Finding]:
        if self._memory is None:
            return {}
        return {key: finding for key in keys if (finding := self._memory.recall(key))}


def _put_off(
    later: Later, model: str, hearing: Hearing, criteria: Sequence[Criterion]
) -> list[Finding]:
    keys = [hearing.key(model, criterion) for criterion in criteria]
    unasked = dict(zip(keys, criteria, strict=True))
    asked, places = list(unasked.values()), list(unasked)
    question = Question(hearing.prompt(asked), hearing.schema(asked), places)
    name = later.put(question, form_of(len(asked), hearing.calls_missing))
    return [
        Finding(Answer.UNSURE, WAITING, Gap.BATCH, Awaited(name, places.index(k))) for k in keys
    ]


def _rules_out(condition: Verdict | None) -> bool:
    return condition is not None and condition.answer is Answer.NO


def _not_applicable(criterion: Criterion, condition: Verdict) -> Verdict:
    reason = f'It applies only when "{condition.text}". {condition.evidence}'
    return _verdict(criterion, Finding(Answer.NOT_APPLICABLE, reason), condition.by)


def _subject_to(condition: Verdict | None, verdict: Verdict) -> Verdict:
    """A NO counts against the agent only if the criterion is known to apply."""
    if condition is None or condition.answer is Answer.YES:
        return verdict
    caveat = (
        f'That is a NO only when "{condition.text}", which is not settled. {condition.evidence}'
    )
    if verdict.awaits:
        return replace(verdict, awaits=replace(verdict.awaits, doubt=condition.gap, caveat=caveat))
    if verdict.answer is not Answer.NO:
        return verdict
    reason = f"{verdict.evidence} {caveat}"
    return replace(
        verdict, answer=Answer.UNSURE, by=condition.by, evidence=reason, gap=condition.gap
    )


def _verdict(criterion: Criterion, finding: Finding, by: By) -> Verdict:
    return Verdict(
        criterion.text,
        finding.answer,
        by,
        finding.evidence,
        criterion.required,
        finding.gap,
        awaits=finding.awaits,
    )
