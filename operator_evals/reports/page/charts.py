"""Trends, worked out as coordinates for inline SVG."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from operator_evals.domain.drift import Measure
from operator_evals.domain.overview import AgentReport
from operator_evals.domain.text import percent

_LEFT, _RIGHT, _TOP, _FLOOR = 6, 194, 7, 57
_TITLES = {
    Measure.LENGTH: "Output length",
    Measure.LATENCY: "Latency",
    Measure.TOKENS: "Tokens",
    Measure.COST: "Agent's cost",
    Measure.ERRORS: "Crashes and errors",
}


@dataclass(frozen=True, slots=True)
class Dot:
    x: float
    y: float
    when: str
    value: str


@dataclass(frozen=True, slots=True)
class Chart:
    """`usual` is set where the measure has drifted."""

    title: str
    dots: Sequence[Dot]
    usual: str = ""


def charts(agent: AgentReport) -> Iterator[Chart]:
    """The share of cases that passed, then each measure that has been more than nothing."""
    if len(agent.trend) < 2:
        return
    shares = [(point.when, point.run.passed / max(point.run.cases, 1)) for point in agent.trend]
    yield Chart("Cases passed", _dots(shares, 1, percent))
    usual = {flag.measure: flag.measure.shown(flag.usual) for flag in agent.overview.drift.flags}
    for measure, title in _TITLES.items():
        values = [(p.when, p.measures[measure]) for p in agent.trend if measure in p.measures]
        top = max((value for _, value in values), default=0)
        if len(values) > 1 and measure.shown(top) != measure.shown(0):
            yield Chart(title, _dots(values, top, measure.shown), usual.get(measure, ""))


def _dots(
    values: Sequence[tuple[str, float]], top: float, shown: Callable[[float], str]
) -> list[Dot]:
    """The scale starts at zero, so that noise looks as small as it is."""
    step = (_RIGHT - _LEFT) / (len(values) - 1)
    return [
        Dot(
            round(_LEFT + at * step, 1),
            round(_FLOOR - (_FLOOR - _TOP) * value / top, 1),
            when,
            shown(value),
        )
        for at, (when, value) in enumerate(values)
    ]
