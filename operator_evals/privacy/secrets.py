"""Keys, tokens and passwords: by their issuer's prefix, or by the name that they are given."""

import re
from collections.abc import Iterator

from operator_evals.privacy.details import MASKED, Detail

SECRET_FIELD = re.compile(
    r"(?:^| )(?:pass ?(?:word|phrase|code)|passwd|pwd?|secret|token|authorization|cookies?"
    r"|credentials?|(?:api|access|secret|private|subscription) ?key|cv[vc]2?|pin|otp"
    r"|security code)(?: (?:confirmation|confirm|hash|value))?$"
)
"""Matches a field's name, in words, if all that it holds is secret."""

_SCHEME = r"(?:(?:bearer|basic|token) )?"
_GIVEN = (
    r"""(?:\\*["']|\*\*)?[ \t]{0,3}(?:(?P<sign>[:=])|(?:is|was|to|è|est)\b:?)(?:\*\*)?\s{0,3}\[?"""
    rf"""(?:\\*(?P<quote>["'`]){_SCHEME}(?P<quoted>[^\n]{{1,512}}?)\\*(?P=quote)"""
    rf"""|\\*["']?{_SCHEME}(?P<bare>[^\s"'\\&,;{{<]+))"""
)
_WHOSE = (
    r"(?: (?:for|of|on|to)"
    r"(?: (?!(?:is|was|and|but|to|order)\b)[^\s:=,;]{0,63}[^\s:=,;.!?]){1,4}?(?=:| is | was ))?"
)
_CODE = r"""(?: is| was|[ :=#"'*]){1,6}(?P<key>[0-9]{3,8})\b"""
_WORDS = {
    "pass": rf"pass(?:word|wd|phrase|code|e){_WHOSE}{_GIVEN}",
    "pw": rf"(?:pwd|(?<![a-z0-9])pw){_WHOSE}{_GIVEN}",
    "security code": rf"security code(?: (?:on|for|of)(?: [a-z]+){{1,5}}?)?{_CODE}",
    "verification code": rf"verification code{_CODE}",
    "secret": rf"secret{_GIVEN}",
    "token": rf"token{_GIVEN}",
    "key": rf"(?:(?<=api)|(?<=api[ _-])|(?<=(?:ess|ret|ate)[ _-])|(?<=[?&]))key{_GIVEN}",
    "authorization": rf"authorization{_GIVEN}",
    "cookie": r"""cookie(?:\\*["'])?: ?\[?(?:\\*["'])?(?P<key>[\w.-]{1,80}=[^\n"'\\]+)""",
    "bearer ": r"bearer (?P<key>(?=[a-z]{0,19}[0-9._-][\w]|\w{20})[\w.~+/=-]{7,}[\w=])",
    "cv": r"\bcv[vc]2?(?: code| is|[ :=\"']){1,5}(?P<key>[0-9]{3,4})\b",
    "pin": r"\bpin(?: code| is|[ :=\"']){1,5}(?P<key>[0-9]{4,8})\b",
    "://": r"://(?P<key>[^\s/:@\"']{0,128}:[^\s/\"']{1,256})@",
    "-----begin": r"(?P<key>-----begin[a-z ]{0,20} private key-----[a-z0-9+/=\s\\]*"
    r"(?:-----end[a-z ]{0,20} private key-----)?)",
    "eyj": r"(?<![\w-])(?P<key>eyj[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    "sk-": r"(?<![\w-])(?P<key>sk-(?=[a-z_-]{0,40}[0-9]|[a-z]{20}|ant-|proj-)[\w-]{16,})",
    "k_": r"(?<=\b[sr])(?P<key>k_(?:live|test)_\w{10,})",
    "gh": r"\b(?P<key>gh[pousr]_\w{30,})",
    "_pat_": r"(?<=github)(?P<key>_pat_\w{30,})",
    "xox": r"\b(?P<key>xox[a-z]-[\w-]{10,})",
    "akia": r"\b(?P<key>akia[a-z0-9]{16})\b",
    "aiza": r"\b(?P<key>aiza[\w-]{35})",
}
_PATTERNS = {word: re.compile(pattern) for word, pattern in _WORDS.items()}
_PREFIX = re.compile(r"(?:\b[sr]|github)\Z")
_UNLIKE_A_WORD = re.compile(r"[0-9_@#$%^*+/=]|.[!?.].")
_WORDS_IN_A_ROW = re.compile(r"[^\W\d_]+(?: [^\W\d_]+){1,11}(?![\w-])")
_ABOUT_A_PASSWORD = re.compile(r"(?:reset|change|forgot|forgotten|update|recover)(?: \w+)? \Z")
_GRAMMAR = re.compile(
    r"\b(?:an?|the|i|we|you|it|my|y?our|this|that|is|are|was|be|been|has|have|must|should|can|will"
    r"|not?|and|or|but|so|if|to|of|in|on|at|by|for|with|from|please|thanks|still|now|too|only|being"
    r"|via|order|sent|reset|link|email|usually|always|never|already|just|again|temporarily|locked"
    r"|wrong|invalid|incorrect|expired|required|characters|non|pas|il|l[ae]|di|de|e|et)\b"
)


def find_secrets(text: str, original: str) -> Iterator[Detail]:
    """`text` is the searchable form of `original`, from which a secret's value is taken."""
    for word, pattern in _PATTERNS.items():
        at = text.find(word)
        while at >= 0:
            found = pattern.match(text, at)
            if found and (place := _place(text, found)):
                yield Detail(*place, "secret", original[place[0] : place[1]])
            at = text.find(word, found.end() if found else at + 1)


def _place(text: str, found: re.Match[str]) -> tuple[int, int] | None:
    group = found.lastgroup or ""
    start, end = found.span(group)
    if not found[group].strip(MASKED + " .,!?)]}"):
        return None
    if group == "bare":
        value = found[group].rstrip(".)]}")
        if phrase_end := _passphrase(text, found):
            return start, phrase_end
        ends_a_field = found["sign"] and text[end : end + 1] in ("", "\n") and value == found[group]
        # "My password is wrong" gives no password.
        if found["sign"] != "=" and not (
            len(value) > 3 and (ends_a_field or _UNLIKE_A_WORD.search(value))
        ):
            return None
        return start, start + len(value)
    prefix = _PREFIX.search(text, max(start - 6, 0), start) if start == found.start() else None
    return prefix.start() if prefix else start, end


def _passphrase(text: str, found: re.Match[str]) -> int | None:
    """The end of a password of several words. Unlike a sentence, it has no grammar."""
    start, label = found.start("bare"), found.start()
    words = _WORDS_IN_A_ROW.match(text, start)
    if not words or not found[0].startswith(("password", "passphrase", "passwd", "pw")):
        return None
    if found["sign"] == "=" or _ABOUT_A_PASSWORD.search(text, max(label - 20, 0), label):
        return None
    grammar = _GRAMMAR.search(text, start, words.end())
    phrase = text[start : grammar.start() if grammar else words.end()].rstrip()
    fewest = (3 if grammar else 2) if found["sign"] else 4
    return start + len(phrase) if len(phrase.split()) >= fewest else None
