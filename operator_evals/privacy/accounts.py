"""Bank accounts, sort codes and routing numbers, which only the words before them give away."""

import re
from collections.abc import Iterator

from operator_evals.privacy.details import Detail

ACCOUNT_FIELD = re.compile(
    r"(?:^| )(?:sort ?code|bsb|(?:account|acct|routing) ?(?:number|no|num))$"
)

_WORDS = ("acc", "a/c", "sort", "routing", "bsb", "conto", "compte")
_LINK = r"""(?:[\s_:#=.°"'\\*]{0,6}(?:number|no|num|nr|n|is|was|è|est)){0,3}[\s:#=.°"'\\*]{0,8}"""
_END = r"(?![\w%€$£]|[.,][0-9]| ?(?:eur|usd|gbp|chf)\b)"
_ACCOUNT = re.compile(
    rf"(?<![a-z])(?:(?:sort[ _-]?code|bsb){_LINK}([0-9](?:[ -]?[0-9]){{5}})"
    rf"|(?:account|acct?|a/c|routing|conto(?: corrente)?|compte){_LINK}"
    rf"([0-9]{{6,17}}|[0-9]{{2,5}}(?:[ -][0-9]{{2,8}}){{1,4}})){_END}"
)
_DATE = re.compile(r"(?:19|20)[0-9]{2}-[01][0-9]-[0-3][0-9]")


def find_accounts(text: str, label: str) -> Iterator[Detail]:
    """`text` is searchable, and `label` is the name of the field that holds it, in words."""
    labelled = f"{label}: {text}"
    if not any(word in labelled for word in _WORDS):
        return
    shift = len(labelled) - len(text)
    for found in _ACCOUNT.finditer(labelled):
        start, end = found.span(found.lastindex or 0)
        digits = re.sub("[ -]", "", labelled[start:end])
        if start >= shift and len(digits) >= 6 and not _DATE.match(labelled, start):
            yield Detail(start - shift, end - shift, "account", digits)
