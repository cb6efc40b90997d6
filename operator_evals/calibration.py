"""How far the judge agrees with people, and what follows from that."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Verdict
from operator_evals.review import is_judged, name_of_output
from operator_evals.scoring import add_up

GOOD_AGREEMENT = 0.9
GOOD_KAPPA = 0.6
FEWEST_LABELS = 10
FEWEST_OF_EACH_ANSWER = 5

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many standard errors
_SETTLED = {Result.PASS: True, Result.FAIL: False}


class Advice(StrEnum):
    LEAVE = "leave to the judge"
    REWORD = "reword"
    LABEL_MORE = "too few labels"


@dataclass(frozen=True, slots=True)
class Agreement:
    """A false pass is the judge's yes against a person's no, and a false fail the reverse."""

    both_yes: int = 0
    both_no: int = 0
    false_passes: int = 0
    false_fails: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Agreement:
        """Each pair is the judge's answer, then the person's."""
        seen = Counter(pairs)
        return cls(seen[True, True], seen[False, False], seen[True, False], seen[False, True])

    @property
    def people_yes(self) -> int:
        return self.both_yes + self.false_fails

    @property
    def people_no(self) -> int:
        return self.both_no + self.false_passes

    @property
    def n(self) -> int:
        return self.people_yes + self.people_no

    @property
    def share(self) -> float | None:
        return (self.both_yes + self.both_no) / self.n if self.n else None

    @property
    def kappa(self) -> float | None:
        """Cohen's. None where judge and people only ever gave one and the same answer."""
        if self.share is None or self.n in (self.both_yes, self.both_no):
            return None
        return self._beyond_chance(self.share)

    @property
    def kappa_interval(self) -> tuple[float, float] | None:
        """At 95%, by the large-sample variance of Fleiss, Cohen and Everitt (1969).

        That variance is nil with no disagreement, or where one side never varies, however few
        the labels. The interval then follows from that of the share.
        """
        if (kappa := self.kappa) is None:
            return None
        if (variance := self._variance(kappa)) > 1e-12:
            low, high = (kappa + sign * _Z * math.sqrt(variance) for sign in (-1, 1))
        else:
            low, high = map(self._beyond_chance, self._share_interval())
        return max(low, -1.0), min(high, 1.0)

    @property
    def advice(self) -> Advice:
        """Labels that are nearly all alike can show that a judge is bad, never that it is good."""
        if self.n < FEWEST_LABELS:
            return Advice.LABEL_MORE
        if self._share_interval()[1] < GOOD_AGREEMENT:
            return Advice.REWORD
        interval = self.kappa_interval
        if not interval or min(self.people_yes, self.people_no) < FEWEST_OF_EACH_ANSWER:
            return Advice.LABEL_MORE
        if interval[1] < GOOD_KAPPA or self.both_no == 0 or self.both_yes == 0:
            return Advice.REWORD
        is_good = interval[0] >= GOOD_KAPPA and (self.share or 0) >= GOOD_AGREEMENT
        return Advice.LEAVE if is_good else Advice.LABEL_MORE

    def _yes_rates(self) -> tuple[float, float]:
        return (self.both_yes + self.false_passes) / self.n, self.people_yes / self.n

    def _chance(self) -> float:
        judge, people = self._yes_rates()
        return judge * people + (1 - judge) * (1 - people)

    def _beyond_chance(self, share: float) -> float:
        return (share - self._chance()) / (1 - self._chance())

    def _variance(self, kappa: float) -> float:
        (judge, people), chance, rest = self._yes_rates(), self._chance(), 1 - kappa
        spread = (
            self.both_yes * (1 - (judge + people) * rest) ** 2
            + self.both_no * (1 - (2 - judge - people) * rest) ** 2
            + self.false_passes * ((people + 1 - judge) * rest) ** 2
            + self.false_fails * ((judge + 1 - people) * rest) ** 2
        ) / self.n
        return (spread - (kappa - chance * rest) ** 2) / (self.n * (1 - chance) ** 2)

    def _share_interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        agreed, n = self.both_yes + self.both_no, self.n
        margin = _Z * math.sqrt(agreed * (n - agreed) / n + _Z**2 / 4)
        centre = agreed + _Z**2 / 2
        return (centre - margin) / (n + _Z**2), (centre + margin) / (n + _Z**2)


