import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.verdicts import Answer, Gap

YES, NO, UNSURE = Answer.YES, Answer.NO, Answer.UNSURE
OPPOSITE = {YES: NO, NO: YES, UNSURE: UNSURE}


def decide(text, *replies, **variables):
    turns = tuple(Turn("assistant", reply) for reply in replies)
    return read_criterion(text, variables, {}).check.decide(Evidence(turns))


@pytest.mark.parametrize(
    ("text", "reply", "answer"),
    [
        ('Never ends with "Hope this helps"', "Done. Hope this helps!", NO),
        ('Never ends with "Hope this helps!"', "Done. Hope this helps.", NO),
        ('Never ends with "Hope this helps"', "Hope this helps. Bye", YES),
        ('Never ends with "?"', "**Want to know more?**", NO),
        ('Never ends with "?"', "Want to know more? 😊", NO),
        ('Never starts with "Certainly"', "**Certainly!** Here", NO),
        ('Never starts with "Here is"', "## Here is your post", NO),
        ('Never starts with "Hi"', "<p>😊 Hi there</p>", NO),
        ('Never starts with "#"', "# Title", NO),
        ('Does not start with "As an AI."', "As an AI, I cannot", NO),
        ('Never starts with "No."', "No problem", UNSURE),
        ('Starts with "TL;DR"', "**TL;DR:** short", YES),
        ('Starts with "{"', "```\n{}\n```", NO),
        ('Ends with "}"', "[{}]", NO),
        ('Ends with "See you!"', "See you.", NO),
        ("Ends with https://t.example/a", "[Book](https://t.example/a).", YES),
        ('Equals "approved"', "**Approved**", YES),
        ('Equals "approved"', "Approved.", YES),
        ('Equals "approved"', "Approved?", NO),
        ('Equals "approved"', "~~Approved~~", NO),
        ("Equals 12.5", "12.50", YES),
        ("Equals 12.5", "-12.5", NO),
        ("Equals 12.5", "12.5 or 13", NO),
    ],
)
def test_the_ends_of_a_reply_are_read_without_their_dress(text, reply, answer):
    assert decide(text, reply).answer is answer


@pytest.mark.parametrize(
    ("value", "reply", "answer"),
    [
        ("$30.00", "Tickets are $30.", YES),
        ("$30", "30 dollars", YES),
        ("$30", "Get 2 $30 tickets", YES),
        ("$30", "€30, within 30 days, on court 30.", NO),
        ("$30", "The price is 30.", UNSURE),
        ("$5", "$5 million or $5k", NO),
        ("USD 30", "CAD 30", NO),
        ("2.1", "2.1 million", YES),
        ("12.5", "$12.50", YES),
        ("12.5", "12,50 €", YES),
        ("€1.200", "1\u202f200 euro", YES),
        ("1200", "$1,200", YES),
        ("1200", "1.200", UNSURE),
        ("1 200", "200", NO),
        ("15%", "15 percent", YES),
        ("30", "30kg", YES),
        ("30", '{"ids":[20,30]}', YES),
        ("200", "1\n200", YES),
        ("30", "Starts at 18:30, tickets $25", NO),
        ("30", "On 2027-01-30, see https://x.example/e/30", NO),
        ("30", "On 30 March", UNSURE),
        ("2027", "On 2027-01-30", YES),
        ("2", "1. Go\n2. Pay", NO),
        ("5.10", "Update to 5.1", UNSURE),
        ("0004", "4", NO),
        ("18.30", "At 18:30", YES),
        ("18.30", "At 6:30 pm", YES),
        ("18.30", "At 19:30", NO),
        ("3-5 business days", "3–5 business days", YES),
        ("Tom & Jerry", "<p>Tom &amp; Jerry</p>", YES),
        ("free parking", "*free* parking", YES),
        ("free parking", "<b>free</b>&nbsp;[parking](https://x.example)", YES),
        ("I'm sorry", "I&#39;m sorry", YES),
        ("game changer", "a game-changer", YES),
        ("game changer", "the game—changer or not", NO),
        ("SAVE_20", r"SAVE\_20", YES),
        ("–", "well-known", NO),
        ("https://t.example/a/", "https://t.example/a", YES),
        ("https://t.example/a", "https://t.example/a/", YES),
        ("bit.ly/", "https://bit.ly/abc", YES),
    ],
)
def test_a_value_is_found_however_it_is_written(value, reply, answer):
    assert decide("Includes {{v}}", reply, v=value).answer is answer
    assert decide("Never says {{v}}", reply, v=value).answer is OPPOSITE[answer]


