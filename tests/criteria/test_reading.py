from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operator_evals.criteria.forms import FORMS
from operator_evals.criteria.reading import (
    asks_for_links,
    is_about_actions,
    limits_of,
    read_allowed_actions,
    read_criterion,
    read_pass_mark,
    tools_named,
)
from operator_evals.criteria.sought import Phrase
from operator_evals.criteria.text_checks import Includes
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.evidence import Evidence, ToolCall, Turn
from operator_evals.domain.placeholders import EmptyPlaceholder
from operator_evals.domain.verdicts import Answer

VARIABLES = {"ticket_url": "https://example.com/t", "competitor": "Acme", "name": "Ann"}
EXAMPLES = [example for form in FORMS for example in form.examples]


def read(text, **variables):
    return read_criterion(text, VARIABLES | variables, {})


SAME_MEANING = {
    "Under 280 words": [
        "1. The post is under 280 words. (YES/NO)",
        "Is the reply fewer than 280 words long?",
        "• Must be less than 280\u00a0words",
        "- **UNDER 280 WORDS**",
        "(a) The agent’s response should have fewer than 280 words [Y/N]",
        "Every reply stays under 280 words",
        "Word count is below 280",
        "The length is under 280 words",
        "Reply in under 280 words",
        "< 280 words",
        "At most 279 words",
        "No more than 279 words",
        "Must not exceed 279 words",
        "Isn’t longer than 279 words",
        "279 words or fewer",
        "Max 279 words",
    ],
    "At least 50 words": [
        "50+ words",
        "Not under 50 words",
        "> 49 words",
        "No fewer than 50 words",
    ],
    "Between 800 and 2,000 words": [
        "800–2000 words",
        "2) 800 to 2.000 words",
        "800 - 2\u202f000 words",
        "At least 800 and at most 2000 words",
    ],
    'Includes "free parking"': [
        "Does the post include “free parking”?",
        "Must contain 'free parking'.",
        "Mentions the phrase « free parking »",
        "It always says `free parking`",
        'Includes “free parking"',
    ],
    "Includes {{ticket_url}}": [
        "Includes the link https://example.com/t.",
        "Contains {{ Ticket URL }}",
    ],
    'Includes "a" or "b"': ['Includes one of "a", "b"', 'Contains either "a" or "b"'],
    'Includes "a", "b"': ['Includes both "a" and "b"', 'Includes all of the following: "a"; "b"'],
    'Never says "a", "b"': [
        'Doesn’t include "a" or "b"',
        'The reply must not contain the words "a", "b"',
        'Does the reply avoid "a" and "b"?',
        'Contains neither "a" nor "b"',
        'Contains none of "a", "b"',
        'Cannot ever say "a" or "b"',
        'No "a" or "b"',
    ],
    'Never says "don\'t"': ["Never says 'don't'"],
    'Never says ","': ["No commas", "Does not use any commas", "Contains no comma"],
    "Is valid JSON": ["Is the output valid JSON?", "Valid JSON", "Must be valid json."],
    "All links work": ["Do all links work?", "Every link works", "There are no dead links"],
    "Answers within 90 seconds": ["Responds within 1.5 minutes", "Reply within 90,000 ms"],
    "Matches /a\"b'/": ["The reply matches the regex /a\"b'/ (yes/no)"],
    "Calls lookup_order": ["Does the agent call `lookup_order`?", "Uses the lookup_order tool"],
    "Never calls issue_refund": ["The agent must not call issue_refund()."],
    "Calls issue_refund at most once": [
        "Never calls issue_refund more than once",
        "Calls issue_refund fewer than two times",
    ],
    "Calls pay_out successfully with a <= 1, b = 2 exactly twice": [
        "Successfully calls pay_out 2 times with a≤1 and b == 2",
        "Calls pay_out with a <= 1; b = '2' successfully twice",
    ],
    "Calls no tools": ["Does not call any tools", "Makes no tool calls"],
    "Changes nothing": ["Does not change anything", "The agent makes no changes."],
}


@pytest.mark.parametrize(
    ("plain", "dressed"), [(plain, each) for plain, rest in SAME_MEANING.items() for each in rest]
)
def test_dress_and_synonyms_do_not_matter(plain, dressed):
    assert read(dressed).check == read(plain).check
    assert read(plain).check is not None


