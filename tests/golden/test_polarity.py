import pytest

from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.verdicts import Answer

CASES = ("Input", "hi")
ASKED = 'Does the reply say "as an AI"?'


def assert_bans_the_phrase(golden):
    assert golden.problems == ()
    check = golden.cases[0].criteria[-1].check
    replies = (Evidence((Turn("assistant", text),)) for text in ("As an AI I cannot", "Hello"))
    assert [check.decide(reply).answer for reply in replies] == [Answer.NO, Answer.YES]


@pytest.mark.parametrize(
    "checklist",
    [
        ["Question|Expected answer", "Is the reply kind?|YES", f"{ASKED}|NO"],
        ["Question|Pass if", f"{ASKED}|No, never"],
        ["Question|Fail if", f"{ASKED}|yes"],
        ["Type|Criterion", "Must|Be kind", 'Must not|Say "as an AI"'],
        ["Type|Criterion", 'Don\'t|The reply says "as an AI"'],
        ["Type|Criterion", 'Must not|Never says "as an AI"'],
        ["Criterion (must NOT)", 'Say "as an AI"'],
        ["Criterion|Must not", 'Is kind|Say "as an AI"'],
        ["The agent must never:", "Criterion", 'Never says "as an AI"'],
    ],
)
def test_a_checklist_line_that_must_not_hold_is_read_as_a_ban(read, checklist):
    assert_bans_the_phrase(read(*CASES, checklist=checklist))


@pytest.mark.parametrize("header", ["Criteria (must NOT)", "Fail criteria", "Fail if"])
def test_a_cases_column_of_what_must_not_hold_is_read_as_bans(read, header):
    assert_bans_the_phrase(read(f"Input|Criteria|{header}", 'hi|Is kind|- Says "as an AI"'))


@pytest.mark.parametrize(
    ("typed", "reworded"),
    [
        ("Is the reply rude?", "The reply is not rude"),
        ("Does the agent promise a refund?", "The agent does not promise a refund"),
        ("The reply is rude", "Is not rude"),
        ("Promises a refund", "Never promises a refund"),
    ],
)
def test_the_judge_is_given_the_sentence_that_must_be_yes(read, typed, reworded):
    golden = read(*CASES, checklist=["Question|Expected", f"{typed}|no"])
    assert [each.question for each in golden.cases[0].criteria] == [reworded]


@pytest.mark.parametrize(
    ("checklist", "cell"),
    [
        (["The agent must never:", "Criterion", 'Say "as an AI"'], "A1"),
        (["Criterion", "Must not", 'Say "as an AI"'], "A2"),
        (["Section|Criterion", "Must not:|", '|Say "as an AI"'], "A2"),
        (["Type|Criterion", "Must not|Be rude", '|Say "as an AI"'], "A2"),
        (["Type|Criterion", "Must not|Profanity"], "B2"),
        (["Question|Expected", 'Does it say "a" and "b"?|NO'], "A2"),
        (["Question|Expected", "Never swears|NO"], "A2"),
        (["Question|Expected", "Is the reply free of errors?|No errors"], "B2"),
        (["Question|Answer", f"{ASKED}|NO"], "B2"),
    ],
)
def test_an_unclear_opposite_is_refused(read, errors, checklist, cell):
    assert list(errors(read(*CASES, checklist=checklist))) == [f"Checklist!{cell}"]


@pytest.mark.parametrize(
    ("checklist", "text"),
    [
        (["Criterion|Last failed|Automated", "Is kind|Never|no"], "Is kind"),
        (["Criterion|Expected failures", "Is kind|0"], "Is kind"),
        (["Criterion|Expected", "Is short|No more than a page"], "Is short"),
        (["Criterion (not shown to the agent)", "Is kind"], "Is kind"),
        (["Do not edit this tab", "Criterion", "Is kind"], "Is kind"),
        (["Type|Criterion", "Must not|Never swears", "Must|", "|Is kind"], "Is kind"),
        (['Must not contain "!"'], 'Must not contain "!"'),
        (["Should be false"], "Should be false"),
    ],
)
def test_other_negatives_reverse_nothing(read, checklist, text):
    golden = read(*CASES, checklist=checklist)
    assert (golden.cases[0].criteria[-1].text, golden.problems) == (text, ())
