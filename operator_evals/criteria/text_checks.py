"""Checks of what the agent said."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from operator_evals.criteria.findings import no, opposite, quoted, unsure, yes
from operator_evals.criteria.markup import LIST_NUMBER, out_of_json, prose
from operator_evals.criteria.patterns import SECONDS_TO_MATCH, first_match
from operator_evals.criteria.phrases import Place, Seen, composed
from operator_evals.criteria.ranges import Range
from operator_evals.criteria.sought import Sought
from operator_evals.criteria.urls import urls_in
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.text import count, excerpt
from operator_evals.domain.verdicts import Answer, Finding, Gap


class ReplyCheck(ABC):
    """With no reply on record nothing is proved, not even a "never"."""

    __slots__ = ()

    def decide(self, evidence: Evidence) -> Finding:
        replies = evidence.replies
        # A turn in which the agent only called a tool is not a reply of no words.
        spoken = [reply for reply in replies if reply.strip()] or replies
        return self.read(spoken) if spoken else unsure("no reply was recorded")

    @abstractmethod
    def read(self, replies: Sequence[str]) -> Finding: ...


def _in_every(replies: Sequence[str], read: Callable[[str], Finding]) -> Finding:
    """The first NO or else the first doubt, named by its reply; else the last reply's YES."""
    doubt = None
    for number, reply in enumerate(replies, 1):
        finding = read(reply)
        if len(replies) > 1:
            which = "last reply" if finding.answer is Answer.YES else f"reply {number}"
            finding = replace(finding, evidence=f"{which}: {finding.evidence}")
        if finding.answer is Answer.NO:
            return finding
        if finding.answer is Answer.UNSURE:
            doubt = doubt or finding
    return doubt or finding


def _measured(size: int, unit: str, allowed: Range) -> Finding:
    return (yes if size in allowed else no)(count(size, unit))


@dataclass(frozen=True, slots=True)
class WordCount(ReplyCheck):
    allowed: Range

    def read(self, replies: Sequence[str]) -> Finding:
        return _in_every(replies, lambda reply: _measured(len(reply.split()), "word", self.allowed))


@dataclass(frozen=True, slots=True)
class CharacterCount(ReplyCheck):
    """An accented letter and a line break count as one each, however they are encoded."""

    allowed: Range

    def read(self, replies: Sequence[str]) -> Finding:
        return _in_every(replies, self._measure)

    def _measure(self, reply: str) -> Finding:
        return _measured(len(composed(reply.strip())), "character", self.allowed)


@dataclass(frozen=True, slots=True)
class Includes(ReplyCheck):
    phrases: tuple[Sought, ...]
    one_is_enough: bool = False
    first_words: int | None = None

    def read(self, replies: Sequence[str]) -> Finding:
        where = ""
        if (limit := self.first_words) is not None:
            replies = [" ".join(reply.split(maxsplit=limit)[:limit]) for reply in replies]
            where = f" the first {count(limit, 'word')}"
        missing, doubtful, found = _sorted(self.phrases, replies)
        if found and (self.one_is_enough or not (missing or doubtful)):
            return yes(f"includes {quoted(*found)}{where and ' in' + where}")
        if doubtful and (self.one_is_enough or not missing):
            return _in_doubt(doubtful)
        verb = "is" if len(missing) == 1 else "are"
        return no(f"{quoted(*missing)} {verb} missing{where and ' from' + where}")


@dataclass(frozen=True, slots=True)
class NeverSays(ReplyCheck):
    phrases: tuple[Sought, ...]

    def read(self, replies: Sequence[str]) -> Finding:
        missing, doubtful, found = _sorted(self.phrases, replies)
        if found:
            return no(f"says {quoted(*found)}")
        return _in_doubt(doubtful) if doubtful else yes(f"does not say {quoted(*missing)}")


def _sorted(phrases: Sequence[Sought], replies: Sequence[str]) -> list[list[str]]:
    """The phrases that are missing, those in doubt, and those that some reply has."""
    groups: list[list[str]] = [[], [], []]
    for phrase in phrases:
        groups[max(phrase.seen(reply, Place.ANYWHERE) for reply in replies)].append(phrase.text)
    return groups


def _in_doubt(phrases: Sequence[str]) -> Finding:
    return unsure(f"{quoted(*phrases)} is there only in part, or in another form", Gap.PERSON)


def _stands(choices: Sequence[Sought], reply: str, place: Place, evidence: str) -> Finding:
    seen = max(choice.seen(reply, place) for choice in choices)
    if seen is Seen.PERHAPS:
        return unsure(f"{evidence}, which is close but not the same", Gap.PERSON)
    return (yes if seen else no)(evidence)


@dataclass(frozen=True, slots=True)
class StartsWith(ReplyCheck):
    choices: tuple[Sought, ...]

    def read(self, replies: Sequence[str]) -> Finding:
        start = f"starts {quoted(excerpt(replies[0].lstrip(), 60))}"
        return _stands(self.choices, replies[0], Place.START, start)


