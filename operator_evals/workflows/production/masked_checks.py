"""Checks of a reply in which personal details have become placeholders."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

from operator_evals.criteria.findings import unsure
from operator_evals.criteria.phrases import Place, Seen
from operator_evals.criteria.sought import Phrase, Readings, Sought
from operator_evals.criteria.text_checks import ContainsNumber, Matches, NeverMatches, ReplyCheck
from operator_evals.domain.verdicts import Finding
from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.patterns import Masker
from operator_evals.workflows.secrets import MASK

_HIDDEN = re.compile(rf"{PLACEHOLDER.pattern}|{re.escape(MASK)}")
_BLANK = "\ufffc"
_SPECIMENS = {
    "email": "ann.lee@example.com",
    "phone": "+1 202 555 0143 202-555-0143 (202) 555-0143 +12025550143",
    "card": "4111 1111 1111 1111 4111-1111-1111-1111 4111111111111111",
    "iban": "GB82 WEST 1234 5698 7654 32 GB82WEST12345698765432",
    "account": "20-45-77 73104592 021000021",
    "id": "123-45-6789 123456789",
    "ip": "192.0.2.1",
    "birth": "1980-02-03 03/02/1980 3 February 1980",
    "secret": "sk-ant-0123456789abcdefghijABCDEFGHIJ sk-0123456789abcdefghijABCDEFGHIJ",
}
_DIGITS = r"(?:\+\d|\(?\d(?:[ ()./-]{0,2}\d){2})(?:[ ()./-]{0,2}\d)*[).*-]?"
_CODE = rf"\b[a-z]{{2,6}}\d\w*(?: [A-Z\d]{{1,4}}\b)*|{_DIGITS}"
_PIECES = {
    "email": r"(?<![\w.+%'-])(?:[\w.+%'-]*@[\w.-]*|[\w.-]*\.[a-z]{2,}\b"
    r"|(?:gmail|googlemail|hotmail|outlook|yahoo|icloud|aol|proton(?:mail)?|gmx|no-?reply)\b)",
    "iban": _CODE,
    "id": _CODE,
    "secret": r"(?<!\S)(?:[^\s\d_]*[\d_]\S*|(?:sk|gh[pousr]|xox[a-z]?|akia|aiza|eyj)\b\S*)"
    r"|(?:-*begin )?(?:\w+ )??private key-*|-+begin\b.*",
}
"""What a part of a detail looks like, where that is not just digits."""
_SHORTEST_WHOLE = 9


def on_masked_text(check: ReplyCheck, masker: Masker) -> ReplyCheck:
    """The same check, which is UNSURE where its answer hangs on what was masked."""
    if isinstance(check, ContainsNumber):
        return _OnSpecimens(check, "")
    if isinstance(check, Matches | NeverMatches):
        literal = check.pattern.replace("\\", "")
        return _OnSpecimens(check, literal if masker.text(literal) != literal else "")
    known: Any = check
    for name in {field.name for field in fields(known)} & {"phrases", "choices"}:
        least, most = (
            tuple(_masked(each, masker, hopeful) for each in getattr(check, name))
            for hopeful in (False, True)
        )
        return _Between(replace(known, **{name: least}), replace(known, **{name: most}))
    return check


def _kind(placeholder: str) -> str:
    return placeholder[1:-1].partition("-")[0]


def _is_masked(replies: Sequence[str]) -> bool:
    return any(map(_HIDDEN.search, replies))


@dataclass(frozen=True, slots=True)
class _OnSpecimens(ReplyCheck):
    """A pattern may be looking for just what was masked, or may match a placeholder by chance.

    It decides only if it gives one answer both without the details and with specimens of them.
    `own_specimen` is a detail that the pattern itself spells out.
    """

    check: ReplyCheck
    own_specimen: str

    def read(self, replies: Sequence[str]) -> Finding:
        def filled(specimens: Mapping[str, str]) -> Finding:
            def specimen(found: re.Match[str]) -> str:
                return specimens.get(_kind(found[0]), "…")

            return self.check.read([_HIDDEN.sub(specimen, reply) for reply in replies])

        without = filled({})
        specimens = {kind: f"{text} {self.own_specimen}" for kind, text in _SPECIMENS.items()}
        if _is_masked(replies) and filled(specimens).answer is not without.answer:
            return unsure("a personal detail was masked, and the pattern may have matched it")
        return without


@dataclass(frozen=True, slots=True)
class _Between(ReplyCheck):
    """`least` finds what is surely there, and `most` also what a placeholder may hide."""

    least: ReplyCheck
    most: ReplyCheck

    def read(self, replies: Sequence[str]) -> Finding:
        finding = self.least.read(replies)
        if _is_masked(replies) and self.most.read(replies).answer is not finding.answer:
            return unsure("a personal detail was masked, and the text may have been part of it")
        return finding


@dataclass(frozen=True, slots=True)
class _AmongMasks:
    """`spellings` are the text as it would be masked. Each of `pieces` is a kind of detail, and
    the text with a blank for the part that such a detail could hold.
    """

    text: str
    plain: Sought
    spellings: tuple[str, ...]
    pieces: tuple[tuple[str, str], ...]

    def seen(self, reply: str, place: Place) -> Seen:
        if not (hidden := set(_HIDDEN.findall(reply))):
            return self.plain.seen(reply, place)
        kinds = set(map(_kind, hidden))
        if any(Phrase(text).seen(reply, place) is Seen.YES for text in self.spellings) or any(
            Phrase(text).seen(_blanked(reply, kind), place)
            for kind, text in self.pieces
            if kind in kinds
        ):
            return Seen.YES
        return self.plain.seen(_HIDDEN.sub(self._stand_in, reply), place)

    def _stand_in(self, found: re.Match[str]) -> str:
        """A placeholder's own letters were never said, but an address did have its @."""
        if found[0] in self.plain.text:
            return found[0]
        return f"{_BLANK}@{_BLANK}" if _kind(found[0]) == "email" else _BLANK


def _blanked(reply: str, kind: str) -> str:
    return _HIDDEN.sub(lambda found: _BLANK if _kind(found[0]) == kind else found[0], reply)


def _masked(sought: Sought, masker: Masker, hopeful: bool) -> Sought:
    text, masked = sought.text, masker.text(sought.text)
    if isinstance(sought, Readings):
        sure, possible = (
            tuple(_masked(each, masker, hopeful) for each in readings)
            for readings in (sought.sure, sought.possible)
        )
        return Readings(masked, sure, possible, sought.together)
    # Any word may be a password, and a secret's placeholder keeps its case.
    cases = {text, text.lower(), text.upper(), text.capitalize()}
    spellings = {masked, *(masker.placeholder("secret", each) for each in cases)} - {text}
    is_open = hopeful and not _HIDDEN.search(text) and not _is_whole(text, masker)
    pieces = tuple(
        (kind, text[: found.start()] + _BLANK + text[found.end() :])
        for kind in (_SPECIMENS if is_open else ())
        for found in _piece_of(kind).finditer(text)
        if not _is_whole(found[0], masker)
    )
    return _AmongMasks(masked, sought, tuple(spellings), pieces)


@cache
def _piece_of(kind: str) -> re.Pattern[str]:
    return re.compile(_PIECES.get(kind, _DIGITS), re.IGNORECASE)


def _is_whole(text: str, masker: Masker) -> bool:
    """A whole detail is known by its placeholder. Half a card may pass for a short phone number."""
    is_long = sum(map(str.isalnum, text)) >= _SHORTEST_WHOLE
    return is_long and PLACEHOLDER.fullmatch(masker.text(text)) is not None
