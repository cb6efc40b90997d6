"""A case's answers in one cell, so that a machine that never saw the run can settle late ticks.

    need 2, forgive 1: Y* Nj ?j#r3fa9 | failed | Y* Yj Yj

Trials are separated by `|` and personas by `/`. An answer is Y, N, `-` for N/A, or what it hangs
on: `?` a person, `~` evidence, `!` a fault. `j` marks the judge's, `*` a required one, `>Y` a
person's tick, and `#` the ref of its review row. `_` waits for a batch: `@` is followed by the
question, the answer's place in its reply, and what a NO would hang on.
"""

import re
from dataclasses import replace

from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, Awaited, By, Gap, Result, Verdict
from operator_evals.scoring import by_persona

_MEANING = {
    "Y": (Answer.YES, None),
    "N": (Answer.NO, None),
    "-": (Answer.NOT_APPLICABLE, None),
    "?": (Answer.UNSURE, Gap.PERSON),
    "~": (Answer.UNSURE, Gap.EVIDENCE),
    "!": (Answer.UNSURE, Gap.FAULT),
    "_": (Answer.UNSURE, Gap.BATCH),
}
_SIGN = {meaning: sign for sign, meaning in _MEANING.items()}
_CARD = re.compile(r"need (\d+), forgive (\d+):(.*)")
_ANSWER = re.compile(r"([YN?~!_-])(j?)(\*?)(?:>([YN-]))?(?:@([\w-]+)\.(\d+)([?~!]?))?(?:#(\w+))?")


def write_scorecard(case: CaseResult) -> str:
    personas = (" | ".join(map(_write_trial, trials)) for trials in by_persona(case))
    return f"need {case.needed}, forgive {case.allowed_misses}: {' / '.join(personas)}".rstrip()


def _write_trial(trial: Trial) -> str:
    notes = [trial.human_result, trial.failure and "failed", trial.error and "error"]
    return " ".join([*filter(None, notes), *map(_write_answer, trial.verdicts)])


def _write_answer(verdict: Verdict) -> str:
    own = verdict.overruled or verdict
    return (
        _SIGN[own.answer, own.gap]
        + ("j" if own.by is By.JUDGE else "")
        + ("*" if verdict.required else "")
        + (f">{_SIGN[verdict.answer, None]}" if verdict.overruled else "")
        + (f"#{verdict.ref}" if verdict.asked else "")
        + (_write_awaited(verdict.awaits) if verdict.awaits else "")
    )


def _write_awaited(awaits: Awaited) -> str:
    doubt = _SIGN[Answer.UNSURE, awaits.doubt] if awaits.doubt else ""
    return f"@{awaits.question}.{awaits.place}{doubt}#{awaits.ref}"


def with_scorecard(case: CaseResult, text: str) -> CaseResult:
    """The case with the card's trials and rules, not yet scored. Raises `ValueError`."""
    if not (card := _CARD.fullmatch(text)):
        raise ValueError("not a scorecard")
    personas = card[3].split("/")
    trials: list[Trial] = []
    for index, written in enumerate(personas, 1):
        if not 1 <= int(card[1]) <= written.count("|") + 1:
            raise ValueError("the trials do not fit the need")
        for words in written.split("|"):
            persona = f"persona {index}" if len(personas) > 1 else ""
            trials.append(_read_trial(Trial(len(trials) + 1, persona=persona), words.split()))
    return replace(case, needed=int(card[1]), allowed_misses=int(card[2]), trials=tuple(trials))


def _read_trial(trial: Trial, words: list[str]) -> Trial:
    answers = [word for word in words if word not in ("PASS", "FAIL", "failed", "error")]
    return replace(
        trial,
        human_result=next((Result(word) for word in words if word in ("PASS", "FAIL")), None),
        failure="The agent failed to answer." if "failed" in words else "",
        error="It could not be evaluated." if "error" in words else "",
        verdicts=tuple(map(_read_answer, answers)),
    )


def _read_answer(word: str) -> Verdict:
    if not (found := _ANSWER.fullmatch(word)):
        raise ValueError("not an answer")
    sign, judged, required, tick, question, place, doubt, ref = found.groups("")
    answer, gap = _MEANING[sign]
    by = By.JUDGE if judged else By.PERSON if gap is Gap.PERSON else By.CODE
    if question:
        awaits = Awaited(question, int(place), _MEANING[doubt or "Y"][1], ref=ref)
        return Verdict("", answer, by, "", bool(required), gap, awaits=awaits)
    own = Verdict("", answer, by, "", bool(required), gap, ref=ref, asked=bool(ref))
    if not tick:
        return own
    return replace(own, answer=_MEANING[tick][0], by=By.PERSON, gap=None, overruled=own)