@dataclass(frozen=True, slots=True)
class Labelled:
    """An output on which a person has had a say, and a judge had or could have one."""

    case: str
    run: str
    trial: Trial
    allowed_misses: int

    @property
    def own(self) -> list[Verdict]:
        """The verdicts as they were before any tick."""
        return [verdict.overruled or verdict for verdict in self.trial.verdicts]

    @property
    def was_judged(self) -> bool:
        return any(v.by is By.JUDGE and v.gap not in (Gap.FAULT, Gap.BATCH) for v in self.own)

    @property
    def judge_passed(self) -> bool | None:
        """None where the result hung on a doubt or a fault, or there was no judge."""
        return self._passes(self.own) if self.was_judged else None

    @property
    def person_passed(self) -> bool | None:
        """None where code settles it, or people do not with the judge's answers set aside."""
        if self._passes(map(_without_the_judge, self.own)) is not None:
            return None
        if self.trial.human_result:
            return _SETTLED[self.trial.human_result]
        return self._passes(map(_without_the_judge, self.trial.verdicts))

    def answers(self) -> Iterator[tuple[Verdict, bool, Verdict | None]]:
        """Each plain answer of the judge for which a person's is known, with that and its tick."""
        for at, (own, now) in enumerate(zip(self.own, self.trial.verdicts, strict=True)):
            if now.answer is Answer.NOT_APPLICABLE:
                continue
            if is_judged(own) and now.overruled:
                yield own, now.answer is Answer.YES, now
            elif is_judged(own) and (implied := self._implied(at)) is not None:
                yield own, implied, None

    def _implied(self, at: int) -> bool | None:
        """The answer that a `Human result` leaves no doubt of.

        A PASS vouches for each criterion that must be YES. A FAIL names none, unless there is
        only the one to blame.
        """
        if not self.trial.human_result:
            return None
        unknown = [_without_the_judge(verdict) for verdict in self.trial.verdicts]
        if_yes, if_no = (
            self._passes(replace(v, answer=answer) if i == at else v for i, v in enumerate(unknown))
            for answer in (Answer.YES, Answer.NO)
        )
        if if_yes is False or if_no is not False:
            return None
        if self.trial.human_result is Result.PASS:
            return True
        is_the_only_one_to_blame = if_yes is True
        return False if is_the_only_one_to_blame else None

    def _passes(self, verdicts: Iterable[Verdict]) -> bool | None:
        return _SETTLED.get(add_up(list(verdicts), self.allowed_misses))


def _without_the_judge(verdict: Verdict) -> Verdict:
    return replace(verdict, answer=Answer.UNSURE, gap=Gap.PERSON) if is_judged(verdict) else verdict


def is_for_a_judge(verdict: Verdict) -> bool:
    return verdict.by is not By.CODE and verdict.answer is not Answer.NOT_APPLICABLE


