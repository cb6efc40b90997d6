import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.cases import Severity, Status, Trials, Written
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.verdicts import Result
from operator_evals.domain.workbook import Area
from operator_evals.golden import reading


@pytest.mark.parametrize(
    "header",
    [
        "ID|Input|Expected|Severity|Status",
        "Test ID|user_input|expectedResponse|SEVERITY:|status ",
        "id|Domanda|Risposta attesa|Gravità|Stato",
        "Identifiant|Entree|Réponse attendue|Gravité|Statut",
        "ID|Question|Answer|Severity (pick one)|Status",
    ],
)
def test_headers_are_known_by_their_synonyms(read, header):
    golden = read(header, "a|Hello|Hi|Critical|Draft")
    (case,) = golden.cases
    assert (case.id, case.input, case.expected) == ("a", "Hello", "Hi")
    assert (case.severity, case.status, golden.problems) == (Severity.CRITICAL, Status.DRAFT, ())


def test_the_plain_name_wins_and_the_other_column_is_a_variable(read):
    golden = read("Question|Input|notes|result|Eval result", "q|i|n|r|PASS")
    assert golden.cases[0].variables == {
        "question": "q",
        "input": "i",
        "notes": "n",
        "result": "r",
        "id": "i",
    }
    assert not golden.problems


@pytest.mark.parametrize("header", ["Question|Prompt", "Input|input"])
def test_a_tie_for_the_input_names_both_cells(read, errors, header):
    assert "in B1 could both be Input" in errors(read(header, "a|b"))["Cases!A1"]


def test_no_variable_holds_what_the_case_is_graded_on(read):
    golden = read(
        "Input|Expected|Ground truth|Example|Criteria|Criterion 2|Output|Human result|__expected",
        "hi|secret|secret|secret|Includes {{expected}}|Is secret|secret|secret|secret",
    )
    assert golden.cases[0].variables == {"input": "hi", "id": "hi"}
    assert golden.cases[0].criteria[1].question == "Includes secret"


def test_the_judge_is_never_shown_a_persons_verdict(read):
    checklist = ["The output is as good as a human result"]
    golden = read("Input|Output|Human result", "a|b|PASS", checklist=checklist, is_log=True)
    assert golden.cases[0].criteria[0].facts == {}


def test_a_missing_header_names_what_was_seen_and_the_setting(read, errors):
    message = errors(read("A title", "topic|tone", "cats|dry"))["Cases!A2"]
    assert '"topic", "tone"' in message
    assert 'input = "{{topic}}"' in message


def test_a_template_makes_the_input_from_variables(read, errors):
    golden = read("Topic|Tone", "cats|dry", "dogs|", input="On {{topic}}, {{Tone}}")
    assert golden.cases[0].input == "On cats, dry"
    assert list(errors(golden)) == ["Cases!B3"]


def test_a_fault_in_the_template_is_told_once(read, errors):
    lines = ("Topic|Tone|Expected", "a|b|c", "d|e|f")
    golden = read(*lines, input="{{topic}} {{tones}}")
    assert len(golden.problems) == 1
    assert 'Did you mean "tone"?' in golden.problems[0].text
    leak = read(*lines, input="{{topic}} {{expected}}")
    assert "must not see it" in errors(leak)["Cases!A1"]
    assert leak.cases[0].input == "a {{expected}}"


def test_placeholders_are_filled_and_other_braces_stay(read):
    golden = read(
        "Input|Event name|Expected",
        r'{{Event name}} {{7*7}} {{"a": 1}} \{{name}}|Gala {{x}}|At {{event_name}}',
    )
    assert golden.cases[0].input == 'Gala {{x}} {{7*7}} {{"a": 1}} {{name}}'
    assert (golden.cases[0].expected, golden.problems) == ("At Gala {{x}}", ())


def test_an_unknown_placeholder_names_its_cell_and_an_empty_one_the_empty_cell(read, errors):
    found = errors(read("Input|Event|Expected", "{{evnt}}|Gala", "{{event}}", "a|b|{{nope}}"))
    assert list(found) == ["Cases!A2", "Cases!B3", "Cases!C4"]
    assert 'Did you mean "event"?' in found["Cases!A2"]


def test_two_columns_of_one_name_matter_only_when_it_is_used(read, errors):
    assert not read("Input|Note|Note", "a|b|c").problems
    assert "column C" in errors(read("Input|Note|Note", "{{note}}|b|c"))["Cases!B1"]