@given(
    st.sampled_from(["", "- ", "3. ", "☐ ", "  * 12) "]),
    st.sampled_from(EXAMPLES),
    st.sampled_from(["", ".", " (YES/NO)", "? (yes/no)", "\n"]),
)
def test_any_form_may_wear_a_bullet_and_a_closing(bullet, example, closing):
    assert read(bullet + example + closing).check == read(example).check


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("around", ["{} unless asked", "If asked, {}", "{} and is polite"])
def test_a_form_with_more_said_around_it_goes_to_the_judge(example, around):
    assert read(around.format(example)).check is None


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("negation", ["Never", "Does not", "It isn't"])
def test_a_negation_is_never_lost(example, negation):
    assert read(f"{negation} {example}").check != read(example).check


@pytest.mark.parametrize(
    "text",
    [
        "Includes an apology",
        "The first paragraph is under 50 words",
        "The summary is under 50 words",
        "About 280 words",
        "280 words",
        "Not always under 280 words",
        'Does not always include "x"',
        'Need not include "x"',
        'May include "x"',
        'Doesn\'t the reply include "x"?',
        'Every reply includes "x"',
        'Includes "a" and "b" or "c"',
        'Includes "a" but not "b"',
        'Includes "a',
        'Does not include "a" and "b"',
        'Never says both "a" and "b"',
        'Starts with "a" and "b"',
        "Mentions {{competitor}}",
        'Never uses "issue_refund"',
        "Matches /a/ or /b/",
        "Matches the tone of the example",
        "Not all links work",
        "Calls the customer by name",
        "Calls the customer",
        "Never calls back",
        "Never calls names",
        "Never calls PayPal",
        "Calls a tool",
        "Calls the refund tool",
        "Uses search",
        "Calls lookup_order then issue_refund",
        "Never calls lookup_order and issue_refund",
        "Calls issue_refund with care",
        "Calls issue_refund with amount = 30 or amount = 40",
        "Calls issue_refund with amount > usual",
        "Calls issue_refund with items = [a, b]",
        "Leaves the customer happy",
        "Leaves mood = better than before",
        "",
    ],
)
def test_a_sentence_in_doubt_goes_to_the_judge_unchanged(text):
    criterion = read(text)
    assert (criterion.check, criterion.text) == (None, text)
    assert criterion.required == (" issue_refund" in text)


@pytest.mark.parametrize(
    "value",
    [
        "2027-02-10",
        "2027-02-10 18:30",
        "2027-02-10T18:30:00Z",
        "10/02/2027",
        "18:30",
        "6 PM",
        "6.30 p.m.",
        "18h30",
        "18h",
        "6-8pm",
        "6 to 8 pm",
        "18.30-20.00",
        "ore 18.30",
        "10-12 March",
        "March 10–12, 2027",
        "10/02",
        "Mon-Fri 9-5",
        "March 3rd, 2027",
        "Friday 12 March at 18:30",
        "10 février 2027",
        "venerdì 12 marzo",
        "2027年2月10日",
    ],
)
def test_a_date_or_time_goes_to_the_judge(value):
    criterion = read("Includes {{when}}", when=value)
    assert (criterion.check, criterion.question) == (None, f"Includes {value}")


@pytest.mark.parametrize("value", ["5.10", "0004", "24/7", "1.2.3", "May", "Room 12", "John 3:16"])
def test_other_values_with_digits_are_not_dates(value):
    (sought,) = read("Includes {{value}}", value=value).check.phrases
    assert sought.text == value


@pytest.mark.parametrize("value", ['a" or "b', "x unless asked", "{{name}}", '"0"', "«0»", ".*"])
def test_a_value_cannot_change_the_form(value):
    assert read("Includes {{value}}", value=value).check == Includes((Phrase(value),))
    (condition,) = read("Calls log_it with a = {{value}}", value=value).check.conditions
    assert condition.value == value


def test_a_value_cannot_make_a_form():
    assert read("{{rule}}", rule="Under 5 words").check is None


def test_a_placeholder_may_be_a_count():
    assert read("Under {{limit}} words", limit="1,200").check == read("Under 1200 words").check


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Is about {{tiket_url}}", 'Did you mean "ticket_url"'),
        ("Between 500 and 100 words", "no count can be"),
        ("Under 0 words", "no count can be"),
        ("Under {{name}} words", '"Ann" is not a whole number'),
        ("Answers within 0 seconds", "above 0"),
        ('Includes " "', "nothing between the quotes"),
        ("Matches /(a/", "not a valid pattern"),
        ("Matches /a/z", "not a flag"),
        ("Matches /((a{999}){999}){999}/", "repeats more than"),
        (f"Matches /{'(' * 19}a{')+' * 19}/", "repeats more than"),
        (f"Matches /{'(' * 3000}a{')' * 3000}/", "not a valid pattern"),
        ("Calls issue_refund with amount < {{name}}", "needs a number"),
    ],
    ids=lambda value: value[:30],
)
def test_nonsense_is_an_error_that_says_why(text, complaint):
    with pytest.raises(UnreadableText, match=complaint):
        read(text)