def labelled_outputs(results: Iterable[tuple[str, CaseResult]], *, is_log: bool) -> list[Labelled]:
    """Each labelled output once, from results given with their run's id, the newest run first.

    Of the times that an output was graded, the newest that had a judge is taken.
    """
    chosen: list[Labelled] = []
    places: dict[tuple[str, str], int] = {}
    marks: dict[tuple[str, str], Result | None] = {}
    for run, case in results:
        for trial in case.trials:
            names = [verdict.ref for verdict in trial.verdicts if verdict.ref]
            if is_log:
                # An older grading may hold a mark that has since been changed or rubbed out.
                mark = marks.setdefault((case.id, case.version), trial.human_result)
                trial = replace(trial, human_result=mark)
            output = Labelled(case.id, run, trial, case.allowed_misses)
            has_label = trial.human_result or any(verdict.overruled for verdict in trial.verdicts)
            if not has_label or not any(map(is_for_a_judge, output.own)):
                continue
            # A run from another machine has no evidence, but shares refs with the same output.
            if is_log or trial.evidence.turns:
                names.append(case.version if is_log else name_of_output(trial.evidence))
            keys = [(case.id, name) for name in names]
            place = next((places[key] for key in keys if key in places), len(chosen))
            places |= dict.fromkeys(keys, place)
            if place == len(chosen):
                chosen.append(output)
            elif _worth(output) > _worth(chosen[place]):
                chosen[place] = output
    return chosen


def _worth(output: Labelled) -> tuple[bool, bool, bool]:
    return output.was_judged, output.person_passed is not None, bool(output.trial.evidence.turns)


@dataclass(frozen=True, slots=True)
class Disagreement:
    """With no `criterion`, it is about the output's result, and no one criterion is to blame."""

    case: str
    run: str
    criterion: str
    judge: Answer | Result
    person: Answer | Result
    evidence: str
    note: str
    output: str


@dataclass(frozen=True, slots=True)
class Calibration:
    """`undecided` counts the outputs that a person settled and the judge did not."""

    overall: Agreement
    criteria: dict[str, Agreement]
    disagreements: Sequence[Disagreement]
    undecided: int


def compare(outputs: Sequence[Labelled]) -> Calibration:
    results: list[tuple[bool, bool]] = []
    answers: dict[str, list[tuple[bool, bool]]] = {}
    disagreements: list[Disagreement] = []
    undecided = 0
    for output in outputs:
        judge, person = output.judge_passed, output.person_passed
        if judge is not None and person is not None:
            results.append((judge, person))
        undecided += judge is None and person is not None
        for verdict in output.own:
            if verdict.text and is_for_a_judge(verdict):
                answers.setdefault(verdict.text, [])
        for own, said, _ in output.answers():
            if own.text:
                answers[own.text].append((own.answer is Answer.YES, said))
        disagreements += _disagreements(output)
    disagreements.sort(key=lambda found: found.judge not in (Answer.YES, Result.PASS))
    criteria = {text: Agreement.of(pairs) for text, pairs in answers.items()}
    return Calibration(Agreement.of(results), criteria, disagreements, undecided)


def _disagreements(output: Labelled) -> list[Disagreement]:
    case, run, text = output.case, output.run, output.trial.evidence.output
    found = [
        Disagreement(
            case,
            run,
            own.text,
            own.answer,
            Answer.YES if said else Answer.NO,
            own.evidence,
            tick.evidence if tick else f"A reviewer marked the output {output.trial.human_result}.",
            text,
        )
        for own, said, tick in output.answers()
        if said != (own.answer is Answer.YES)
    ]
    judge, person = output.judge_passed, output.person_passed
    if found or {judge, person} != {True, False}:
        return found
    telling = (v for v in output.own if (is_judged(v) if judge else v.answer is Answer.NO))
    evidence = "\n".join(f"{v.text} — {v.evidence}" for v in telling if v.text)
    judged, marked = (Result.PASS if passed else Result.FAIL for passed in (judge, person))
    return [Disagreement(case, run, "", judged, marked, evidence, "", text)]


@dataclass(frozen=True, slots=True)
class Contender:
    """One judge's showing. `cost_usd` is for judging `outputs`, and None if it has no price."""

    model: str
    prompt: str
    calibration: Calibration
    outputs: int
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Findings:
    """One agent's. `contest` is the judge in the settings and another, on the same outputs."""

    agent: str
    models: Sequence[str]
    calibration: Calibration
    contest: tuple[Contender, Contender] | None = None
