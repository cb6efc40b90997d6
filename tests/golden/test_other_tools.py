import json

import pytest

from operator_evals.domain.evidence import Evidence, ToolCall, Turn


def answers(golden, output, **seen):
    assert not [problem for problem in golden.problems if problem.is_error]
    evidence = Evidence((Turn("user", "a"), Turn("assistant", output)), **seen)
    return [each.check.decide(evidence).answer for each in golden.cases[0].criteria]


@pytest.mark.parametrize(
    ("cell", "passes", "fails"),
    [
        ("contains: algorithm", "Two algorithms", "Algorithm"),
        ("icontains:Ahoy", "ahoy!", "hello"),
        ("not-contains:{{topic}}", "Cats", "bobcats"),
        ('contains-any:"a, b",c', "a, b", "a b"),
        ("icontains-all:A, b", "a B", "a"),
        ("not-contains-any:x,y", "z", "y"),
        ("Paris", "Paris\n", "paris"),
        ("note: Paris", "note: Paris", "Paris"),
        ("equals:4", "4", "4."),
        ("starts-with:Yes", "Yes, sure", "yes"),
        (r"regex:^A\d{2}/b", "A12/b", "a12/b"),
        ("not-regex:[0-9]", "none", "1"),
        ("is-json", "{}", "{"),
    ],
)
def test_a_promptfoo_assertion_keeps_its_meaning(read, cell, passes, fails):
    golden = read("Input|topic|__expected", ["a", "cats", cell], checklist=[])
    assert answers(golden, passes) + answers(golden, fails) == ["YES", "NO"]


def test_promptfoo_latency_is_in_milliseconds(read):
    golden = read("Input|__expected", "a|latency(1500)", checklist=[])
    assert answers(golden, "b", seconds=1.4) + answers(golden, "b", seconds=1.6) == ["YES", "NO"]


def test_a_rubric_goes_to_the_judge_even_if_code_knows_the_sentence(read):
    golden = read("Input|topic|__expected2", "a|cats|llm-rubric:Includes {{topic}}", checklist=[])
    (criterion,) = golden.cases[0].criteria
    assert (criterion.check, criterion.question) == (None, "Includes cats")


@pytest.mark.parametrize(
    ("cell", "named"),
    [
        ("fn:output.length > 1", '"fn:"'),
        ("python: file://check.py", '"python:"'),
        ("file://check.js", '"file:"'),
        ("contains:file://words.txt", '"file:"'),
        ("similar(0.8):Hello", '"similar"'),
        ("not-is-refusal", '"is-refusal"'),
        ("contains-json", '"contains-json"'),
        ("cost(0.01)", '"cost"'),
        ("is-json:{}", "schema"),
        ("contains:", "nothing to check"),
    ],
)
def test_a_kind_that_we_lack_is_named(read, errors, cell, named):
    assert named in errors(read("Input|__expected", ["a", cell]))["Cases!B2"]


def test_promptfoo_columns_that_we_do_not_use_are_pointed_out(read, errors, warnings):
    golden = read(
        "Input|__metadata:tags[]|__description|__config:__expected:threshold|__prefix|__suffix",
        r"a|one,two\,three|First|0.9|Say|",
    )
    assert golden.cases[0].tags == ("one", "two,three")
    assert (list(warnings(golden)), list(errors(golden))) == (["Cases!D1"], ["Cases!E1"])


@pytest.mark.parametrize("cell", ['[{"name": "look", "inputParameters": {"q": "x"}}]', "look"])
def test_deepeval_expects_tools_by_name(read, cell):
    golden = read("input|expected_tools", ["a", cell], checklist=[])
    assert answers(golden, "b", tool_calls=(ToolCall("look", {"q": "other"}),)) == ["YES"]
    assert answers(golden, "b", tool_calls=()) == ["NO"]
    assert answers(golden, "b") == ["UNSURE"]


def test_ragas_expects_the_arguments_too(read):
    arguments = {"city": 'Paris, "FR"', "days": 2, "units": ["c"], "note": "", "exact": True}
    cell = json.dumps([{"name": "weather", "args": arguments}])
    golden = read("user_input|reference_tool_calls", ["a", cell], checklist=[])
    assert answers(golden, "b", tool_calls=(ToolCall("weather", arguments),)) == ["YES"]
    wrong = ToolCall("weather", {**arguments, "city": "Paris"})
    assert answers(golden, "b", tool_calls=(wrong,)) == ["NO"]


def test_an_empty_list_of_reference_calls_means_none(read):
    golden = read("user_input|reference_tool_calls", "a|[]", checklist=[])
    assert answers(golden, "b", tool_calls=(ToolCall("look"),)) == ["NO"]


@pytest.mark.parametrize(
    ("method", "passes", "fails"),
    [("ExactMatch", "Paris", "In Paris"), ("Partial match", "in paris", "Rome")],
)
def test_copilot_studios_text_methods_are_decided_by_code(read, method, passes, fails):
    golden = read("Prompt|Expected response|Test Method Type", f"a|Paris|{method}", checklist=[])
    assert answers(golden, passes) + answers(golden, fails) == ["YES", "NO"]


def test_an_unknown_test_method_is_named(read, errors):
    golden = read("Prompt|Expected response|Test Method Type", "a|b|CapabilityUse")
    assert '"CapabilityUse"' in errors(golden)["Cases!C2"]
