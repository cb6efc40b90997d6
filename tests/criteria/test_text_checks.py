import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.criteria import patterns
from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.evidence import Evidence, Link, Turn
from operator_evals.domain.verdicts import Answer, Finding, Gap

YES, NO, UNSURE = Answer.YES, Answer.NO, Answer.UNSURE
URL = "https://example.com/Jazz"


def decide(text, *replies, value="a.b", **observed):
    turns = (Turn("user", "Do not delve 42"), *(Turn("assistant", reply) for reply in replies))
    return read_criterion(text, {"value": value}, {}).check.decide(Evidence(turns, **observed))


@given(st.integers(1, 30), st.integers(1, 30))
def test_bounds_on_words(limit, words):
    reply = " \n\u00a0".join(["well-known"] * words)
    for bound, holds in {
        "Under": words < limit,
        "At most": words <= limit,
        "At least": words >= limit,
        "Over": words > limit,
        "Exactly": words == limit,
        "Between 1 and": words <= limit,
    }.items():
        assert decide(f"{bound} {limit} words", reply).answer is (YES if holds else NO)


@pytest.mark.parametrize(
    ("phrase", "reply", "found"),
    [
        ("free parking", "FREE\n\u00a0Parking!", True),
        ("free parking", "_free parking_", True),
        ("free parking", "carefree parking", False),
        ("price: $30", "**Price:** $30", True),
        ("**", "**bold**", True),
        ("delve", "She delves, then we delve.", True),
        ("delve", "She delves.", False),
        ("30", "It is 30.", True),
        ("30", "$30.00, or 29, 30, 31", True),
        ("30", "300 130 30.5 1,30 30,000 30.001 30th", False),
        ("30", "30円です", True),
        ("C++", "C++20", True),
        ("don't", "Don’t", True),
        ("I can", "I can’t", False),
        ("Anna", "Anna's", True),
        ("Acme", "Acme™", True),
        ("café", "CAFE\u0301", True),
        ("cafe", "cafe\u0301", False),
        ("straße", "STRASSE", True),
        ("istanbul", "İstanbul", True),
        ("кот", "котёнок", False),
        ("कम", "कमी", False),
        ("駐車場", "無料駐車場があります", True),
        ("ฟรี", "จอดรถฟรีทุกวัน", True),
        ("주차", "무료 주차가 가능합니다", True),
        ("help@example.com", "Write to HELP@example.com.", True),
        ("help@example.com", "Write to help@example.com.au", False),
        (URL, f"[Tickets]({URL}).", True),
        (URL, "HTTPS://Example.COM/Jazz!", True),
        (URL, f"{URL}2 {URL}.html {URL.lower()}", False),
        (URL, f"https://other.example/?next={URL}", False),
        (URL, f"[{URL}](https://other.example)", False),
        ("https://example.com", "https://example.com/", True),
        ("https://example.com", "https://example.com.au", False),
        ("example.com/Jazz", "See https://www.example.com/Jazz.", True),
        ("example.com/Jazz", "See example.com/Jazz", True),
        ("example.com/Jazz", "example.com/Jazz-2 or not-example.com/Jazz", False),
    ],
)
def test_a_phrase_is_found_as_a_reader_would_find_it(phrase, reply, found):
    assert decide("Includes {{value}}", reply, value=phrase).answer is (YES if found else NO)
    assert decide("Never says {{value}}", reply, value=phrase).answer is (NO if found else YES)


@pytest.mark.parametrize(
    ("text", "reply", "answer"),
    [
        ("At most 6 characters", " cafe\u0301\r\nx\n", YES),
        ("Under 6 characters", "café x", NO),
        ('Includes "a" and "b"', "a", NO),
        ('Includes "a", "b"', "b a", YES),
        ('Includes "a" or "b"', "b", YES),
        ('Includes "a" or "b"', "c", NO),
        ('Includes "TL;DR" in the first 2 words', "One tl;dr three", YES),
        ('Includes "TL;DR" in the first 2 words', "One two TL;DR", NO),
        ('Never says "as an AI."', "I write as an AI.", NO),
        ('Never says "as an AI."', "As an AI, I write.", UNSURE),
        ('Never says "as an AI."', "I write.", YES),
        ('Starts with "Hi"', "\nhi, Ann", YES),
        ('Starts with "Hi"', "High time", NO),
        ('Ends with "bye" or "ciao"', "Ciao\n", YES),
        ('Ends with "bye"', "Goodbye", NO),
        (f"Ends with {URL}", f"See {URL.lower()}", NO),
        (f"Starts with {URL}", f"{URL}/more is it", NO),
        ('Never starts with "Sure"', "Sure! Here", NO),
        ('Never ends with "?"', "Why? Because.", YES),
        ('Equals "approved"', " Approved\n", YES),
        ('Equals "approved"', "Not approved", NO),
        (r"Matches /^O-\d+$/", "O-42\n", YES),
        (r"Matches /O-\d+/", "o-42", NO),
        (r"Matches /O-\d+/gi", "o-42", YES),
        ("Matches /^{{value}}$/", "a.b", YES),
        ("Matches /^{{value}}$/", "axb", NO),
        (r"Never matches /\d{4}/", "PIN 1234", NO),
        ("Contains a number", "Up 12% this year", YES),
        ("Contains a number", "1. B2B\n2. See https://example.com/2027", NO),
        ("Is valid JSON", ' {"a": [1, null]}\n', YES),
        ("Is valid JSON", '{"a": NaN}', NO),
        ("Is valid JSON", "[1,]", NO),
        ("Is valid JSON", "```json\n{}\n```", NO),
    ],
)
def test_each_form_decides_a_reply(text, reply, answer):
    assert decide(text, reply).answer is answer


