"""Replacing the names and addresses that were listed, wherever and however they appear."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.json_values import decoded
from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.patterns import Masker

# Scripts that are written without spaces have a word for each character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"{PLACEHOLDER.pattern}|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|\d+")
_CUT = re.compile(r"\W{0,3}…")
_NOT_NAMES = {"mr", "mrs", "ms", "miss", "dr", "prof", "sir", "jr", "sr", "the", "and", "of"}
_EVERYDAY = {
    *("will", "may", "mark", "bill", "rose", "grant", "page", "long", "young", "hope", "day"),
    *("price", "white", "black", "brown", "green", "best", "good", "can", "an", "do", "he", "so"),
    *("de", "di", "da", "la", "le", "del", "van", "von", "der", "al", "el", "case", "park"),
}
"""Parts of names that are left alone where they are written alone and in lower case."""

Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Listed:
    names: set[str]
    addresses: set[str]


def readable(text: str) -> str:
    """The text without JSON's escapes, which would hide a name's spelling."""
    return "\n".join(_strings(text, ""))


def _strings(value: Any, key: str) -> Iterator[str]:
    value = decoded(value)
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, key)
    else:
        yield f"{key}: {as_text(value)}" if key else as_text(value)


def replace_listed(texts: Sequence[str], listed: Listed, masker: Masker) -> list[str]:
    """Each word of a name has its own placeholder, so that `Ada` is the same in `Ada King`."""
    phrases: dict[Words, str] = {}
    for address in listed.addresses:
        for part in (address, *re.split(r"[,\n]", address)):
            words = _words(part)
            # A house number or a state alone could be an amount or a word.
            if len("".join(words)) > 3 or (part == address and not "".join(words).isdecimal()):
                phrases[words] = masker.placeholder("address", " ".join(words))
    for name in listed.names:
        for part in re.findall(rf"[{_UNSPACED}]+|[^\W\d_{_UNSPACED}]+", PLACEHOLDER.sub(" ", name)):
            if len(part) > 1 and part.casefold() not in _NOT_NAMES:
                phrases[_words(part)] = masker.placeholder("name", part.casefold())
    phrases.pop((), None)
    replacer = _Replacer(phrases, {word for name in listed.names for word in name.split()})
    return [_through_json(text, replacer.replaced) for text in texts]


def _words(text: str) -> Words:
    return tuple(word.casefold() for word in _WORD.findall(text))


class _Replacer:
    def __init__(self, phrases: dict[Words, str], as_listed: set[str]) -> None:
        self._phrases = phrases
        self._everyday = _EVERYDAY - as_listed
        self._lengths: dict[str, set[int]] = {}
        # A text that was cut short may hold only one end of an address.
        parts = [(words, at) for words in phrases for at in range(1, len(words))]
        self._heads = {words[:at]: phrases[words] for words, at in parts}
        self._tails = {words[at:]: phrases[words] for words, at in parts}
        for words in (*phrases, *self._heads, *self._tails):
            self._lengths.setdefault(words[0], set()).add(len(words))

    def replaced(self, text: str) -> str:
        # A line break that is still escaped would join its "n" to the next word.
        found = list(_WORD.finditer(re.sub(r"\\[nrt]", "  ", text)))
        words = tuple(word[0].casefold() for word in found)
        pieces: list[str] = []
        done = 0
        for index, word in enumerate(found):
            if word.start() < done or PLACEHOLDER.fullmatch(word[0]):
                continue
            is_everyday = word[0] in self._everyday and not (
                text.startswith("_", word.end()) or words[index + 1 : index + 2] in self._phrases
            )
            for length in sorted(self._lengths.get(words[index], ()), reverse=True):
                phrase = words[index : index + length]
                end = found[index + len(phrase) - 1].end()
                placeholder = self._phrases.get(phrase) if phrase[1:] or not is_everyday else None
                if _CUT.match(text, end):
                    placeholder = placeholder or self._heads.get(phrase)
                if "…" in text[max(word.start() - 3, 0) : word.start()]:
                    placeholder = placeholder or self._tails.get(phrase)
                if placeholder:
                    pieces += text[done : word.start()], placeholder
                    done = end
                    break
        return "".join([*pieces, text[done:]])


def _through_json(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _through_json(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_through_json(item, change) for item in value]
    if isinstance(value, int) and not isinstance(value, bool):
        return value if (changed := change(str(value))) == str(value) else changed
    if not isinstance(value, str):
        return value
    if (content := decoded(value)) is value:
        return change(value)
    masked = _through_json(content, change)
    return value if masked == content else json.dumps(masked, ensure_ascii=False)
