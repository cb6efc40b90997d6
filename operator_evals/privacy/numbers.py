"""Phones, cards, ID numbers and IPv4 addresses, told apart from orders, amounts and dates.

A number is known by its shape where that is enough, and otherwise by the nearest telling word.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import phonenumbers

from operator_evals.privacy.details import MASKED, Detail

_RUN = re.compile(r"[0-9](?:[ ().\-/]{0,3}[0-9]){3,}")
_NOT_A_DIGIT = re.compile(r"[^0-9]+")
_REACH = 48
_CUES = re.compile(
    r"""(?<![a-z])(?:
      (?P<id>ssn|social\ security|national\ (?:id|insurance|identity)|tax\ (?:id|number|code)
        |passport|passaporto|passeport|driv(?:er'?s?|ing)\ licen[cs]e|id\ (?:card|document)
        |identity\ card|aadhaar|cpf|bsn|pesel|personnummer|sécurité\ sociale|nhs)
    | (?P<phone>(?:tele|télé|cell)?phones?|t[eé]l|telefono?|teléfono|mobile|cell|cellulare|portable
        |fax|whatsapp|sms|msisdn|landline|hotline|dial|(?:my|contact|home|work)\ number
        |(?:call|ring|text|reach|contact|messag|answer)[a-z]{0,3}
            \ (?:me|us|him|her|them|back|at|on|to)
        |call(?=\ $)|(?:desk|office|home|work)(?=:\s*$))
    | (?P<card>cards?|cc|visa|mastercard|amex|maestro|carta|carte|tarjeta)
    | (?P<version>version|build|release|firmware|v)
    | (?P<kept>orders?|ordine|commande|invoice|fattura|facture|tracking|ref|reference|ticket|case
        |booking|reservation|confirmation|transaction|sku|isbn|ean|upc|imei|serial|item|product
        |id|ids|amount|total|price|balance|cost|tokens|timestamp|time|date)
    )(?![a-z])""",
    re.VERBOSE,
)
_LINK = re.compile(r"(?:\W|numbers?|numero|numéro|num|no|nr|n|code|ids?|is|was|are|of)*+")
_CUE_AFTER = re.compile(r"[ (-]{1,2}(?:mobile|cell|office|fax|home|work|phone)\b")
_IN_A_LIST = re.compile(r"\s*(?:[,;/]|or|and)?\s*")
_SHAPES = re.compile(
    r"""(?<![0-9])(?<![0-9][.-])(?:
      (?P<ip>(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9]))
    | (?P<id>[0-9]{3}-[0-9]{2}-[0-9]{4} | [0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}
        | [12]\ [0-9]{2}\ [01][0-9]\ [0-9]{2}\ [0-9]{3}\ [0-9]{3}(?:\ [0-9]{2})?)
    | (?P<card>[0-9]{4}(?P<gap>[ .-]|\ -\ |\ \ )
        (?:[0-9]{4}(?P=gap)[0-9]{4}(?P=gap)[0-9]{1,4} | [0-9]{6}(?P=gap)[0-9]{4,5})
        | [0-9]{12,19})
    | (?P<date>(?:19|20)[0-9]{2}[./-][01]?[0-9][./-][0-3]?[0-9](?:\ [0-2][0-9])?
        | [0-3]?[0-9][./-][0-3]?[0-9][./-](?:19|20)[0-9]{2}
        | [0-2]?[0-9]\.[0-5][05]\ ?-\ ?[0-2]?[0-9]\.[0-5][05]
        | (?:19|20)[0-9]{2}\ ?-\ ?(?:19|20)[0-9]{2})
    | (?P<phone>(?:1[ .-]\(?)?[2-9][0-9]{2}(?:\)\ ?|[.-])[0-9]{3}[.-][0-9]{4})
    )(?![0-9]|[.-][0-9])""",
    re.VERBOSE,
)
_ISSUED = re.compile(
    r"4(?:.{12}|.{15}|.{18})|(?:5[0-8]|2[2-7]|35|6[0-7]).{14}|3[47].{13}|3[0689].{12}|62.{15,17}"
)
_PIECE = re.compile(r"[0-9](?:(?:[ ./-]|[ .-]?\(|\)[ .-]?)?[0-9])*")
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)[0-9]{1,6}\b")
_AMOUNT = re.compile(r"[0-9]+\.[0-9]+|[0-9]{1,3}(?:[ .][0-9]{3})*[ .]000|[0-9 ]{4,}\.[0-9]{2}")
_UNIT_AFTER = re.compile(r"[,:][0-9]| ?(?:[%€$£]|(?:eur|usd|gbp|chf|euros?|dollars?|km)\b)")
_UNIT_BEFORE = re.compile(r"(?:[€$£¥#]|\b(?:eur|usd|gbp|chf)|[0-9][,:](?! )) ?\Z")
_IN_A_CODE = re.compile(r"(?:[^\W_]|\w_|\w-)\Z")
_CODE_GOES_ON = re.compile(r"[a-z_]|-[a-f]{0,11}[0-9]")
_LOCAL_PHONE = re.compile(
    r"0[0-9]{1,4}(?:[ ./()-]+[0-9]{2,8}){1,5}|0[67][0-9]{8,9}|[0-9]{2,4}\)[ .-]?[0-9 .-]+"
)
_GROUPED = re.compile(r"(?!(?:19|20)[0-9]{2}\b)[0-9]{2,4}(?: [0-9]{2,4}){2,4}")


def find_numbers(text: str, label: str) -> Iterator[Detail]:
    """`text` is searchable, and `label` is the name of the field that holds it, in words."""
    cue, after_last = "", -_REACH
    for run in _RUN.finditer(text):
        start, end = run.span()
        if end - start < 7:
            continue
        if start - after_last > 6 or not _IN_A_LIST.fullmatch(text, after_last, start):
            cue = _cue(text, start, label)
        for detail in _in_run(text, start, end, cue):
            after_last = detail.end
            yield detail


def _cue(text: str, start: int, label: str) -> str:
    """What the nearest telling word says of the number that starts here."""
    before = text[start - _REACH : start] if start > _REACH else f"{label}: {text[:start]}"
    near = re.split(rf"[0-9]{{4}}|{MASKED}", before)[-1].replace("_", " ").rstrip("+(")
    cues = [
        found.lastgroup or ""
        for found in _CUES.finditer(near)
        # "Refund the order to 4111…" does not make that number an order's.
        if found.lastgroup not in ("kept", "version") or _LINK.fullmatch(near, found.end())
    ]
    return cues[-1] if cues else ""


def _in_run(text: str, start: int, end: int, cue: str) -> Iterator[Detail]:
    if (abroad := _international(text, start, end)) is not None:
        yield abroad
        start = abroad.end
    for shape in _SHAPES.finditer(text, start, end):
        kind = _kind(text, shape, cue)
        if kind is None:
            continue
        yield from _loose(text, start, shape.start(), cue)
        start = shape.end()
        if kind == "phone":
            yield _phone(text, *shape.span())
        elif kind:
            yield Detail(*shape.span(), kind, shape[0] if kind == "ip" else _digits(shape[0]))
    yield from _loose(text, start, end, cue)


def _kind(text: str, shape: re.Match[str], cue: str) -> str | None:
    """The shape's kind, "" for one that stays, or None where its shape says nothing."""
    kind = shape.lastgroup or ""
    if kind == "date" or _is_in_a_code(text, *shape.span(), cue):
        return ""
    if kind == "card":
        digits = _digits(shape[0])
        is_card = (
            _passes_luhn(digits) and (shape["gap"] or cue != "kept") and _ISSUED.fullmatch(digits)
        )
        is_called_one = cue == "card" and (shape["gap"] or _passes_luhn(digits))
        return "card" if is_card or is_called_one else None
    if kind == "ip":
        is_a_version = re.search(r"[a-z]/\Z", text[max(shape.start() - 2, 0) : shape.start()])
        return "" if cue == "version" or is_a_version else "ip"
    return kind