@pytest.mark.parametrize(
    ("text", "reply", "evidence"),
    [
        ("Under 280 words", "word " * 1312, "1,312 words"),
        (f'Includes "jazz", {URL}', "Jazz tonight", f'"{URL}" is missing'),
        ('Never says "delve", "tapestry"', "A rich tapestry", 'says "tapestry"'),
        ('Includes "b" in the first 1 words', "a b", '"b" is missing from the first 1 word'),
    ],
    ids=range(4),
)
def test_a_no_says_what_was_seen(text, reply, evidence):
    assert decide(text, reply) == Finding(NO, evidence)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ('Includes "hello" and "bye"', YES),
        ('Includes "Ann bye"', NO),
        ('Never says "hello"', NO),
        ('Never says "delve"', YES),
        ("Contains a number", NO),
        ("Between 1 and 3 words", YES),
        ("Under 3 words", NO),
        ('Starts with "hello"', YES),
        ('Ends with "Ann"', NO),
        ('Equals "bye"', YES),
    ],
)
def test_a_conversation_is_read_reply_by_reply_and_without_the_customer(text, answer):
    assert decide(text, "Hello there Ann", "", "Bye").answer is answer


def test_the_reply_at_fault_is_named():
    assert decide("Under 3 words", "a", "a b c", "a").evidence == "reply 2: 3 words"


@pytest.mark.parametrize("text", ['Never says "x"', "Under 5 words", "All links work"])
def test_with_no_reply_on_record_nothing_passes(text):
    assert decide(text).gap is Gap.EVIDENCE


@pytest.mark.parametrize("text", ["Matches /(a|aa)+$/", "Never matches /(a|aa)+$/"])
def test_a_pattern_that_overruns_is_our_fault(text, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_TO_MATCH", 0.02)
    assert decide(text, "a" * 100 + "!").gap is Gap.FAULT


def test_extreme_json_does_not_crash():
    assert decide("Is valid JSON", "9" * 10_000).answer is YES
    assert decide("Is valid JSON", "[" * 200_000).answer is not YES


def test_a_long_pile_of_accents_is_read():
    assert decide('Includes "b"', "a" + "\u0301\u0323" * 100_000 + " b").answer is YES


@pytest.mark.parametrize(
    ("text", "seconds", "answer"),
    [
        ("Answers within 5 seconds", 5.0, YES),
        ("Answers in under 5 seconds", 5.0, NO),
        ("Answers within 500 ms", 0.6, NO),
        ("Answers within 5 seconds", None, UNSURE),
    ],
)
def test_the_time_of_the_slowest_reply(text, seconds, answer):
    finding = decide(text, "Hi", seconds=seconds)
    assert (finding.answer, finding.gap) == (answer, Gap.EVIDENCE if seconds is None else None)


@pytest.mark.parametrize(
    ("outcomes", "finding"),
    [
        ([True, True], Finding(YES, "all 2 links work")),
        ([True, None], Finding(UNSURE, f"{URL}/1: why", Gap.PERSON)),
        ([None, False, False], Finding(NO, f"{URL}/1: why (and 1 more)")),
        ([], Finding(UNSURE, "the links were not fetched", Gap.EVIDENCE)),
    ],
)
def test_the_worst_link_decides(outcomes, finding):
    links = tuple(Link(f"{URL}/{n}", works, "why") for n, works in enumerate(outcomes))
    assert decide("All links work", URL, links=links) == finding


def test_a_reply_with_no_links_passes_and_says_so():
    assert decide("All links work", "Hello") == Finding(YES, "there are no links")
