"""Masks names and addresses in the text that is about to enter a sheet or an alert."""

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.production import Graded, Shown
from operator_evals.privacy.names import (
    INSTALL_PRESIDIO,
    ClaudeNames,
    NameMasker,
    PresidioNames,
    presidio_is_installed,
)
from operator_evals.privacy.patterns import Masker
from operator_evals.workflows.production.desk import Desk
from operator_evals.workflows.production.spending import Spending

_MOST_WORDS = 150
_SECONDS_BETWEEN_ATTEMPTS = 3600
_CUT_WORD = re.compile(r"""(?<=")…[^\s"]{0,30}|[^\s"]{0,30}…""")
_BESIDE_A_CUT = re.compile(r"""(?<=")…([^"\n…]{1,40})|([^"=\n…]{1,40})…""")
_AROUND = 120
_NOTHING_TO_MASK_WITH = {
    "claude": 'Set ANTHROPIC_API_KEY or, to mask them offline, set names = "presidio".',
    "presidio": INSTALL_PRESIDIO,
    "none": 'The settings say names = "none".',
}


class NotCleaned(OperatorError):
    """The text may still hold a name or an address, so it stays on this machine."""


class Cleaner:
    """`choice` is the setting `names`. Presidio finds less, so it is used only when chosen."""

    def __init__(self, choice: str, masker: Masker, spending: Spending) -> None:
        self._choice = choice
        self._finder: NameMasker | None = None
        if choice == "claude" and (model := spending.model()):
            self._finder = ClaudeNames(model, masker)
        elif choice == "presidio" and presidio_is_installed():
            self._finder = PresidioNames(masker)

    @property
    def is_there(self) -> bool:
        return self._finder is not None

    async def clean(self, texts: Sequence[str]) -> list[str]:
        """The texts in order, each name with one placeholder throughout. Raises `NotCleaned`."""
        problem = _NOTHING_TO_MASK_WITH[self._choice]
        try:
            if self._finder:
                return await self._finder.mask(texts)
        except OperatorError as error:
            problem = str(error)
        raise NotCleaned(f"Names and addresses could not be masked. {problem}")


def show(desk: Desk, failures: Sequence[Graded], *, at_once: bool = False) -> list[str]:
    """Make the failures' text fit to be shown, once each. Returns what went wrong.

    An attempt may cost money even if it fails, so only a person has it repeated `at_once`.
    """
    # An alert and a write may want the same text, and the second must wait for it.
    with desk.target.project.lock("masking", desk.target.name):
        return asyncio.run(_show(desk, failures, 0 if at_once else _SECONDS_BETWEEN_ATTEMPTS))


async def _show(desk: Desk, failures: Sequence[Graded], rest: float) -> list[str]:
    async def one(graded: Graded) -> str:
        if not desk.traces.may_try_showing(graded.id, rest) or not (found := desk.read(graded.id)):
            return ""
        evidence = found[0].evidence
        texts = [_start(text) for text in (" / ".join(evidence.requests), evidence.output)]
        why = _start(graded.why)
        uncut = _passages([*texts, why], evidence)
        try:
            cleaned = await cleaner.clean([*texts, _CUT_WORD.sub("…", why), *uncut])
            desk.traces.save_shown(graded, Shown(*cleaned[:3]))
        except NotCleaned as error:
            return f"{error} Failures are shown without their text until a sync can mask it."
        return ""

    async with Spending(desk.target, desk.traces) as spending:
        cleaner = Cleaner(desk.target.settings.production.names, desk.masker, spending)
        problems = await asyncio.gather(*map(one, failures if cleaner.is_there else ()))
    return list(dict.fromkeys(filter(None, problems)))


def _start(text: str) -> str:
    """Cut between words, since half a name is harder to find than a whole one."""
    words = text[: _MOST_WORDS * 12].split(" ")
    if len(words) <= _MOST_WORDS and len(text) <= _MOST_WORDS * 12:
        return text
    return " ".join(words[:-1][:_MOST_WORDS] or words) + " …"


def _passages(texts: Sequence[str], evidence: Evidence) -> Iterator[str]:
    """What stood around each cut, so that a name or an address is seen whole by the finder."""
    pieces = ["".join(sides) for text in texts for sides in _BESIDE_A_CUT.findall(text)]
    sources = (
        f"{step.written} {as_text(step.result)}" if isinstance(step, ToolCall) else step.text
        for step in evidence.in_order(with_earlier=True)
    )
    whole = " ".join(" ".join(sources).split()) if pieces else ""
    for piece in pieces:
        if (at := whole.find(" ".join(piece.split()))) >= 0:
            yield whole[max(at - _AROUND, 0) : at + len(piece) + _AROUND]


async def cleaned_together(
    cleaner: Cleaner, turns: Sequence[str], calls: Sequence[ToolCall]
) -> tuple[list[str], list[ToolCall]]:
    """All at once, so that a name gets the same placeholder in the words and in the results."""
    texts: dict[str, None] = dict.fromkeys(turns)

    def labelled(key: str | None, value: Any) -> str:
        """Its field's name is often all that shows that a word or a number is personal."""
        return f"{key}: {value}" if key else str(value)

    def note(key: str | None, value: Any) -> Any:
        if value is not None and not isinstance(value, bool):
            texts[labelled(key, value)] = None
        return value

    rewritten([[call.arguments, call.result] for call in calls], note)
    clean = dict(zip(texts, await cleaner.clean(list(texts)) if texts else (), strict=True))

    def masked(key: str | None, value: Any) -> Any:
        text = labelled(key, value)
        if clean.get(text, text) == text:
            return value
        return clean[text].split(": ", 1)[-1] if key else clean[text]

    return [clean[turn] for turn in turns], [
        replace(
            call,
            arguments=rewritten(call.arguments, masked),
            result=rewritten(call.result, masked),
        )
        for call in calls
    ]


def rewritten(value: Any, change: Callable[[str | None, Any], Any], key: str = "") -> Any:
    """`change` gets each plain value after its field's name, and each such name after None."""
    if isinstance(value, Mapping):
        return {change(None, k): rewritten(item, change, k) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return [rewritten(item, change, key) for item in value]
    return change(key, value)
