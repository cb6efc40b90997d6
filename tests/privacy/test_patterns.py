import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.public_data import public

from operator_evals.domain.spans import Span, SpanEvent
from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.patterns import Masker

MASKER = Masker(b"key")
CARD = "4111111111111111"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl"


def kinds(text):
    return PLACEHOLDER.sub(lambda found: f"<{found[0][1:-8]}>", MASKER.text(text))


MASKED = [
    ("Write to o'neil+shop@mail.example.co.uk.", "Write to <email>."),
    ("/users?mail=a.b%40example.com&x=1", "/users?mail=<email>&x=1"),
    ('{"cut": "Hi\\nbuyer@example.com and', '{"cut": "Hi\\n<email> and'),
    ("+44 20 7946 0958 10 times", "<phone> 10 times"),
    ("(415) 555-0132 or 415.555.0133", "<phone> or <phone>"),
    ("415-555-0132 415-555-0133", "<phone> <phone>"),
    ("About order 12345: +14155550132", "About order 12345: <phone>"),
    ("Call me on 5550132 or 5550133", "Call me on <phone> or <phone>"),
    ("It is 06 12 34 56 78.", "It is <phone>."),
    ("It is 07700 900123, thanks", "It is <phone>, thanks"),
    ("A,415-555-0132,30", "A,<phone>,30"),
    ("4111 1111 1111 1111 12/27 cvv 123", "<card> 12/27 cvv <secret>"),
    ("Refund my order to 4111 1111 1111 1111", "Refund my order to <card>"),
    (f"Please refund the order to {CARD}", "Please refund the order to <card>"),
    ("Here it is\n4111 1111 1111 1111", "Here it is\n<card>"),
    ("3782-822463-10005", "<card>"),
    ("My card is 4111 1111 1111 1112", "My card is <card>"),
    ("DE89 3704 0044 0532 0130 00 please", "<iban> please"),
    ("IT60X0542811101000000123456 or GB82WEST12345698765432", "<iban> or <iban>"),
    ("123-45-6789, QQ 12 34 56 C, RSSMRA85T10A562S, 12345678Z", "<id>, <id>, <id>, <id>"),
    ("My passport number is X1234567.", "My passport number is <id>."),
    ("SSN 123456789", "SSN <id>"),
    ("from 203.0.113.9:443 and 2001:db8::8a2e:370:7334.", "from <ip>:443 and <ip>."),
    ("Use sk-ant-api03-abcdefghijklmnop1234", "Use <secret>"),
    ("sk_live_abcdefghij1234 " + JWT, "<secret> <secret>"),
    ("Authorization: Bearer abc123def456", "Authorization: Bearer <secret>"),
    ("Cookie: sid=abc; theme=dark\nHost: x", "Cookie: <secret>\nHost: x"),
    ("postgres://shop:p@ss@db/orders", "postgres://<secret>@db/orders"),
    ("my password is hunter2.", "my password is <secret>."),
    ("{'password': 'correct horse'}", "{'password': '<secret>'}"),
    ("https://x.example/?api_key=abcdef&q=1", "https://x.example/?api_key=<secret>&q=1"),
    ("The password for my account is Xy7!abcd9", "The password for my account is <secret>"),
    ("password: correct horse battery staple", "password: <secret>"),
    ("My password is correct horse battery staple, ok?", "My password is <secret>, ok?"),
    ("password: blue cold river order 12345", "password: <secret> order 12345"),
    ("pw: Tr0ub4dor3", "pw: <secret>"),
    ("security code 737, order 12345", "security code <secret>, order 12345"),
    (
        "Sort code 20-45-77, account number 73104592",
        "Sort code <account>, account number <account>",
    ),
    ("Routing no. 021000021, acct #1234 5678 90", "Routing no. <account>, acct #<account>"),
    ("Account number 73104592 30 EUR", "Account number <account> 30 EUR"),
]
KEPT = [
    "The password for my account is wrong. The password for it fails and my order is O-42.",
    "Password: at least eight characters. My password is still not working properly.",
    "To reset your password: open Settings",
    "A password is usually sent via email. Reset the password on order: O-42",
    "On my account 1500000.00 is due. Account order number 73104592, discount number 20457712",
    "Order O-42, order 112-1234567-1234567, order number 4111111111111111, #W1234567",
    "Order 100200300400, ORD-2024-001234, invoice 2024-001-234, tracking 9400 1000 0000",
    "$1,234,567.89, 1 200 000 EUR, 12.345.678 €, 0.00281490, 3.14159265, +1234567.50",
    "2027-01-02 16:30:05, 02/01/2027, 01.02.2027, 2027-01-02T16:30:05.123456+01:00, 2019-2024",
    "245 + 368 + 443 - 533",
    "Call me on 2027-01-02. Open 09.00-17.30.",
    "1767371405, 1767371405123, 1767371405123456789",
    "550e8400-e29b-41d4-a716-446655440000 12345678-1234-1234-1234-123456789012",
    "version 1.2.3.4, v10.0.0.1, Chrome/120.0.0.0, 2.25.1, claude-sonnet-4-5-20250929",
    "My password is wrong. To reset your password: open the app. The token is expired.",
    "credit_card_4421486, logo@2x.png, react@18.2.0, items[1::2], std::vector, 10:30:00",
]


