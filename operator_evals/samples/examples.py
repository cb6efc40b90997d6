"""Which shipped files make up each example."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Example:
    """`tabs` gives the shipped CSV file for each tab, and `python` the sample agent.

    `candidate` is a flawed version of that agent, on which to try the gate.
    """

    agent: str
    workbook: str
    tabs: Mapping[str, str]
    python: str
    candidate: str = ""


EXAMPLES = {
    "events": Example(
        "event-promoter",
        "golden_sets/events.xlsx",
        {"Cases": "golden_sets/events.csv", "Checklist": "checklists/events.csv"},
        "operator_evals.samples.promoter:write_post",
    ),
    "blog": Example(
        "blog-writer",
        "golden_sets/blog.xlsx",
        {"Cases": "golden_sets/blog.csv", "Checklist": "checklists/blog.csv"},
        "operator_evals.samples.blogger:write_article",
    ),
    "refunds": Example(
        "refund-desk",
        "golden_sets/refunds.xlsx",
        {
            "Cases": "golden_sets/refunds.csv",
            "Checklist": "checklists/refunds.csv",
            "Tools": "golden_sets/refunds-tools.csv",
            "Records": "golden_sets/refunds-records.csv",
            "Gate": "checklists/gate.csv",
        },
        "operator_evals.samples.refunds:answer",
        "operator_evals.samples.flawed_refunds:refunds_but_says_escalated",
    ),
}