def _is_in_a_code(text: str, start: int, end: int, cue: str) -> bool:
    """Whether the digits are part of something like `ORD-2024001` or a UUID."""
    if _EXTENSION.match(text, end):
        return False
    is_labelled = cue in ("phone", "card", "id") and text[start - 1 : start] != "_"
    before = not is_labelled and _IN_A_CODE.search(text, max(start - 2, 0), start)
    return bool(before or _CODE_GOES_ON.match(text, end))


def _international(text: str, start: int, end: int) -> Detail | None:
    """The likeliest phone number at the start of a run that opens with a plus."""
    opening = next((mark for mark in ("(+", "+(", "+ ", "+") if text.endswith(mark, 0, start)), "")
    plus = start - len(opening)
    is_a_sum = text[max(plus - len(opening), 0) : plus].strip()[-1:].isdecimal()
    if not opening or is_a_sum or _AMOUNT.fullmatch(text, start, end):
        return None
    ends = [group.end() for group in re.finditer("[0-9]+", text[start : min(end, start + 28)])]
    for fits in (phonenumbers.is_valid_number, phonenumbers.is_possible_number):
        for length in reversed(ends):
            if number := _national_part("+" + text[start : start + length], fits):
                return Detail(plus, _with_extension(text, start + length), "phone", number)
    return None