@pytest.mark.parametrize(
    ("severity", "typed", "trials"),
    [
        ("", "", Trials(1, 1)),
        ("critical", "", Trials(3, 3)),
        ("critical", "1", Trials(1, 1)),
        ("-", "2 OF 3", Trials(2, 3)),
        ("", "2/3", Trials(2, 3)),
        ("", "2 su 3", Trials(2, 3)),
        ("", "5", Trials(5, 5)),
    ],
)
def test_trials(read, severity, typed, trials):
    golden = read("Input|Severity|Trials", f"a|{severity}|{typed}")
    assert (golden.cases[0].trials, golden.problems) == (trials, ())


@pytest.mark.parametrize("typed", ["2027-02-03", "2/3/2027", "03-Feb", "Feb 3", "02/03", "46421"])
def test_a_date_in_trials_says_what_to_type(read, errors, typed):
    message = errors(read("Input|Trials", f"a|{typed}"))["Cases!B2"]
    assert "is a date" in message
    assert "2 of 3" in message


def test_every_problem_is_told_at_once(read, errors):
    golden = read("Input|Severity|Trials|Status", "a|urgent|4 of 3", "b||101|open", "c||0")
    assert set(errors(golden)) == {"Cases!B2", "Cases!C2", "Cases!C3", "Cases!D3", "Cases!C4"}


def test_drafts_and_retired_cases_hold_up_no_run(read, errors, warnings):
    golden = read("Input|Severity|Status", "a|urgent|draft", "b|urgent|retired", "c")
    assert [case.status for case in golden.cases] == ["draft", "retired", "active"]
    assert (errors(golden), list(warnings(golden))) == ({}, ["Cases!B2"])


@pytest.mark.parametrize(("mark", "expected"), [("-", ""), ("N/A", "N/A")])
def test_a_dash_or_not_applicable_is_a_blank(read, mark, expected):
    golden = read("Input|ID|Scenario|Criteria|Trials|Status|Expected", ["a", *[mark] * 6])
    (case,) = golden.cases
    assert (case.id, case.scenario, case.expected) == ("a", Written(), expected)
    assert (len(case.criteria), golden.problems) == (1 + bool(expected), ())


def test_tags(read):
    assert read("Input|Tags", "a|one, two;one\nthree ").cases[0].tags == ("one", "two", "three")


def test_a_fault_is_an_error_only_where_a_run_would_use_it(read, errors):
    lines = ["Input|Expected|Venue|Status", "", "b", "{{venue}}", "d", "e|||retired", "f"]
    faults = dict.fromkeys([(1, 0), (2, 1), (3, 2), (4, 2), (5, 0)], "no stored value")
    assert errors(read(*lines, faults=faults)) == dict.fromkeys(
        ["Cases!A2", "Cases!B3", "Cases!C4"], "no stored value"
    )


def test_a_fault_in_a_column_that_a_criterion_mentions_is_an_error(read, errors):
    golden = read("Input|Venue", "a|#REF!", checklist=["Names the venue"], faults={(1, 1): "bad"})
    assert errors(golden) == {"Cases!B2": "bad"}


def test_a_row_without_input_is_never_skipped_in_silence(read, errors, warnings):
    golden = read("ID|Input|Expected|Done", "1|a", "2||b", "Refunds", "|||FALSE")
    assert len(golden.cases) == 1
    assert (list(errors(golden)), list(warnings(golden))) == (["Cases!B3"], ["Cases!B4"])


def test_a_row_of_totals_is_no_case(read, errors, warnings):
    beside = read("ID|Input|Price", "1|a|5", "Total||5")
    summed = read("Input|Price", "a|5", "Total|5", formulas=[(2, 1)])
    for golden in (beside, summed):
        assert (len(golden.cases), errors(golden), len(warnings(golden))) == (1, {}, 1)
    assert read("Input|Expected", "Total|5").cases[0].input == "Total"


def test_rows_numbered_in_advance_make_one_warning(read):
    (problem,) = read("ID|Input", "1|a", *map(str, range(2, 50))).problems
    assert not problem.is_error
    assert "47 more rows" in problem.text


def test_a_heading_merged_across_the_table_is_no_case(read, warnings):
    golden = read("Input|Expected", "Refunds|", "a|b", merges=[Area(1, 0, 1, 1)])
    assert ([case.id for case in golden.cases], list(warnings(golden))) == (["a"], ["Cases!A2"])


def test_rows_with_one_merged_input_are_one_case(read):
    golden = read(
        "Input|Criteria|Severity",
        "a|Is kind|minor",
        "|Is short|",
        "b|Is true|",
        checklist=[],
        merges=[Area(1, 0, 2, 0), Area(1, 2, 3, 2)],
    )
    assert [[each.text for each in case.criteria] for case in golden.cases] == [
        ["Is kind", "Is short"],
        ["Is true"],
    ]
    assert ([case.severity for case in golden.cases], golden.problems) == (["minor"] * 2, ())


