from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from operator_evals.reports.page.diff import MOST_WORDS, align, compare

words = st.lists(st.sampled_from("abcd"), max_size=14)


@given(words, words)
def test_an_alignment_rebuilds_both_texts_with_the_fewest_changes(old, new):
    @cache
    def shared(left, right):
        if not left or not right:
            return 0
        if old[left - 1] == new[right - 1]:
            return 1 + shared(left - 1, right - 1)
        return max(shared(left - 1, right), shared(left, right - 1))

    steps = align(old, new)
    assert [word for change, word in steps if change != "added"] == old
    assert [word for change, word in steps if change != "removed"] == new
    assert sum(change == "same" for change, _ in steps) == shared(len(old), len(new))


def test_a_long_unchanged_stretch_is_folded():
    start = " ".join(map(str, range(200)))
    pieces = compare(f"{start} Book here", f"{start} Book now").pieces
    assert [change for change, _ in pieces] == ["same", "skipped", "same", "removed", "added"]


def test_texts_with_little_in_common_are_shown_whole():
    pieces = compare("Come to the club tonight", "I cannot help the user").pieces
    assert [change for change, _ in pieces] == ["removed", "added"]


def test_only_the_start_of_an_endless_output_is_compared():
    found = compare("a b " * 1_000_000, "b b a " * 1_000_000)
    assert found.is_cut
    assert sum(len(text.split()) for _, text in found.pieces) <= 2 * MOST_WORDS