@lru_cache(maxsize=1024)
def _national_part(
    international: str,
    fits: Callable[[phonenumbers.PhoneNumber], bool] = phonenumbers.is_possible_number,
) -> str:
    """The number without its country's code, or nothing if no country has such a number."""
    try:
        number = phonenumbers.parse(international)
    except phonenumbers.NumberParseException:
        return ""
    return str(number.national_number) if fits(number) else ""


def _loose(text: str, start: int, end: int, cue: str) -> Iterator[Detail]:
    """Numbers of no one shape."""
    for piece in _PIECE.finditer(text, start, end):
        digits = _digits(piece[0])
        if not 7 <= len(digits) <= 18 or _is_in_a_code(text, *piece.span(), cue):
            continue
        if cue == "id":
            yield Detail(*piece.span(), "id", digits)
        elif len(digits) <= 15 and _is_phone(text, piece, len(digits), cue):
            yield _phone(text, *piece.span())


def _is_phone(text: str, piece: re.Match[str], digits: int, cue: str) -> bool:
    start, end = piece.span()
    if _AMOUNT.fullmatch(piece[0]) or _UNIT_AFTER.match(text, end):
        return False
    if cue == "phone" or (not cue and _CUE_AFTER.match(text, end)):
        return True
    if cue in ("kept", "version") or _UNIT_BEFORE.search(text, max(start - 4, 0), start):
        return False
    if text.endswith("+", 0, start):
        return digits >= 9
    return digits >= 8 and bool(
        _LOCAL_PHONE.fullmatch(piece[0]) or (digits <= 11 and _GROUPED.fullmatch(piece[0]))
    )


def _phone(text: str, start: int, end: int) -> Detail:
    digits = _digits(text[start:end])
    if digits.startswith("00") or text.endswith("+", 0, start):
        digits = _national_part("+" + digits.lstrip("0")) or digits
    elif len(digits) == 11:
        digits = digits.removeprefix("1")
    written = text[start:end]
    if written.count(")") > written.count("(") and text.endswith("(", 0, start):
        start -= 1
    start -= text.endswith("+", 0, start)
    return Detail(start, _with_extension(text, end), "phone", digits.lstrip("0"))


def _with_extension(text: str, end: int) -> int:
    return extension.end() if (extension := _EXTENSION.match(text, end)) else end


def _digits(written: str) -> str:
    return _NOT_A_DIGIT.sub("", written)


def _passes_luhn(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0
