"""A `Scenario` that gives the customer's exact words, turn by turn."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt
from operator_evals.simulation.cell_text import unquoted, without_bullet, without_quotations

_SPEAKER = (
    r"\**(?:(?P<customer>customer|user|client|cliente|utente|utilisateur|human|turn|caller|visitor)"
    r"|(?P<agent>(?:(?:ai|virtual|human|support|customer) )?(?:agent|assistant|support|rep|bot)"
    r"|customer (?:service|care)|chat ?bot|ai|operator|representative|advis[eo]r|help ?desk"
    r"|agente|assistente|assistenza|operatore|supporto|conseiller|opérateur|service client)"
    r"|(?P<brief>goal|facts|temper|situation|scenario|persona|context|background|mood"
    r"|obiettivo|objectif))"
    r"\s{0,3}\d{0,3}(?: ?\([^()]{0,40}\))?\**\s{0,3}:(?:\*\*)?"
)
_LABEL = re.compile(rf"(?:\[[\d:/., apm-]{{4,25}}\] ?|\d\d?:\d\d(?::\d\d)? )?{_SPEAKER}", re.I)
_INNER_LABEL = re.compile(rf"(?<=[\s.?!;])(?:(?:[/|→>]|->) )?{_SPEAKER}", re.I)
_AFTER_A_SENTENCE = re.compile(rf"[.?!;/|→>\0] {{0,3}}{_SPEAKER}", re.I)
_OTHER_LABEL = re.compile(r"([^\W\d][\w.'-]{0,30}(?: [\w()]{1,20}){0,2}) ?: +(\S.*)")
_DETAIL = re.compile(
    r"\b(?:order|name|e-?mail|phone|address|number|id|code|date|item|product|amount|total|reason"
    r"|subject|account|error|size|ps|ordine|nome|indirizzo|commande|nom|adresse)\b",
    re.I,
)
_OWN_WORDS = re.compile(
    r"\?|\b(?:I|(?i:my|me|we|our|please|thanks?|hi|hello|je|j(?=['’])|mon|merci|bonjour"
    r"|mi|mio|mia|ho|vorrei|grazie|ciao|buongiorno))\b"
)
# "Says error 500" may be a terse customer's own words, so such verbs need a subject.
_WANTS = r"wants|insists|demands|withholds|reveals|waits|vuole|veut"
_DOES = rf"{_WANTS}|asks|says|gives|refuses|knows|mentions|gets|becomes|chiede|demande"
_NARRATION = re.compile(
    rf"(?:^|[.;!] )\(?(?:(?:only |then |also )?(?:{_WANTS})|(?:they|you) want"
    r"|(?:s?he|the customer|lei|lui|elle|il cliente|l[ae] cliente?) (?:only |then |also )?"
    rf"(?:{_DOES}|is|has|was|will|won['’]t|does|doesn['’]t|should|must))\b"
    rf"|\w,? who (?:{_WANTS})\b|\b(?:if|when|until|unless) asked\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Script:
    """`had_agent_lines` is true of a pasted transcript, whose agent's side is left out."""

    turns: tuple[str, ...]
    had_agent_lines: bool


def read_script(scenario: str) -> Script | None:
    """None for a scenario that describes a situation. A line without a label continues a turn.

    Raises `UnreadableText` where words that would be sent may not be the customer's.
    """
    blocks = _blocks(scenario)
    speakers = [speaker for speaker, _ in blocks]
    turns = ["\n".join(lines).strip() for speaker, lines in blocks if speaker == "customer"]
    # "Customer: a gold member" above "Goal: a refund" describes someone. It is not their words.
    if not turns or (len(turns) == 1 and "brief" in speakers):
        return None
    is_alone = len(blocks) == 1
    if is_alone and _narrates(turns[0]):
        return None
    if "brief" in speakers:
        raise UnreadableText(
            'this mixes a description with "Customer:" lines. Keep only those lines for a fixed '
            "script, or only the description for a simulated customer."
        )
    if not all(turns):
        raise UnreadableText('a "Customer:" line is empty. Write what they say, or remove it.')
    for turn in turns:
        if unquoted(turn) is None:
            _refuse_other_speakers(turn)
            _refuse_descriptions(turn, is_alone)
    return Script(tuple(unquoted(turn) or turn for turn in turns), "agent" in speakers)