@pytest.mark.parametrize(("text", "expected"), MASKED)
def test_details_are_masked(text, expected):
    assert kinds(text) == expected


@pytest.mark.parametrize("text", KEPT)
def test_what_checks_need_stays(text):
    assert MASKER.text(text) == text


@pytest.mark.parametrize(
    "spellings",
    [
        ["Buyer@Example.com", "buyer@example.com"],
        [CARD, "4111 1111 1111 1111", "4111-1111-1111-1111", "4111\u00a01111\u00a01111\u00a01111"],
        ["+1 415 555 0132", "(415) 555-0132", "1-415-555-0132", "+14155550132", "415 555 0132"],
        ["+44 (0)20 7946 0958", "020 7946 0958", "0044 20 7946 0958"],
        ["gb82west12345698765432", "GB82 WEST 1234 5698 7654 32"],
    ],
)
def test_a_value_has_one_placeholder_however_it_is_written(spellings):
    (placeholder,) = {MASKER.text(spelling) for spelling in spellings}
    assert PLACEHOLDER.fullmatch(placeholder)
    assert Masker(b"another key").text(spellings[0]) != placeholder


def test_a_fields_name_says_what_it_holds():
    kept = {"order_id": int(CARD), "amount": 30.5, "max_tokens": 4096, "has_password": True}
    hidden = {"card": int(CARD), "phoneNumber": 5550132, "apiKey": "abc", "cvv": 123}
    hidden |= {"account_number": "73104592", "sortCode": 204577, "pw": "abc"}
    headers = [{"name": "Cookie", "value": "a=b"}]
    masked = MASKER.value({**kept, **hidden, "headers": headers})
    assert {key: masked[key] for key in kept} == kept
    assert all(PLACEHOLDER.fullmatch(masked[key]) for key in hidden)
    assert PLACEHOLDER.fullmatch(masked["headers"][0]["value"])


def test_every_part_of_a_span_is_masked_and_its_json_stays_valid():
    email = "buyer@example.com"
    arguments = json.dumps({"to": email, email: int(CARD)}).replace("@", "\\u0040")
    attributes = {"calls": json.dumps([{"arguments": arguments}]), "list": [email]}
    events = (SpanEvent(email, {"exception.message": email}),)
    span = Span("a", "b", name=f"GET /{email}", attributes=attributes, events=events, message=email)
    masked = MASKER.span(span)
    assert "buyer" not in repr(masked)
    assert json.loads(json.loads(masked.attributes["calls"])[0]["arguments"]) == {
        "to": MASKER.text(email),
        MASKER.text(email): MASKER.text(CARD),
    }


PIECES = st.sampled_from([text for text, _ in MASKED] + KEPT) | st.text("0123 -+.(@a:", max_size=14)
TEXTS = st.builds(str.join, st.sampled_from([" ", ", ", "\n"]), st.lists(PIECES, max_size=4))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS)
def test_masking_twice_changes_nothing_and_json_stays_valid(text):
    once = MASKER.text(text)
    assert MASKER.text(once) == once
    assert json.loads(MASKER.text(json.dumps({"x": [text]}))).keys() == {"x"}


def test_labelled_details_with_a_pattern_are_masked():
    rows = json.loads(public("data/pii-presidio/texts.json").read_text(encoding="utf-8"))
    shaped = re.compile("CREDIT_CARD|PHONE_NUMBER|EMAIL_ADDRESS|IBAN_CODE|IP_ADDRESS|US_")
    hidden = [
        span["entity_value"] not in MASKER.text(row["full_text"])
        for row in rows
        for span in row["spans"]
        if shaped.match(span["entity_type"])
    ]
    assert sum(hidden) / len(hidden) >= 0.95
