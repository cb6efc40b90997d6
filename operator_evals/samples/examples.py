"""Which shipped files make up each example."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Example:
    """`tabs` gives the shipped CSV file for each tab, and `python` the sample agent."""

    agent: str
    workbook: str
    tabs: Mapping[str, str]
    python: str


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
}
