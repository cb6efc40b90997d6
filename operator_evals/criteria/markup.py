"""A reply as its reader sees it, once JSON, HTML and Markdown have done their work."""

import html
import json
import re
import unicodedata
from functools import lru_cache

from operator_evals.criteria.urls import without_addresses
from operator_evals.domain.json_values import decoded

_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+"|-?\d[\d.eE+-]*+', re.DOTALL)
_ATTRIBUTES = r"(?:\s[^<>]*+|/)?>"
# Only HTML's own tags go: `<name>` and `<ann@example.com>` are text.
_BLOCK = (
    "p|div|br|hr|h[1-6]|[uod]l|li|d[dt]|table|t[rdh]|thead|tbody|tfoot|blockquote|pre|html|head"
    "|body|title|meta|link|section|article|header|footer|main|nav|figure|figcaption|center|img"
)
_INLINE = "a|b|i|u|s|em|strong|span|font|code|small|mark|su[bp]|del|ins|button"
# Each step is: a sign without which it can be skipped, what it finds, and what is shown for it.
_STEPS = (
    ("<", r"(?is)<!--.*?(?:-->|\Z)|<(style|script)[\s>].*?(?:</\1>|\Z)|<!doctype[^<>]*+>", ""),
    ("<", rf"(?i)</?(?:{_BLOCK}){_ATTRIBUTES}", "\n"),
    ("<", rf"(?i)</?(?:{_INLINE}){_ATTRIBUTES}", ""),
    ("![", r"(?<!\w)!\[[^][]*+\]\((?:[^()]|\([^()]*+\))*+\)", ""),
    ("](", r"\[([^][]*+)\]\((?:[^()]|\([^()]*+\))*+\)", r"\1"),
    ("", r"(?m)^[ \t]*+(?:(?:#{1,6}|[-*+•>])[ \t]++)++", ""),
    ("*", r"\*\*++|(?<![\w\\])\*(?=\S)|(?<=[^\s\\])\*(?!\w)", ""),
    ("_", r"(?<![\w\\])_++|(?<![_\\])_++(?!\w)", ""),
    ("`", r"(?<!`)`(?!`)", ""),
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w{1,10};")
# Social networks have no bold or italic, so posts borrow the letters of mathematics.
_STYLED = re.compile("[\U0001d400-\U0001d7ff]+")
LIST_NUMBER = re.compile(r"(?m)^[ \t]*+\d{1,2}[.)](?=[ \t]+\S)")


@lru_cache(maxsize=64)
def out_of_json(text: str) -> str:
    """The words and numbers of a reply in JSON, where `caf\\u00e9` is café. Else the reply."""
    if isinstance(decoded(text), str):
        return text
    values = _JSON_VALUE.findall(text)
    return "\n".join(json.loads(each, strict=False) if each[0] == '"' else each for each in values)


def unescaped(text: str) -> str:
    """The text with `&amp;` and `\\_` as the characters that they stand for."""
    if "\\" in text:
        text = _ESCAPE.sub(r"\1", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


@lru_cache(maxsize=64)
def shown(text: str) -> str:
    """The text without tags, emphasis, bullets or images. A link leaves its label."""
    for sign, pattern, replacement in _STEPS:
        if sign in text:
            text = re.sub(pattern, replacement, text)
    if not text.isascii():
        text = _STYLED.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), text)
    return unescaped(text)


@lru_cache(maxsize=64)
def prose(text: str) -> str:
    """As `shown`, less the digits and punctuation of web addresses."""
    return without_addresses(shown(text))
