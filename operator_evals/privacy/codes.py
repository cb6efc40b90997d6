"""Details that mix letters and digits: emails, IBANs, ID numbers and IPv6 addresses."""

import ipaddress
import re
from collections.abc import Iterator

from operator_evals.privacy.details import Detail

_DOMAIN = re.compile(r"(?:@|%40)((?:[\w-]{1,63}\.){1,8}(?:[a-z]{2,24}|[^\W\d_]{2,24}))")
# Read backwards from the @, so that a long word is not tried from each of its letters.
_MAILBOX_BACKWARDS = re.compile(r"(?:[a-z0-9_.+%\u00c0-\u052f-]|'(?=[a-z]))*[\w]")
_FILE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_IBAN_LENGTHS = {
    country: length
    for length, countries in {
        15: "no",
        16: "be",
        18: "dk fi fo gl nl sd",
        19: "mk si",
        20: "at ba ee kz lt lu mn xk",
        21: "ch hr li lv",
        22: "bg bh cr de gb ge ie me rs va",
        23: "ae gi il iq om so tl",
        24: "ad cz es md pk ro sa se sk tn vg",
        25: "ly pt st",
        26: "is tr",
        27: "bi dj fr gr it mc mr sm",
        28: "al az by cy do gt hu lb ni pl sv",
        29: "br eg ps qa ua",
        30: "jo kw mu ye",
        31: "mt sc",
        32: "lc",
        33: "ru",
    }.items()
    for country in countries.split()
}
# Each starts at its first digit and looks back for its letters, which makes the search quick.
_CODES = re.compile(
    r"""[0-9](?:
      (?<=\b[a-z]{2}[0-9])(?=(?P<iban>[0-9](?:[ -]?[a-z0-9]){11,29}))
    | (?<=\b[a-z]{6}[0-9])(?P<italian>[0-9][a-t][0-9]{2}[a-z][0-9]{3}[a-z])\b
    | (?<=\b[a-z]{2}\ [0-9])(?P<british_spaced>[0-9]\ [0-9]{2}\ [0-9]{2}\ [a-d])\b
    | (?<=\b[a-z]{2}[0-9])(?P<british>[0-9]{5}[a-d])\b
    | (?<=\b[xyz][0-9])(?P<spanish_resident>[0-9]{6}-?[a-z])\b
    | (?<![\w-][0-9])(?P<spanish>[0-9]{7}-?[a-z])(?![\w-])
    )""",
    re.VERBOSE,
)
_LETTERS_BEFORE = {
    "iban": 2,
    "italian": 6,
    "british_spaced": 3,
    "british": 2,
    "spanish_resident": 1,
}
_SPANISH_CHECK = "trwagmyfpdxbnjzsqvhlcke"
_DOCUMENT_WORDS = ("passport", "passaporto", "passeport", "licen")
_DOCUMENT = re.compile(
    r"(?:pass(?:a|e)?porto?|driv(?:er'?s?|ing)[ _]licen[cs]e)"
    r"(?:[\s_:#=.\"'\\]{1,6}(?:number|no|num|nr|id|is|numero|numéro)){0,3}[\s:#=.\"'\\]{1,8}"
    r"((?=[a-z-]{0,6}[0-9](?:[a-z-]{0,3}[0-9]){3})[a-z0-9][a-z0-9-]{4,18}[a-z0-9])\b"
)
_COLONS = re.compile(r":[0-9a-f]{0,4}:[0-9a-f:]*")
_FIRST_GROUP = re.compile(r"(?<![\w])[0-9a-f]{0,4}\Z")
_NOT_ALPHANUMERIC = re.compile(r"[^a-z0-9]")


def find_codes(text: str, label: str) -> Iterator[Detail]:
    """`text` is searchable, and `label` is the name of the field that holds it, in words."""
    if "@" in text or "%40" in text:
        yield from _emails(text)
    for found in _CODES.finditer(text):
        if detail := _code(text, found):
            yield detail
    if ":" in text:
        yield from _ipv6(text)
    labelled = f"{label}: {text}"
    if any(word in labelled for word in _DOCUMENT_WORDS):
        shift = len(labelled) - len(text)
        for found in _DOCUMENT.finditer(labelled):
            if found.start(1) >= shift:
                yield Detail(found.start(1) - shift, found.end() - shift, "id", _bare(found[1]))


def _bare(code: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", code)


def _emails(text: str) -> Iterator[Detail]:
    for mark in ("@", "%40"):
        at = -1
        while (at := text.find(mark, at + 1)) >= 0:
            domain = _DOMAIN.match(text, at)
            mailbox = _MAILBOX_BACKWARDS.match(text[max(at - 64, 0) : at][::-1])
            if domain and mailbox and not domain[1].endswith(_FILE_ENDINGS):
                start = at - mailbox.end()
                yield Detail(start, domain.end(), "email", f"{text[start:at]}@{domain[1]}")


def _code(text: str, found: re.Match[str]) -> Detail | None:
    shape = found.lastgroup or ""
    start, end = found.start() - _LETTERS_BEFORE.get(shape, 0), found.end(shape)
    code = _bare(text[start:end])
    if shape == "iban":
        length = _IBAN_LENGTHS.get(code[:2], 0)
        code = code[:length]
        if not length or len(code) < length or not _passes_mod_97(code):
            return None
        places = [place for place in range(start, end) if text[place] not in " -"]
        return Detail(start, places[length - 1] + 1, "iban", code)
    if shape.startswith("spanish"):
        number = int(code[:-1].translate(str.maketrans("xyz", "012")))
        if _SPANISH_CHECK[number % 23] != code[-1]:
            return None
    return Detail(start, end, "id", code)


def _passes_mod_97(iban: str) -> bool:
    return int("".join(str(int(mark, 36)) for mark in iban[4:] + iban[:4])) % 97 == 1


def _ipv6(text: str) -> Iterator[Detail]:
    for found in _COLONS.finditer(text):
        if "::" not in found[0] and found[0].count(":") < 7:
            continue
        head = _FIRST_GROUP.search(text, max(found.start() - 4, 0), found.start())
        start = head.start() if head else found.start() + 1
        written = text[start : found.end()]
        written = written if written.endswith("::") else written.removesuffix(":")
        end = start + len(written)
        # Shorter ones are slices in code, and those that go on are names or end in IPv4.
        if len(written) < 7 or re.match(r"\w|\.[0-9]", text[end : end + 2]):
            continue
        try:
            yield Detail(start, end, "ip", str(ipaddress.IPv6Address(written)))
        except ValueError:
            continue