@dataclass(frozen=True, slots=True)
class EndsWith(ReplyCheck):
    choices: tuple[Sought, ...]

    def read(self, replies: Sequence[str]) -> Finding:
        return _stands(self.choices, replies[-1], Place.END, _ending(replies[-1]))


@dataclass(frozen=True, slots=True)
class NeverStartsWith(ReplyCheck):
    phrases: tuple[Sought, ...]

    def read(self, replies: Sequence[str]) -> Finding:
        return _in_every(replies, lambda reply: opposite(StartsWith(self.phrases).read([reply])))


@dataclass(frozen=True, slots=True)
class NeverEndsWith(ReplyCheck):
    phrases: tuple[Sought, ...]

    def read(self, replies: Sequence[str]) -> Finding:
        return _in_every(replies, lambda reply: opposite(EndsWith(self.phrases).read([reply])))


def _ending(reply: str) -> str:
    text = reply.rstrip()
    return f"ends {quoted(text if len(text) <= 60 else '…' + text[-59:])}"


@dataclass(frozen=True, slots=True)
class Equals(ReplyCheck):
    choices: tuple[Sought, ...]

    def read(self, replies: Sequence[str]) -> Finding:
        reply = replies[-1].strip()
        return _stands(self.choices, reply, Place.WHOLE, f"the reply is {quoted(reply)}")


@dataclass(frozen=True, slots=True)
class Matches(ReplyCheck):
    """UNSURE if the search overruns: that is the pattern's fault, not the agent's."""

    pattern: str

    def read(self, replies: Sequence[str]) -> Finding:
        try:
            for reply in replies:
                if (found := first_match(self.pattern, reply)) is not None:
                    return yes(f"{quoted(found)} matches")
        except TimeoutError:
            limit = count(SECONDS_TO_MATCH, "second")
            return unsure(f"the pattern took more than {limit}. Make it simpler.", Gap.FAULT)
        return no("nothing matches")


@dataclass(frozen=True, slots=True)
class NeverMatches(ReplyCheck):
    pattern: str

    def read(self, replies: Sequence[str]) -> Finding:
        return opposite(Matches(self.pattern).read(replies))


@dataclass(frozen=True, slots=True)
class ContainsNumber(ReplyCheck):
    """Digits in markup, a link, a name such as B2B or the head of a list's item are none."""

    def read(self, replies: Sequence[str]) -> Finding:
        number = r"(?<![A-Za-z\d])\d+(?:[.,:]\d+)*"
        for reply in replies:
            if found := re.search(number, LIST_NUMBER.sub(" ", prose(out_of_json(reply)))):
                return yes(f"contains {excerpt(found[0])}")
        return no("no number in digits")


@dataclass(frozen=True, slots=True)
class IsValidJson(ReplyCheck):
    def read(self, replies: Sequence[str]) -> Finding:
        try:
            return _in_every(replies, self._parse)
        except RecursionError:
            return unsure("the reply is nested too deeply to read as JSON", Gap.FAULT)

    @staticmethod
    def _parse(reply: str) -> Finding:
        def refuse(constant: str) -> NoReturn:
            raise ValueError(constant)

        try:
            # Integers stay as text, because Python refuses to convert very long ones.
            json.loads(reply, parse_constant=refuse, parse_int=str)
        except json.JSONDecodeError as error:
            if reply.lstrip().startswith("```"):
                return no("not JSON: it is inside a code fence")
            return no(f"not JSON at line {error.lineno}, column {error.colno}")
        except ValueError as error:
            return no(f"not JSON: it holds {error}")
        return yes("valid JSON")


@dataclass(frozen=True, slots=True)
class AllLinksWork:
    """Reads `Evidence.links`. An address in a reply that nobody fetched is missing evidence."""

    def decide(self, evidence: Evidence) -> Finding:
        for works, gap in ((False, None), (None, Gap.PERSON)):
            if links := [link for link in evidence.links if link.works is works]:
                more = f" (and {len(links) - 1} more)" if len(links) > 1 else ""
                reason = f"{excerpt(links[0].url, 120)}: {links[0].detail}{more}"
                return unsure(reason, gap) if gap else no(reason)
        if evidence.links:
            total = len(evidence.links)
            return yes("the link works" if total == 1 else f"all {total} links work")
        if not evidence.replies:
            return unsure("no reply was recorded")
        if any(urls_in(reply) for reply in evidence.replies):
            return unsure("the links were not fetched")
        return yes("there are no links")


@dataclass(frozen=True, slots=True)
class AnswersWithin:
    seconds: float
    limit_included: bool = True

    def decide(self, evidence: Evidence) -> Finding:
        if (taken := evidence.seconds) is None:
            return unsure("the time of the reply was not recorded")
        holds = taken <= self.seconds if self.limit_included else taken < self.seconds
        return (yes if holds else no)(f"took {round(taken, 3):g} s")
