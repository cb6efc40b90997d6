"""The manual's table of forms. Run this file to write it again."""

import re
from pathlib import Path

import pytest

from operator_evals.criteria.forms import FORMS
from operator_evals.criteria.reading import read_criterion, recognise

PAGE = Path(__file__).parents[2] / "docs" / "criteria.md"
VARIABLES = {"ticket_url": "https://example.com/t", "competitor": "Acme", "name": "Ann"}


def fresh_page():
    rows = ["| Write | Meaning | Reads |", "|---|---|---|"]
    for form in FORMS:
        examples = "<br>".join(f"`{example}`" for example in form.examples)
        rows.append(f"| {examples} | {form.meaning} | {form.reads} |")
    return re.sub(
        r"(?s)(<!-- Generated .*?-->\n).*(<!-- End )",
        lambda marks: "\n".join([marks[1], *rows, "", marks[2]]),
        PAGE.read_text(encoding="utf-8"),
    )


def test_the_table_of_forms_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == fresh_page(), f"Run: python {__file__}"


@pytest.mark.parametrize(
    ("example", "form"), [(example, form) for form in FORMS for example in form.examples]
)
def test_each_example_has_its_own_form(example, form):
    assert recognise(example).form is form
    assert read_criterion(example, VARIABLES, {}).check is not None


def test_the_opening_table_says_rightly_who_decides():
    opening = PAGE.read_text(encoding="utf-8").partition("## ")[0]
    pairs = re.findall(r"\| `(.+)` \| `(.+)` \|", opening)
    assert pairs
    for by_code, by_judge in pairs:
        assert read_criterion(by_code, {}, {}).check is not None
        assert read_criterion(by_judge, {}, {}).check is None


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), encoding="utf-8", newline="\n")
