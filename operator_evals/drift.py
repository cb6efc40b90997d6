"""Whether a measure has moved further than its own noise explains. docs/drift.md has the method."""

from collections.abc import Hashable, Mapping, Sequence
from datetime import timedelta
from math import comb, fsum, hypot, log, sqrt
from statistics import fmean, median, stdev

from operator_evals.domain.drift import Flag, Measure
from operator_evals.domain.events import Event, Scope

FEWEST_RUNS = 3
MOST_CASES = 300
"""A larger run is judged on a sample of this size."""

_WEEKS = timedelta(weeks=8, days=1)
_SPREAD_RUNS = 8
_NOISE_WIDTHS = 2.4
_SMALLEST_FACTOR = 1.75
_SMALLEST_SLOWING = 2
_SMALLEST_CHANGE = {
    Measure.TOKENS: 20,
    Measure.LATENCY: 0.25,
    Measure.LENGTH: 4,
    Measure.ERRORS: 0.15,
    Measure.COST: 0.0002,
}
_SUBJECTS = {Measure.TOKENS: "Token use", Measure.LENGTH: "Output length"}
_ONLY_RISES = (Measure.LATENCY, Measure.ERRORS, Measure.COST)
_STRAY_ERRORS = 0.025
_TOO_UNLIKELY = 0.007
_MAD_TO_SIGMA = 1.4826


def called_the_agent(run: Event) -> bool:
    """Whether the run has outputs of its own, and ran to its end."""
    is_live = run.scope is Scope.ALL or (run.scope is Scope.SOME and bool(run.agent_version))
    return (is_live or run.scope is Scope.LOG) and not run.stopped


