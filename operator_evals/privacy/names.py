"""Names and addresses, which no pattern finds. A model lists them, and code replaces them."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.model import Model, Prompt, object_schema
from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.listed import Listed, readable, replace_listed
from operator_evals.privacy.patterns import Masker
from operator_evals.shipped import shipped

_PIECE = 12_000
_OVERLAP = 300
_STRINGS = {"type": "array", "items": {"type": "string"}}
_SCHEMA = object_schema({"names": _STRINGS, "addresses": _STRINGS})
_SPACY_MODELS = ("en_core_web_lg", "en_core_web_md", "en_core_web_sm")
INSTALL_PRESIDIO = (
    "Masking names offline needs Python 3.14, the presidio extra and a language model. Run: "
    "pip install presidio-analyzer && python -m spacy download en_core_web_lg"
)
_STREET_WORDS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|square|sq"
    "|terrace|close|crescent|highway|hwy|parkway|pkwy|circle|trail|gardens|row|loop"
)
_WORD = r"\p{Lu}[\p{L}'’.-]{0,30}"
_HOUSE = r"\d{1,6}[A-Za-z]?"
_BEFORE_AN_ADDRESS = (
    r"(?i:address(?: is| to)?:?|(?:live[sd]?|living|located|is) (?:at|on)"
    r"|(?:ship|sen[dt]|deliver|mov)\w{0,3}(?: it)? to)\s{1,3}"
)
_TOWN_AND_POSTCODE = r"(?:[,\s]{1,4}(?:Apt\.|\p{Lu}[\p{L}'’-]{1,30}|\d{2,6})(?![\w-])){0,10}"
# Presidio knows towns and countries, but not streets or postcodes.
_STREETS = "|".join(
    (
        rf"\b{_HOUSE},? (?:(?:{_WORD}|\d+(?:st|nd|rd|th)) ){{1,4}}(?i:{_STREET_WORDS})\b",
        r"\b(?:\d{1,6},? )?(?:Via|Viale|Piazza|Corso|[Rr]ue|Avenue|Boulevard|Calle|Avenida|Rua) "
        rf"(?:\p{{Ll}}{{1,5}} ){{0,2}}{_WORD}(?: {_WORD}){{0,3}}(?:,? {_HOUSE}\b)?",
        r"\b\p{L}{2,30}(?:stra(?:ss|ß)e|str\.|weg|platz|gasse|straat|laan|gatan|vägen|vej|veien"
        rf"|katu|tie) {_HOUSE}\b",
        rf"\b\d{{2,6}} (?:{_WORD} )(?:[\p{{L}}.'-]{{1,30}} ){{0,3}}{_HOUSE}\b",
        rf"(?<={_BEFORE_AN_ADDRESS})(?:{_HOUSE},? {_WORD}|(?:{_WORD} ){{1,4}}{_HOUSE}\b)",
        rf"\b(?:{_WORD} ){{1,3}}{_HOUSE}(?=,?\s{{1,3}}(?:Apt|Suite|\d{{4,5}} \p{{Lu}}))",
        r"\b(?i:apt\.?|apartment|suite|flat|p\.? ?o\.? box) #?\d{1,6}[A-Za-z]?\b",
        r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]{2},? \d{5}(?:-\d{4})?\b",
    )
)


class NameMasker(Protocol):
    async def mask(self, texts: Sequence[str]) -> list[str]:
        """The texts with names, addresses and patterns masked.

        What is found in one is masked in all. Any fault raises an `OperatorError`, so that no
        text is passed on unmasked.
        """


class ClaudeNames:
    """Claude sees text whose patterns are already masked, and writes none of the result."""

    def __init__(self, model: Model, masker: Masker) -> None:
        self._model = model
        self._masker = masker
        self._instructions = shipped("judges/masking.md").read_text(encoding="utf-8")

    async def mask(self, texts: Sequence[str]) -> list[str]:
        masked = [self._masker.text(text) for text in texts]
        found = Listed(set(), set())
        for batch in _batches(masked):
            content = json.dumps({"texts": batch}, ensure_ascii=False)
            prompt = Prompt(self._instructions, [{"role": "user", "content": content}])
            listed = await self._model.fill_in(prompt, _SCHEMA, partial(_read, batch))
            found.names.update(listed.names)
            found.addresses.update(listed.addresses)
        return replace_listed(masked, found, self._masker)


class PresidioNames:
    """Runs on this machine, and uses no network. Raises `OperatorError` if it is not installed."""

    def __init__(self, masker: Masker) -> None:
        if not presidio_is_installed():
            raise OperatorError(INSTALL_PRESIDIO)
        self._masker = masker

    async def mask(self, texts: Sequence[str]) -> list[str]:
        masked = [self._masker.text(text) for text in texts]
        return replace_listed(masked, await asyncio.to_thread(_analyse, masked), self._masker)


def presidio_is_installed() -> bool:
    """Whether Presidio and a language model are there. Imports neither."""
    return find_spec("presidio_analyzer") is not None and any(map(find_spec, _SPACY_MODELS))


def _pieces(texts: Sequence[str]) -> Iterator[str]:
    """Each text once, unescaped, and in overlapping pieces so that no name is split."""
    for text in dict.fromkeys(map(readable, texts)):
        if text.strip():
            for start in range(0, max(len(text) - _OVERLAP, 1), _PIECE - _OVERLAP):
                yield text[start : start + _PIECE]


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for piece in _pieces(texts):
        if size + len(piece) > _PIECE:
            yield batch
            batch, size = [], 0
        batch.append(piece)
        size += len(piece)
    if batch:
        yield batch


def _read(texts: Sequence[str], reply: Any) -> Listed:
    match reply:
        case {"names": list(names), "addresses": list(addresses)} if all(
            isinstance(entry, str) for entry in (*names, *addresses)
        ):
            whole = " ".join(texts).casefold()
            for entry in (*names, *addresses):
                # A respelled entry would replace nothing, and so leave the real one showing.
                words = re.findall(r"\w+", entry.casefold())
                if not all(word in whole for word in words):
                    raise ValueError("an entry is not copied exactly from the texts")
            return Listed(set(names), set(addresses))
    raise ValueError("the names and addresses are not lists of text")


@cache
def _analyzer() -> Any:
    presidio = import_module("presidio_analyzer")
    engines = import_module("presidio_analyzer.nlp_engine")
    recognizers = import_module("presidio_analyzer.predefined_recognizers")
    # Presidio downloads a model that is missing, and its default recognizers fetch a suffix list.
    model = next(name for name in _SPACY_MODELS if find_spec(name))
    engine = engines.SpacyNlpEngine(models=[{"lang_code": "en", "model_name": model}])
    address = presidio.Pattern("street", f"(?:{_STREETS}){_TOWN_AND_POSTCODE}", 0.6)
    streets = presidio.PatternRecognizer("STREET", patterns=[address], global_regex_flags=re.M)
    registry = presidio.RecognizerRegistry([recognizers.SpacyRecognizer(), streets])
    return presidio.AnalyzerEngine(registry, engine)


def _analyse(texts: Sequence[str]) -> Listed:
    found = Listed(set(), set())
    try:
        for piece in _pieces(texts):
            text = PLACEHOLDER.sub("…", piece)
            for result in _analyzer().analyze(text, "en", ["PERSON", "LOCATION", "STREET"]):
                entry = text[result.start : result.end]
                if result.entity_type == "STREET":
                    found.addresses.add(entry)
                # The model takes codes such as O-42 for names, and checks need them.
                elif entry := " ".join(w for w in entry.split() if not re.search(r"[\d_]", w)):
                    (found.names if result.entity_type == "PERSON" else found.addresses).add(entry)
    except (ImportError, OSError, ValueError) as fault:
        raise OperatorError(
            f"Presidio failed ({type(fault).__name__}). {INSTALL_PRESIDIO}"
        ) from None
    return found