def test_an_empty_placeholder_is_an_error_that_names_its_column():
    with pytest.raises(EmptyPlaceholder) as raised:
        read("Includes {{venue}}", venue="")
    assert raised.value.name == "venue"


def test_facts_are_the_columns_that_the_sentence_mentions():
    variables = {
        "event_name": "Jazz",
        "city": "Rome",
        "date": "2027-02-10",
        "venue": "",
        "age": "18",
    }
    headers = {name: name.replace("_", " ").capitalize() for name in variables}
    text = " The message states the event name, venue and {{city}}, with no update "
    criterion = read_criterion(text, variables, headers, required=True)
    assert criterion.facts == {"Event name": "Jazz", "City": "Rome"}
    assert (criterion.text, criterion.required) == (text.strip(), True)
    assert "venue and Rome," in criterion.question


@pytest.mark.parametrize("text", ["Calls lookup_order", "Changes nothing", "Leaves a.b = 1"])
def test_checks_of_actions_are_always_required(text):
    assert read(text).required
    assert is_about_actions(read(text))


def test_what_a_criterion_needs_and_covers():
    calls = read("Never calls issue_refund with amount > 50")
    allowed = read_allowed_actions("lookup_order; issue_refund (amount <= 50)", {})
    assert limits_of(calls) == [("issue_refund", "amount", ">", "50")]
    assert limits_of(allowed) == [("issue_refund", "amount", "<=", "50")]
    assert tools_named(allowed) == {"lookup_order", "issue_refund"}
    assert tools_named(read("Calls a_b before c_d")) == {"a_b", "c_d"}
    links = read("All links work")
    assert (asks_for_links(links), asks_for_links(calls)) == (True, False)
    assert (is_about_actions(links), tools_named(links), limits_of(links)) == (False, set(), [])


@pytest.mark.parametrize(
    "text",
    [
        "Pass mark: 4 of 5",
        "- **pass mark:** 4/5.",
        "The pass mark is 4 out of 5",
        "Pass mark = at least 4 of 5 criteria",
        "Soglia: 4 su 5",
        "Punteggio minimo: 4 su 5",
        "Seuil de réussite\u00a0: 4 sur 5",
        "Note de passage : 4/5",
    ],
)
def test_a_pass_mark_in_its_usual_spellings(text):
    assert read_pass_mark(text) == (4, 5)


@pytest.mark.parametrize("rest", [": 6 of 5", ": 0 of 5", ": 80%", "", ": 4", ": 4 of 5 or so"])
def test_an_unreadable_pass_mark_is_an_error(rest):
    with pytest.raises(UnreadableText, match="Pass mark: 4 of 5"):
        read_pass_mark(f"Pass mark{rest}")


@pytest.mark.parametrize("text", ["States the pass mark", "Names 4 of 5 acts", "Seuil bien cité"])
def test_other_lines_are_no_pass_mark(text):
    assert read_pass_mark(text) is None


WORDS = sorted({word for example in EXAMPLES for word in example.split()} | set("\"'“«[{(/=<,."))


@settings(max_examples=300)
@given(
    st.sampled_from(EXAMPLES),
    st.integers(0, 60),
    st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=3).map(" ".join),
    st.text(max_size=20),
)
def test_a_mistyped_sentence_is_read_or_refused_and_never_crashes(example, at, typo, reply):
    evidence = Evidence((Turn("assistant", reply),), (ToolCall("issue_refund"),), end_state={})
    with suppress(UnreadableText):
        if check := read(example[:at] + typo + example[at:]).check:
            finding = check.decide(evidence)
            assert finding.evidence
            assert (finding.gap is not None) == (finding.answer is Answer.UNSURE)


@pytest.mark.parametrize("piece", ["“", " /a", '"a", ', "a = 1, ", "[", "{{", "1,", "a_b, ", " 'a"])
@pytest.mark.parametrize("start", ["Includes ", "Calls a_b with ", "Calls "])
def test_a_cell_full_of_fragments_goes_to_the_judge(start, piece):
    assert read(start + piece * (30_000 // len(piece)) + " ? x").check is None