def baseline(latest: Event, earlier: Sequence[Event]) -> list[Event]:
    """The runs that say what is usual, oldest first, of those before the latest.

    They are spread over weeks, so that an agent that runs hourly does not get used to a change
    before anyone has read about it.
    """
    alike = [run for run in earlier if (run.scope is Scope.LOG) == (latest.scope is Scope.LOG)]
    whole = [run for run in alike if run.scope is not Scope.SOME]
    runs = whole if len(whole) >= FEWEST_RUNS else alike
    since = f"{latest.at - _WEEKS:%Y%m%d}"
    runs = max(runs[-_SPREAD_RUNS:], [run for run in runs if run.id >= since], key=len)
    older, newest = runs[:-FEWEST_RUNS], runs[-FEWEST_RUNS:]
    kept = min(len(older), _SPREAD_RUNS)
    return [*(older[step * len(older) // kept] for step in range(kept)), *newest]


def compare(
    measure: Measure, latest: Sequence[float], earlier: Sequence[Sequence[float]]
) -> Flag | None:
    """Compare a sample with earlier samples of other outputs, such as a week with those before.

    A value of `ERRORS` is 1 or 0. With fewer than `FEWEST_RUNS` earlier samples, None.
    """
    earlier = [sample for sample in earlier if sample]
    if not latest or len(earlier) < FEWEST_RUNS:
        return None
    usual = median(map(fmean, earlier))
    if measure is Measure.ERRORS:
        return _errors(latest, usual)
    logs = [[_log(measure, value) for value in sample] for sample in earlier]
    levels = [_level(sample) for sample in logs]
    centre = median(levels)
    pooled = [value for sample in logs for value in sample]
    scatter = stdev(pooled) * sqrt(1 / len(latest) + 1 / len(pooled))
    shift = _level([_log(measure, value) for value in latest]) - centre
    return _flag(measure, usual, fmean(latest), shift, max(scatter, _spread(levels)))


def compare_cases[Key: Hashable](
    measure: Measure, latest: Mapping[Key, float], earlier: Sequence[Mapping[Key, float]]
) -> Flag | None:
    """Compare each case with its own past. Those with too short a past are left out."""
    pasts = {case: [run[case] for run in earlier if case in run] for case in latest}
    usual = {case: median(past) for case, past in pasts.items() if len(past) >= FEWEST_RUNS}
    if not usual:
        return None
    values = [latest[case] for case in usual]
    if measure is Measure.ERRORS:
        samples = [[run[case] for case in usual if case in run] for run in earlier]
        return compare(measure, values, samples)

    def moves(run: Mapping[Key, float]) -> list[float]:
        return [_log(measure, run[c]) - _log(measure, usual[c]) for c in usual if c in run]

    before = [moved for run in earlier if (moved := moves(run))]
    levels = [_level(moved) for moved in before]
    # A case's own scatter is what is left once its run's level is set aside.
    own = [abs(m - level) for moved, level in zip(before, levels, strict=True) for m in moved]
    noise = hypot(_spread(levels), fmean(own) / sqrt(len(usual)))
    return _flag(measure, fmean(usual.values()), fmean(values), _level(moves(latest)), noise)


def what_changed(before: Event, latest: Event) -> str:
    """What the two runs' versions say about a cause."""
    if latest.scope is Scope.LOG:
        return "A log does not show whether the model or the prompt changed."
    are_whole = before.scope is latest.scope is Scope.ALL
    both_judged = before.judge_model and latest.judge_model
    both_known = before.agent_model and latest.agent_model
    differences = {
        f"the agent's model, from {before.agent_model} to {latest.agent_model}": (
            both_known and before.agent_model != latest.agent_model
        ),
        f"the agent's {'' if both_known else 'model, '}prompt or address": (
            before.agent_setup != latest.agent_setup
            if both_known
            else before.agent_version != latest.agent_version
        ),
        "the cases or their criteria": are_whole and before.cases_version != latest.cases_version,
        "the judge's model": both_judged and before.judge_model != latest.judge_model,
    }
    if changed := [name for name, differs in differences.items() if differs]:
        return f"Changed in between: {'; '.join(changed)}."
    return (
        "The model, prompt and cases are unchanged as far as we can see, "
        "but we cannot see behind a URL or inside a program."
    )


def _log(measure: Measure, value: float) -> float:
    return log(max(value, _SMALLEST_CHANGE[measure] / 25))


def _level(values: Sequence[float]) -> float:
    """The mean without the highest and lowest fifth, so that one slow call moves nothing."""
    cut = (len(values) + 2) // 5
    return fmean(sorted(values)[cut : len(values) - cut])


def _spread(levels: Sequence[float]) -> float:
    """How much runs differ, unmoved by the few that follow a real change."""
    centre = median(levels)
    return _MAD_TO_SIGMA * sorted(abs(level - centre) for level in levels)[(len(levels) - 1) // 2]


def _flag(measure: Measure, usual: float, latest: float, shift: float, noise: float) -> Flag | None:
    factor = _SMALLEST_SLOWING if measure is Measure.LATENCY else _SMALLEST_FACTOR
    change = latest - usual if shift > 0 else usual - latest
    if (
        abs(shift) < max(log(factor), _NOISE_WIDTHS * noise)
        or change < _SMALLEST_CHANGE[measure]
        or (shift < 0 and measure in _ONLY_RISES)
    ):
        return None
    subject = _SUBJECTS.get(measure, measure.capitalize())
    numbers = f"from a usual {measure.shown(usual)} to {measure.shown(latest)}"
    verb = "rose" if shift > 0 else "fell"
    return Flag(measure, usual, latest, f"{subject} {verb} {numbers}, on average.")


def _errors(latest: Sequence[float], usual: float) -> Flag | None:
    share, size = fmean(latest), min(len(latest), MOST_CASES)
    rate = max(usual, _STRAY_ERRORS)
    by_chance = fsum(
        comb(size, errors) * rate**errors * (1 - rate) ** (size - errors)
        for errors in range(round(share * size), size + 1)
    )
    if share - usual < _SMALLEST_CHANGE[Measure.ERRORS] or by_chance > _TOO_UNLIKELY:
        return None
    sentence = f"Crashes and errors rose from a usual {usual:.0%} to {share:.0%}."
    return Flag(Measure.ERRORS, usual, share, sentence)
