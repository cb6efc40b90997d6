import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.privacy.patterns import Masker

MASKER = Masker(b"key")
BIRTH = MASKER.value({"dob": "1980-02-03"})["dob"]


@pytest.mark.parametrize(
    ("before", "date"),
    [
        ("I was born ", "3 Feb 1980"),
        ("Born in Rome on the ", "3rd of February, 1980"),
        ("My date of birth is ", "February 3, 1980"),
        ("D.O.B.: ", "03/02/80"),
        ("Sono nata il ", "3 febbraio 1980"),
        ("Date de naissance : ", "3 février 1980"),
    ],
)
def test_a_date_of_birth_has_one_placeholder_however_it_is_written(before, date):
    assert BIRTH.startswith("[birth-")
    assert MASKER.text(f"{before}{date}, thanks") == f"{before}{BIRTH}, thanks"


def test_a_field_can_say_that_a_date_is_one_of_birth():
    record = {"date_of_birth": "1980-02-03", "birthDate": "03.02.1980", "birth": 19800203}
    assert set(MASKER.value(record).values()) == {BIRTH}
    assert MASKER.value({"dob": {"year": 1980}})["dob"]["year"].startswith("[birth-")


@pytest.mark.parametrize(
    "text",
    [
        "The birthday party is on 3 Feb 2027",
        "Adobe renews on 2027-02-03",
        "I was born here. It came on 2027-02-03",
        '{"delivered": "2027-02-03"}',
    ],
)
def test_other_dates_stay(text):
    assert MASKER.text(text) == text


@given(st.lists(st.sampled_from([*"0139 -/.", "19", "80", "feb", "mai", "st"]), max_size=9))
def test_whatever_follows_the_word_is_masked_once(pieces):
    masked = MASKER.text("born " + "".join(pieces))
    assert MASKER.text(masked) == masked
