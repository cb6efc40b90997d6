"""Sheets that other tools' makers publish are read whole, or refused with their cause."""

import json

import pytest
from support.public_data import public

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.settings import GoogleSettings
from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source
from operator_evals.sheets.opening import open_workbook

NO_INPUT = "`input` setting"
# Each file's template, then why it is refused without the template and with it.
SHEETS = {
    "promptfoo-self-grading.csv": ("{{name}} asks: {{question}}", None, None),
    "promptfoo-simple-test.csv": ("{{body}}", NO_INPUT, '"fn:"'),
    "promptfoo-simple.xlsx": ("Say in {{language}}: {{body}}", NO_INPUT, None),
    "promptfoo-metadata.csv": ("Explain {{topic}}", NO_INPUT, None),
    "promptfoo-metadata.xlsx": ("Explain {{topic}}", NO_INPUT, None),
    "copilot-studio-workday.csv": ("Q: {{prompt}}", None, None),
    "copilot-studio-pytest.csv": ("Q: {{input_text}}", "double quotes", "double quotes"),
    "deepeval-goldens.csv": ("{{input}} ({{context}})", None, None),
    "deepeval-conversation-goldens.csv": ("About {{context}}", None, None),
    "ragas-weather-tool-calls.csv": ("Q: {{user_input}}", None, None),
    "ragas-discount.csv": ("{{customer_profile}}", NO_INPUT, None),
    "watsonx-no-header.tsv": ("{{story}}", "add a header row", "no header row"),
    "coze-chinese-excel-gb.csv": ("{{in}} {{繁体}}", None, None),
    "coze-chinese-quiz.csv": ("{{question}} {{选项A}}", None, None),
}


def index():
    entries = json.loads(public("data/golden-sheets/index.json").read_text(encoding="utf-8"))
    return {entry["file"]: entry for entry in entries}


def opened(name, tmp_path, **source):
    path = str(public(f"data/golden-sheets/{name}"))
    workbook = open_workbook(path, GoogleSettings(), tmp_path, patient=False)
    return read_golden_set(workbook.read(), Source(**source))


def test_every_published_sheet_is_tried():
    assert index().keys() == SHEETS.keys()


@pytest.mark.parametrize("with_template", [False, True])
@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_is_read_whole_or_refused_with_its_cause(name, with_template, tmp_path):
    template, *causes = SHEETS[name]
    try:
        golden = opened(name, tmp_path, input=template if with_template else "")
    except WorkbookError as error:
        golden, errors = None, [str(error)]
    else:
        errors = [problem.text for problem in golden.problems if problem.is_error]
    if cause := causes[with_template]:
        assert errors
        assert all(cause in error for error in errors)
    else:
        assert errors == []
        assert len({case.id for case in golden.cases}) == index()[name]["data_rows"]


def test_deepeval_goldens_are_a_log_whose_calls_are_the_expected_ones(tmp_path):
    cases = opened("deepeval-goldens.csv", tmp_path, is_log=True).cases
    assert len(cases) == 15
    assert {case.criteria[1].check.decide(case.logged).answer for case in cases} == {"YES"}
    assert all(case.expected == case.logged.output for case in cases)


def test_deepeval_conversations_are_scenarios_with_a_persona_and_an_outcome(tmp_path):
    cases = opened("deepeval-conversation-goldens.csv", tmp_path).cases
    assert {
        (case.input, bool(case.scenario.text and case.persona.text and case.expected))
        for case in cases
    } == {("", True)}
