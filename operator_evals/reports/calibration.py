"""The judge's agreement with reviewers, in sentences and as JSON."""

from dataclasses import asdict

from operator_evals.calibration import (
    FEWEST_LABELS,
    FEWEST_OF_EACH_ANSWER,
    Advice,
    Agreement,
    Calibration,
    Contender,
    Disagreement,
    Findings,
)
from operator_evals.domain.text import count, excerpt
from operator_evals.reports.as_json import Json
from operator_evals.reports.terminal import money, say, table

_MOST_CRITERIA = 20
_MOST_DISAGREEMENTS = 10
_FIGURES = ("Labels", "Agreement", "Kappa (95%)", "False passes", "False fails")
_URGENCY = (Advice.REWORD, Advice.LEAVE, Advice.LABEL_MORE)


def as_json(findings: Findings) -> Json:
    found = {"agent": findings.agent, "models": findings.models, **_json(findings.calibration)}
    if findings.contest:
        found["judges"] = [
            {
                "model": judge.model,
                "judge_prompt": judge.prompt or None,
                "outputs": judge.outputs,
                "cost_usd": judge.cost_usd,
                "cost_is_estimate": judge is findings.contest[0],
                **_json(judge.calibration),
            }
            for judge in findings.contest
        ]
    return found


def _json(calibration: Calibration) -> Json:
    return {
        **_figures_json(calibration.overall),
        "undecided": calibration.undecided,
        "criteria": [
            {"text": text, **_figures_json(each), "advice": each.advice, "says": _advice(each)}
            for text, each in calibration.criteria.items()
        ],
        "disagreements": [asdict(each) for each in calibration.disagreements],
    }


def _figures_json(agreement: Agreement) -> Json:
    return {
        "n": agreement.n,
        "agreement": agreement.share,
        "kappa": agreement.kappa,
        "kappa_interval": agreement.kappa_interval,
        "false_passes": agreement.false_passes,
        "false_fails": agreement.false_fails,
    }


def show(findings: Findings) -> None:
    """In a contest, the criteria and disagreements shown are the other judge's."""
    say()
    say(_headline(findings))
    shown = findings.calibration
    if shown.undecided and shown.overall.n:
        say(f"Left out: {count(shown.undecided, 'output')} that the judge did not decide.")
    if findings.contest:
        _show_contest(*findings.contest)
        shown = findings.contest[1].calibration
    if shown.overall.n or any(each.n for each in shown.criteria.values()):
        _show_criteria(shown)
    if shown.disagreements:
        say(f"\n{count(len(shown.disagreements), 'disagreement')}, false passes first:")
        for each in shown.disagreements[:_MOST_DISAGREEMENTS]:
            _show_disagreement(each)
        if more := len(shown.disagreements[_MOST_DISAGREEMENTS:]):
            say(f"\n… and {more:,} more. --json has them all.")


def _headline(findings: Findings) -> str:
    overall, name = findings.calibration.overall, findings.agent
    if not overall.n and (undecided := findings.calibration.undecided):
        return (
            f"{name}: people settled {count(undecided, 'output')}, and the judge decided none of "
            "them. With a key, run regrade, or try a judge with --model."
        )
    if not overall.n:
        return (
            f"{name}: no output has both the judge's result and a person's yet. After a run, "
            "answer the spot checks in Eval review, or fill in Human result in a log."
        )
    models = f" ({', '.join(findings.models)})" if findings.models else ""
    passes = count(overall.false_passes, "false pass", "false passes")
    kappa = "cannot be worked out" if overall.kappa is None else f"(95%) is {_kappa(overall)}"
    caution = f"\n{_too_few(overall)}" if overall.advice is Advice.LABEL_MORE else ""
    return (
        f"{name}: the judge{models} agrees with people on {overall.share:.1%} of "
        f"{count(overall.n, 'output')}.\nKappa {kappa}. {passes} and "
        f"{count(overall.false_fails, 'false fail')}.{caution}"
    )


def _kappa(agreement: Agreement) -> str:
    if not (interval := agreement.kappa_interval):
        return "-"
    return f"{agreement.kappa:z.3f} ({interval[0]:z.2f} to {interval[1]:z.2f})"


def _figures(agreement: Agreement) -> list[str]:
    return [
        f"{agreement.n:,}",
        f"{agreement.share:.1%}" if agreement.n else "-",
        _kappa(agreement),
        f"{agreement.false_passes:,}",
        f"{agreement.false_fails:,}",
    ]


def _show_contest(usual: Contender, other: Contender) -> None:
    say(f"\nOn the same {count(other.outputs, 'output')}:")
    rows = [
        [
            f"{role}: {judge.model}" + (f", {judge.prompt}" if judge.prompt else ""),
            *_figures(judge.calibration.overall),
            f"{judge.calibration.undecided:,}",
            (about if judge.cost_usd is not None else "") + money(judge.cost_usd),
        ]
        for role, about, judge in (("Now", "about ", usual), ("Tried", "", other))
    ]
    table(("Judge", *_FIGURES, "Undecided", "Cost"), rows)
    say("No result was changed. What follows is about the judge that was tried.")


def _show_criteria(calibration: Calibration) -> None:
    ranked = sorted(
        calibration.criteria.items(), key=lambda item: (_URGENCY.index(item[1].advice), -item[1].n)
    )
    if not (shown := ranked[:_MOST_CRITERIA]):
        return
    say()
    table(("Criterion", *_FIGURES), [[excerpt(text, 40), *_figures(each)] for text, each in shown])
    say()
    for text, each in shown:
        say(f'"{excerpt(text, 100)}": {_advice(each)}')
    if more := len(ranked) - len(shown):
        say(f"… and {count(more, 'more criterion', 'more criteria')}. --json has them all.")


def _advice(agreement: Agreement) -> str:
    if agreement.advice is Advice.LEAVE:
        return "This can be left to the judge."
    if agreement.advice is Advice.LABEL_MORE:
        return _too_few(agreement)
    if agreement.false_passes > agreement.false_fails:
        did, wrongly, of, people = "passed", agreement.false_passes, agreement.people_no, "failed"
    else:
        did, wrongly, of, people = "failed", agreement.false_fails, agreement.people_yes, "passed"
    return f"This needs rewording. The judge {did} {wrongly:,} of the {of:,} that people {people}."


def _too_few(agreement: Agreement) -> str:
    start = "Too few labels to tell"
    if agreement.n < FEWEST_LABELS:
        return f"{start}: there {'is' if agreement.n == 1 else 'are'} {agreement.n}."
    fewest, answer, kind = min(
        (agreement.people_no, "NO", "bad"), (agreement.people_yes, "YES", "good")
    )
    if fewest < FEWEST_OF_EACH_ANSWER:
        said = f"only {fewest} of them" if fewest else "none of them"
        return f"{start}: {said} said {answer}, which proves little. It needs some {kind} outputs."
    return f"{start}: the judge may or may not be good enough."


def _show_disagreement(found: Disagreement) -> None:
    say(f"\n{excerpt(found.case, 60)}: the judge said {found.judge}, and a person {found.person}.")
    lines = {
        "Criterion": found.criterion,
        "Output": found.output,
        "Judge": found.evidence,
        "Person": found.note,
    }
    for label, text in lines.items():
        if text:
            say(f"  {label + ':':11}{excerpt(text, 300)}")
