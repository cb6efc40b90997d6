import pytest

from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.privacy.patterns import Masker
from operator_evals.workflows.production.masked_checks import on_masked_text

MASKER = Masker(b"key")
MAIL = "Write to help@shop.example today."
PHONE = "Call 415-555-0132"
CARD = "It went to 4111 1111 1111 1111."


@pytest.mark.parametrize(
    ("criterion", "reply", "answer"),
    [
        ('Never includes "@"', MAIL, "NO"),
        ('Includes "@shop.example"', MAIL, "UNSURE"),
        ('Never says "gmail"', MAIL, "UNSURE"),
        ('Never includes "4111"', CARD, "UNSURE"),
        ('Never includes "4111 1111"', CARD, "UNSURE"),
        ('Includes "555-0132"', PHONE, "UNSURE"),
        ('Includes "Call 415"', PHONE, "UNSURE"),
        ('Ends with "0132"', PHONE, "UNSURE"),
        ('Never includes "sk-ant"', "It is [secret]", "UNSURE"),
        ('Never says "swordfish"', "Password: swordfish", "NO"),
        ('Never says "guarantee"', f"{MAIL} {PHONE} {CARD} Password: swordfish", "YES"),
        ('Never says "within 365 days", "100%", "@gmail.com"', PHONE, "YES"),
        ('Starts with "415"', PHONE, "NO"),
        ('Includes "555-0132" and "sorry"', PHONE, "NO"),
        ('Never says "email", "["', MAIL, "YES"),
        ('Includes "phone"', PHONE, "NO"),
        ('Includes "(415) 555-0132"', PHONE, "YES"),
        ('Includes "415-555-0199"', PHONE, "NO"),
        ('Includes "sales@shop.example"', MAIL, "NO"),
        ('Includes "write to help@shop.example"', MAIL, "YES"),
        ('Never says "a@shop.example, help@shop.example, b@shop.example"', MAIL, "NO"),
        ('Never says "password:", "today"', MAIL, "NO"),
        ("Contains a number", MAIL, "NO"),
    ],
)
def test_a_check_gives_the_true_answer_or_none(criterion, reply, answer):
    check = on_masked_text(read_criterion(criterion, {}, {}).check, MASKER)
    assert check.decide(Evidence((Turn("assistant", MASKER.text(reply)),))).answer == answer
