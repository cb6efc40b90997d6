"""Seeded histories of a noisy agent, with and without a planted shift."""

import random
from math import exp

from operator_evals.domain.drift import Measure
from operator_evals.drift import compare, compare_cases

SHIFTS = {
    "Tokens × 3": (Measure.TOKENS, 3),
    "Length ÷ 3": (Measure.LENGTH, 1 / 3),
    "Latency × 3": (Measure.LATENCY, 3),
    "Cost × 3": (Measure.COST, 3),
    "Half crash": (Measure.ERRORS, None),
}
# The typical value, the range of lognormal sigma for a call and for a run, and the outliers' share.
_NOISE = {
    Measure.TOKENS: (1500, (0.05, 0.35), (0, 0.08), 0.02),
    Measure.LENGTH: (200, (0.05, 0.35), (0, 0.08), 0.02),
    Measure.LATENCY: (4, (0.15, 0.45), (0.05, 0.25), 0.05),
}


def history(seed, cases=None, runs=None, noise=1, is_log=False):
    """Each measure's runs, the latest last. A run maps its cases to their values."""
    chance = random.Random(seed)
    cases, runs = cases or chance.randint(5, 50), (runs or chance.randint(3, 11)) + 1
    found = {}
    for measure, (typical, of_call, of_run, outliers) in _NOISE.items():
        call, swing = chance.uniform(*of_call) * noise, chance.uniform(*of_run) * noise
        sizes, found[measure] = [], []
        for _ in range(runs):
            if is_log or not sizes:
                sizes = [typical * chance.lognormvariate(0, 0.5) for _ in range(cases)]
            level = chance.gauss(0, swing)
            odd = [chance.uniform(3, 10) if chance.random() < outliers else 1 for _ in sizes]
            values = (
                s * o * exp(chance.gauss(level, call)) for s, o in zip(sizes, odd, strict=True)
            )
            found[measure].append(dict(enumerate(values)))
    found[Measure.COST] = [
        {case: tokens * 6e-6 for case, tokens in run.items()} for run in found[Measure.TOKENS]
    ]
    crashes = chance.uniform(0, 0.03) * noise
    found[Measure.ERRORS] = [
        {case: float(chance.random() < crashes) for case in range(cases)} for _ in range(runs)
    ]
    return found


def rates(seeds, **setting):
    """The share of steady weeks with a flag on any measure, and the share caught of each shift."""

    def is_flagged(measure, latest, earlier):
        if setting.get("is_log"):
            return bool(compare(measure, [*latest.values()], [[*r.values()] for r in earlier]))
        return bool(compare_cases(measure, latest, earlier))

    steady, caught = 0, dict.fromkeys(SHIFTS, 0)
    for seed in seeds:
        found = history(seed, **setting)
        steady += any(is_flagged(measure, runs[-1], runs[:-1]) for measure, runs in found.items())
        for name, (measure, factor) in SHIFTS.items():
            *earlier, latest = found[measure]
            moved = {c: v * factor if factor else max(v, 1 - c % 2) for c, v in latest.items()}
            caught[name] += is_flagged(measure, moved, earlier)
    return steady / len(seeds), {name: times / len(seeds) for name, times in caught.items()}