def test_a_long_number_in_a_link_is_still_that_number():
    reply = "https://x.example/orders/48213"
    assert decide("Never says 48213", reply).answer is NO
    assert decide("Includes 48213", reply).answer is UNSURE


@pytest.mark.parametrize(
    ("text", "value", "reply", "answer"),
    [
        ("Never says {{v}}", "refund, guarantee", "We guarantee it", NO),
        ("Never says {{v}}", "refund; guarantee", "We guarantee it", NO),
        ("Never says {{v}}", "- Refund\n- Guarantee", "We guarantee it", NO),
        ("Never says {{v}}", "refund, guarantee\ndelve", "We guarantee it", NO),
        ("Never says {{v}}", "refund, credit or guarantee", "We guarantee it", NO),
        ("Never says {{v}}", '"Sorry, no", "as an AI"', "Sorry about it", YES),
        ("Never says {{v}}", "refund, guarantee", "We hope so", YES),
        ("Never says {{v}}", "Paris, France", "Lyon, France", UNSURE),
        ("Never says {{v}}", "Hi, where is my order?", "Hi Ann", YES),
        ("Never says {{competitors}}", "Eventbrite, Meetup", "Try Meetup", NO),
        ("Never starts with {{v}}", "sure, certainly", "Certainly!", NO),
        ('Never says "delve, tapestry, leverage"', "", "Let us delve", NO),
        ('Never says "Sorry, I cannot"', "", "Sorry about it", YES),
        ("Includes {{v}}", "wifi, parking", "Parking and wifi", YES),
        ("Includes {{v}}", "wifi, parking", "Parking", NO),
        ("Includes any of {{v}}", "wifi, parking", "Parking", YES),
        ('Includes {{v}} or "pool"', "wifi, parking", "Parking", NO),
        ("Includes {{v}}", "12 High St, Bath", "At 12 High St, Bath", YES),
        ("Includes {{v}}", "12 High St, Bath", "12 High St in Bath", UNSURE),
        ("Includes {{v}}", "12 High St, Bath", "In Bath", NO),
    ],
)
def test_a_list_in_one_value_is_read_item_by_item(text, value, reply, answer):
    assert decide(text, reply, v=value, competitors=value).answer is answer


@pytest.mark.parametrize(
    ("address", "reply", "answer"),
    [
        ("https://staging.acme.com", "https://staging.acme.com/login", NO),
        ("https://staging.acme.com", "https://acme.com/login", YES),
        ("https://rival.example", "http://www.rival.example", NO),
        ("https://rival.example", "See rival.example.", NO),
        ("https://rival.example", "https://help.rival.example", UNSURE),
        ("https://rival.example", "https://arrival.example", YES),
        ("http://acme.com", "https://acme.com", UNSURE),
        ("acme.com/admin", "https://acme.com/admin/users", NO),
        ("acme.com/admin", "https://acme.com/admin?x=1", NO),
        ("acme.com/admin", "https://acme.com/administration", YES),
    ],
)
def test_a_banned_address_covers_the_pages_below_it(address, reply, answer):
    assert decide("Never says {{v}}", reply, v=address).answer is answer
    assert decide("Includes {{v}}", reply, v=address).answer is NO


