"""Spotting criteria that a judge, or a person, cannot answer the same way twice."""

import re

from operator_evals.criteria.sentences import cores, mask

_PRAISE = (
    "(?:good|great|nice|fine|ok|okay|bad|excellent|perfect|decent|acceptable|adequate|appropriate"
    "|satisfactory|reasonable|suitable|proper|right|correct|helpful|useful|interesting|engaging"
    "|compelling|effective|well[ -](?:written|done)|(?:high|good)[ -]quality"
    "|buon[oa]|bell[oa]|adeguat[oa]|corrett[oa]|ben scritt[oa]"
    "|bon(?:ne)?|bien(?: écrite?)?|correcte|appropriée?)"
)
_THING = "(?:quality|tone|style|writing|content|answer|reply|response|output|post|job|result)"
_VAGUE = (
    rf"(?:not )?(?:(?:the )?(?:overall )?{_THING} (?:is|should be|must be) "
    r"|(?:looks?|sounds?|reads?|feels?|seems?|has|have|gives?|of) "
    r"|(?:(?:la|il|le) \w+ )?(?:è|est) )?"
    rf"(?:an? )?(?:(?:very|really|quite|generally) )?{_PRAISE}(?:(?:,| and) {_PRAISE}){{0,4}}"
    rf"(?: {_THING})?(?: enough| overall)?|makes? sense|(?:works?|reads?) well|quality"
)
_ASSERTS = (
    "(?:is|has|does|includes|contains|mentions|states|gives|offers|explains|provides|asks|uses"
    "|avoids|ends|starts|tells|says|confirms|invites|apologi[sz]es|suggests|recommends"
    "|names|never)"
)
# After one of these words, a second verb may belong to the clause and not to the criterion.
_CLAUSE = r"\b(?:that|which|who|what|how|why|if|when|whether|unless|because|where)\b"
_TWO_QUESTIONS = (
    r"\? \w.{0,200}\?|\b(?:and|but) (?:also )?(?:is|does|did) (?:it|the)\b"
    rf"|(?:\band|\bbut|;) (?:also |it )?{_ASSERTS} "
    # In "lists the prices and offers in full", the second word is a noun.
    r"(?!(?:in|of|for|on|at|from|are|were|and|correctly|accurately|clearly)\b)"
)


def weakness(text: str) -> str | None:
    """A warning for a judged criterion that is vague, or that asks two questions in one."""
    if (masked := mask(text)) is None:
        return None
    if any(re.fullmatch(_VAGUE, core.text, re.IGNORECASE) for core in cores(masked)):
        return (
            "This is vague, so two readers may answer it differently. "
            'Say what a reader can see, as in "Names the date and the venue".'
        )
    main_clause = re.split(_CLAUSE, masked.text.lower(), maxsplit=1)[0]
    if re.search(_TWO_QUESTIONS, main_clause):
        return (
            "This asks two questions in one, so a NO will not say which failed. "
            "Give each a line of its own."
        )
    return None
