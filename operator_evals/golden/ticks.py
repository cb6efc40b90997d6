"""A person's yes or no, however they typed it."""

from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.domain.verdicts import Answer
from operator_evals.golden.tables import tidy

_WORDS = {
    True: "yes y true 1 ok pass passed good correct si vero superato promosso corretto "
    "oui vrai reussi ✓ ✔ ✅ ☑ 👍",
    False: "no n false 0 ko fail failed bad wrong incorrect not_ok falso fallito bocciato errato "
    "non_superato non faux echec echoue ✗ ✘ ❌ 👎",
}
_TICKS = {word: answer for answer, words in _WORDS.items() for word in words.split()}


def read_tick(text: str) -> bool | None:
    """None for a blank. Raises `UnreadableText` for `x`, `yes?` and all else that is unclear."""
    # Phones add a selector that asks for a mark's coloured form.
    typed = tidy(text.replace("\ufe0f", ""))
    if not typed:
        return None
    words = typed.rstrip(".! ").split()
    if all(word.isalnum() for word in words) and name_of(typed) in _TICKS:
        return _TICKS[name_of(typed)]
    answers = {_TICKS.get(name_of(word) if word.isalpha() else word) for word in words}
    if answers in ({True}, {False}):
        return answers.pop()
    raise UnreadableText(f'"{excerpt(typed, 40)}" is not a clear yes or no. Type YES or NO.')


def read_answer(text: str) -> Answer | None:
    """As `read_tick`, for a cell that answers a criterion or a condition."""
    return {True: Answer.YES, False: Answer.NO, None: None}[read_tick(text)]