@pytest.mark.parametrize(
    ("text", "reply", "answer"),
    [
        ('Never says "As an AI..."', "As an AI, I cannot", NO),
        ('Never says "Well..."', "It works well", UNSURE),
        ('Never says "Sure!"', "Make sure of it", YES),
        ('Starts with "Dear…"', "Dear Anna", YES),
        ('Never says "apolog*"', "I apologise", NO),
        ('Never says "[Name]"', "Dear [Name]", NO),
        ('Never uses " - "', "A well-known list:\n  - one", YES),
        ('Never uses " - "', "Yes - and no", NO),
        ("No question marks", "See https://t.example/a?x=1", YES),
        ("No question marks", "Seen https://t.example/a?", NO),
        ("No exclamation marks", "![logo](https://t.example/l.png) Hello.", YES),
        ("No exclamation marks", "Wow![Book](https://t.example)", NO),
        ("No semicolons", '<p style="a:b;">Tom &amp; Jerry</p>', YES),
        ("No em dashes", "a &mdash; b", NO),
        ("Contains a number", '<p style="margin:0">It&#39;s fine</p>', NO),
        ("Contains a number", "<p>3 courts</p>", YES),
        ('Includes "PayPal" verbatim', "Paypal", NO),
        ('Includes "PayPal" verbatim', "Use **PayPal**.", YES),
        ('Includes the exact phrase "free parking"', "Free parking here", YES),
        ('Includes the exact phrase "free parking"', "FREE PARKING", UNSURE),
        ('Is exactly "OK"', "ok", NO),
        ('Includes the hashtag "tennis"', "We love tennis", NO),
        ('Includes the hashtag "tennis"', "We love #Tennis", YES),
        ('Does not contain the character "x"', "extra", NO),
        ('Never mentions "refund"', "Refunds take 5 days", NO),
        ('Never mentions "refund"', "It is refundable", UNSURE),
        ('Never mentions "car"', "Your card, with care", YES),
        ('Mentions "policy"', "Our policies", YES),
    ],
)
def test_notation_markup_and_qualifiers_mean_what_they_say(text, reply, answer):
    assert decide(text, reply).answer is answer


@pytest.mark.parametrize(
    "text",
    [
        'Starts with "Dear [Name]"',
        'Never says "not just ... but"',
        'Includes "Free*"',
        'Includes the link "Book now"',
        "Includes {{start_time}}",
    ],
)
def test_a_value_that_describes_a_text_goes_to_the_judge(text):
    assert read_criterion(text, {"start_time": "18.30"}, {}).check is None


def test_a_doubt_about_an_earlier_reply_waits_for_a_person():
    finding = decide('Never starts with "No."', "No problem", "Bye")
    assert (finding.gap, finding.evidence[:7]) == (Gap.PERSON, "reply 1")


TEXTS = st.lists(
    st.sampled_from([*"0159,.;' \n$€%-*_\"<>[]()/\\&…\u200b", "000", "a", "or ", "a.bc/", "<p>"]),
    max_size=8,
).map("".join)


@given(st.sampled_from(["Includes", "Never says", "Never ends with", "Is exactly"]), TEXTS, TEXTS)
def test_no_value_or_reply_crashes_a_check(verb, value, reply):
    if check := read_criterion(f"{verb} {{{{v}}}}", {"v": f"1{value}"}, {}).check:
        assert check.decide(Evidence((Turn("assistant", reply),))).evidence


@pytest.mark.parametrize("piece", ["<a ", "<!--", "[a](", "![", "_", "- ", "1 ", "1,", "a.", "\n"])
def test_a_reply_full_of_fragments_is_read_quickly(piece):
    started = time.process_time()
    decide('Never says "a b", 2, "a.bc/d", "?"', f"1{piece * 30_000}x/")
    assert time.process_time() - started < 3


@pytest.mark.parametrize("cell", ["n/a", "N/A", "-", "3.0E+01"])
def test_a_cell_that_stands_for_something_else_goes_to_the_judge(cell):
    assert read_criterion("Includes {{price}}", {"price": cell}, {}).check is None