def script_of(turns: Sequence[str]) -> str:
    """A scenario that is read as just these turns. They are in quotes only if that takes it."""
    bare = "\n".join(f"Customer: {turn}" for turn in turns)
    with suppress(UnreadableText):
        if (script := read_script(bare)) and script.turns == tuple(turns):
            return bare
    return "\n".join(f"Customer: {json.dumps(turn, ensure_ascii=False)}" for turn in turns)


def _blocks(scenario: str) -> list[tuple[str, list[str]]]:
    """Each speaker in turn, with their lines. A label inside quotes is only words."""
    text = "\n".join(scenario.strip().splitlines())
    shape, start = without_quotations(text), 0
    blocks: list[tuple[str, list[str]]] = []
    for line in text.split("\n"):
        outside = without_bullet(shape[start : start + len(line)])
        start += len(line) + 1
        if label := _LABEL.match(outside):
            blocks += _labelled(without_bullet(line), label, line.lstrip()[0].isdigit())
        elif blocks:
            blocks[-1][1].append(line)
        else:
            blocks.append(("brief", [line]))
    return blocks


def _labelled(
    line: str, first: re.Match[str], is_numbered: bool
) -> Iterator[tuple[str, list[str]]]:
    """The turns on a line that starts with a label. It has several if the customer speaks anew."""
    # "My login is user: jane" has no label in it, unless that is just how the line's own is typed.
    inner = [
        label
        for label in _INNER_LABEL.finditer(first.string, first.end())
        if not label["brief"] and (not _word(label).islower() or _word(label) == _word(first))
    ]
    labels = [first, *inner] if any(label["customer"] for label in inner) else [first]
    for label, following in pairwise(labels):
        words = line[label.end() : following.start()].rstrip()
        words = re.sub(r"\s\d\d?[.)]$", "", words) if is_numbered else words
        yield label.lastgroup or "", [words.rstrip(",; ")]
    yield labels[-1].lastgroup or "", [line[labels[-1].end() :]]


def _word(label: re.Match[str]) -> str:
    return label[label.lastgroup or 0]


def _narrates(words: str) -> bool:
    """Whether this is said of the customer, with nothing in it that they would say themselves."""
    plain = without_quotations(words)
    lines = (without_bullet(line) for line in plain.split("\n"))
    return not _OWN_WORDS.search(plain) and any(map(_NARRATION.search, lines))


def _refuse_other_speakers(turn: str) -> None:
    shape = without_quotations(turn)
    # In the middle of a sentence it is only a word: "I wrote to Support: no answer".
    labels = [
        _word(label)
        for label in _AFTER_A_SENTENCE.finditer(shape)
        if label["agent"] and not _word(label).islower()
    ]
    for above, line in pairwise(shape.split("\n")):
        label = _OTHER_LABEL.fullmatch(without_bullet(line))
        is_listed = above.rstrip().endswith(":")
        if label and not (is_listed or _DETAIL.search(label[1]) or _is_a_code(label[2])):
            labels.append(label[1])
    if labels:
        raise UnreadableText(
            f'"{labels[0]}:" may be someone else speaking. If it is the agent, start a new line '
            'with "Agent:". If the customer says it, put their whole turn in quotes.'
        )


def _refuse_descriptions(turn: str, is_alone: bool) -> None:
    """Under a lone `Customer:` line, a description is as likely as more of their words."""
    is_unclear = is_alone and not _OWN_WORDS.search(turn)
    for line in filter(None, map(str.strip, turn.split("\n")[1:])):
        is_aside = line[0] + line[-1] in ("()", "[]") and not _OWN_WORDS.search(line)
        if (is_unclear or is_aside or _narrates(line)) and not _is_a_code(line):
            raise UnreadableText(
                f'"{excerpt(line)}" may describe the customer, or be their words. For a simulated '
                'customer, take out "Customer:". To send it, put their whole turn in quotes.'
            )


def _is_a_code(text: str) -> bool:
    return len(text.split()) == 1 and any(sign.isdigit() or sign == "@" for sign in text)
