import pytest

from operator_evals.domain.errors import UnreadableText
from operator_evals.golden.ticks import read_tick


@pytest.mark.parametrize("text", ["yes", " Y ", "✓", "✔️", "SÌ", "Oui", "TRUE", "Pass.", "✅ yes"])
def test_the_ways_to_say_yes(text):
    assert read_tick(text) is True


@pytest.mark.parametrize("text", ["No", "n", "✗", "❌", "non", "FAUX", "fail", "not ok", "Échec"])
def test_the_ways_to_say_no(text):
    assert read_tick(text) is False


def test_a_blank_is_no_answer():
    assert read_tick(" \u00a0") is None


@pytest.mark.parametrize("text", ["x", "yes?", "yes/no", "yes no", "-1", "n/a", "...", "no good"])
def test_anything_unclear_is_refused(text):
    with pytest.raises(UnreadableText, match="not a clear yes or no"):
        read_tick(text)
