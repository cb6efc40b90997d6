"""`Applies when` is decided from the customer's turns, so it cannot be about what the agent did."""

import re

from operator_evals.criteria.reading import is_about_actions, read_criterion, recognise
from operator_evals.criteria.sentences import mask, undressed
from operator_evals.criteria.text_checks import AllLinksWork, AnswersWithin
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import names_in
from operator_evals.domain.text import excerpt

_LEAD = re.compile(r"(?:only )?(?:if|when|whenever) ", re.I)
_OURS = r"(?:the |this |its |your |our |any |each |every )?"
_AGENT = r"(?:agent|assistant|bot|chatbot)"
_REPLY = rf"(?:{_AGENT}(?:'s)? )?(?:final )?(?:reply|response|output)"
# An answer or a post may be what the customer wants or sends, unless its very words are checked.
_IS_CHECKED = re.compile(
    rf"(?:(?:is|was|does|did) )?{_OURS}(?:\w+ )?"
    rf"(?:{_AGENT}|model|ai|reply|response|output|answer|post|article|draft|tweet|announcement)\b",
    re.I,
)
_ACTS = re.compile(
    rf"(?:(?:is|was|does|did|has) {_OURS}(?:{_REPLY}|{_AGENT})"
    rf"|{_OURS}(?:{_REPLY}|{_AGENT})(?= (?:\w+(?:s|ed|n't)|did|said|gave|made|sent|never|also)\b)"
    rf"|{_OURS}(?:{_AGENT}'s )?answer(?= (?:says|includes|contains|mentions|offers|promises)\b)"
    r"|la (?:risposta|r[ée]ponse)(?= (?:cont|inclu|men[tz]ion|di[ct]))"
    r"|l'(?:agente?|assistente|assistant)(?! (?:deve|doit|devrait|dovrebbe|riceve|reçoit)\b)"
    r") (?P<rest>.+)",
    re.I,
)
_IS_ASKED_OF_IT = re.compile(
    r"(?:(?:is|was|gets|has|been|being|not) )*"
    r"(?:asked|told|given|shown|greeted|thanked|insulted|addressed|requested|required|requires?"
    r"|expected|supposed|meant|needs?|needed|receives?|received|depends?|to|have to)\b",
    re.I,
)
_IN_THE_REPLY = re.compile(
    rf"(?:appears?|is|are|is (?:said|mentioned|given|included)) in {_OURS}{_REPLY}$", re.I
)


def check_condition(text: str) -> None:
    """Raises `UnreadableText` for a condition that the customer's words cannot settle."""
    if _is_about_the_agent(text):
        raise UnreadableText(
            f'"{excerpt(text)}" is about the agent, but Applies when reads only what the customer '
            'wrote. Say what they ask, as in "The customer asks for a refund". Or clear this cell '
            'and put the condition in the criterion: "If the reply confirms a refund, it says when '
            'the money arrives".'
        )


def _is_about_the_agent(text: str) -> bool:
    sentence = text[lead.end() :] if (lead := _LEAD.match(text)) else text
    masked = mask(sentence)
    words = undressed(masked.text if masked else sentence)
    if _IN_THE_REPLY.search(words) or (recognise(sentence) and _IS_CHECKED.match(words)):
        return True
    if acts := _ACTS.match(words):
        return not _IS_ASKED_OF_IT.match(acts["rest"])
    try:
        read = read_criterion(sentence, dict.fromkeys(names_in(sentence), "1"), {})
    except UnreadableText:
        return False  # It is reported where it is read with a case's values.
    return is_about_actions(read) or isinstance(read.check, AnswersWithin | AllLinksWork)