def test_rows_that_share_a_merged_input_but_have_their_own_ids_stay_apart(read):
    golden = read("ID|Input", "1|a", "2|", merges=[Area(1, 1, 2, 1)])
    assert [(case.id, case.input) for case in golden.cases] == [("1", "a"), ("2", "a")]


def test_a_csv_row_that_is_too_wide_names_the_comma(read, errors):
    found = errors(read("Input|Expected", "a|Paris| in France", "b|c||", csv=True))
    assert list(found) == ["C2"]
    assert 'just before "in France"' in found["C2"]


def test_values_under_no_header_are_pointed_out(read, warnings):
    assert "no header" in warnings(read("Input", "a|note"))["Cases!B2"]


def test_a_second_table_is_never_misread_or_lost(read, errors, warnings):
    below = read("Input|Expected", "a|b", "", "Expected|Input", "d|c")
    assert "second header" in errors(below)["Cases!A4"]
    above = read("Input|Notes", "a", "b", "", "Input|Expected", "c|d")
    assert "taken for notes" in warnings(above)["Cases!A1"]


def test_a_scenario_needs_no_input(read):
    (case,) = read("Scenario|Persona|Setup|Order", "Wants {{order}}|angry|x = 1|O-4").cases
    assert (case.input, case.scenario) == ("", Written("Wants O-4", "book.xlsx, Cases!A2"))
    assert (case.persona.text, case.setup) == ("angry", Written("x = 1", "book.xlsx, Cases!C2"))


def test_a_log_has_its_evidence_and_one_trial(read):
    golden = read(
        "Question|Answer|Tool calls|Human result|Severity",
        'Hi {{name}}|Hello|[{"name": "look", "arguments": {"id": 1}}]|fail|critical',
        "b|Yes||✓",
        "c",
        is_log=True,
    )
    first, second, waiting = golden.cases
    assert (first.logged.requests, first.logged.output) == (("Hi {{name}}",), "Hello")
    assert first.logged.tool_calls == (ToolCall("look", {"id": 1}),)
    assert (first.human_result, first.trials, first.expected) == (Result.FAIL, Trials(), "")
    assert (second.logged.tool_calls, second.human_result) == (None, Result.PASS)
    assert (waiting.logged, golden.problems) == (None, ())


def test_an_unclear_human_result_names_its_cell(read, errors):
    golden = read("Input|Output|Human result", "a|b|x", is_log=True)
    assert "PASS or FAIL" in errors(golden)["Cases!C2"]


def test_a_case_with_nothing_to_check_is_a_warning_unless_a_person_graded_it(read, warnings):
    lines = ("Input|Output|Human result", "a|b|PASS", "c|d")
    assert list(warnings(read(*lines, checklist=[], is_log=True))) == ["Cases!A3"]
    assert "nor for 1 other case" in warnings(read(*lines, checklist=[]))["Cases!A2"]


def test_an_article_in_expected_suggests_example(read, warnings):
    assert "Example" in warnings(read("Input|Expected", "a|" + "word " * 200))["Cases!B2"]


def test_a_header_with_no_cases_is_an_error(read, errors):
    assert "no cases" in errors(read("Input|Expected"))["Cases!A1"]
    assert "no cases" in errors(read())["Cases!A1"]


def test_too_many_rows_are_refused(read, errors, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ROWS", 2)
    golden = read("Input", "a", "b", "c")
    assert not golden.cases
    assert "the limit is 2" in errors(golden)["Cases!A4"]


WORDS = "Input|ID|Expected|Criteria|Status|Trials|Scenario|Output|Tool calls|__expected|Eval why"
ODD = "|||a|{{a}}|{{input}}|{{}}|[{]|draft|Pass mark|regex:(|Criterion|Required|#|Expected tools"
ROWS = st.lists(st.lists(st.sampled_from(f"{WORDS}|{ODD}".split("|")), max_size=6), max_size=6)


@given(ROWS, ROWS, st.sampled_from(["", "{{a}}", "Go"]), st.booleans(), st.booleans())
def test_no_content_raises_and_a_sheet_without_errors_has_distinct_cases(
    read, rows, checklist, template, is_log, csv
):
    golden = read(*rows, checklist=checklist, input=template, is_log=is_log, csv=csv)
    if not any(problem.is_error for problem in golden.problems):
        assert 0 < len({case.id for case in golden.cases}) == len(golden.cases)
