"""promptfoo's `__expected` cells, which keep the meaning that they have there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from operator_evals.criteria.findings import no, opposite, yes
from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.cases import Check, Criterion
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.placeholders import fill, names_in
from operator_evals.domain.text import excerpt
from operator_evals.domain.verdicts import Finding

_ASSERTION = re.compile(r"(not-)?([a-z][a-z0-9-]*)(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL)
_CONTAINS = re.compile(r"(i?)contains(?:-(all|any))?")
_RUBRICS = ("llm-rubric", "grade", "g-eval", "model-graded-closedqa")
_FACTUALITY = ("factuality", "model-graded-factuality")
_CODE = ("fn", "javascript", "eval", "python", "ruby", "file", "package", "webhook")
_LACKING = re.compile(
    r"(?:is|contains)-(?:json|html|sql|xml|refusal|valid-.+)|(?:context|trace|tool|model-graded)-.+"
    r"|similar(?:-.+)?|answer-relevance|conversation-relevance|perplexity(?:-score)?|rouge-.|bleu"
    r"|gleu|meteor|levenshtein|classifier|moderation|guardrails|cost|pi|finish-reason|select-best"
    r"|max-score|search-rubric|word-count|skill-used|trajectory|assert-set"
)


@dataclass(frozen=True, slots=True)
class HasText:
    """Plain substrings, unlike our `Includes`, which wants whole words in any letter case."""

    texts: tuple[str, ...]
    needs_all: bool = True
    any_case: bool = False

    def decide(self, evidence: Evidence) -> Finding:
        fold = str.lower if self.any_case else str
        output = fold(evidence.output)
        found = [text for text in self.texts if fold(text) in output]
        missing = [text for text in self.texts if text not in found]
        if found and not (self.needs_all and missing):
            return yes(f"Has {_quoted(found)}.")
        return no(f"Does not have {_quoted(missing)}.")


@dataclass(frozen=True, slots=True)
class IsExactly:
    """Letter for letter. White space around the reply is not part of it."""

    text: str
    start_only: bool = False

    def decide(self, evidence: Evidence) -> Finding:
        output = evidence.output.strip().replace("\r\n", "\n")
        holds = output.startswith(self.text) if self.start_only else output == self.text
        return (yes if holds else no)(f"The reply is {_quoted([output])}.")


@dataclass(frozen=True, slots=True)
class Opposite:
    check: Check

    def decide(self, evidence: Evidence) -> Finding:
        return opposite(self.check.decide(evidence))


def read_assertion(
    cell: str, variables: Mapping[str, str], headers: Mapping[str, str]
) -> Criterion:
    """Raises `UnreadableText` for a kind that we do not have. Code in a cell is never run."""
    found = _ASSERTION.fullmatch(cell)
    negated, kind, threshold, value = found.groups("") if found else ("", "", "", "")
    if not _is_kind(kind):
        negated, kind, value = "", "equals", cell
    _refuse_unknown(kind, value)
    value = value.strip()
    if not value and kind not in ("is-json", "latency"):
        raise UnreadableText(f'"{kind}" has nothing to check for. Type it after "{kind}:".')
    if kind in _RUBRICS or kind in _FACTUALITY:
        question = fill(value, variables)
        if kind in _FACTUALITY:
            question = f"Is factually consistent with this statement: {question}"
        if negated:
            question = f"Fails to meet this requirement: {question}"
        facts = {headers.get(name, name): variables[name] for name in names_in(value)}
        return Criterion(cell, question, required=True, facts=facts)
    check = _check(kind, threshold, fill(value, variables))
    return Criterion(cell, fill(cell, variables), Opposite(check) if negated else check, True)


def _is_kind(kind: str) -> bool:
    ours = ("equals", "starts-with", "regex", "latency", *_RUBRICS, *_FACTUALITY, *_CODE)
    return kind in ours or bool(_CONTAINS.fullmatch(kind) or _LACKING.fullmatch(kind))


def _refuse_unknown(kind: str, value: str) -> None:
    fix = "Say what it checks as a sentence in a Criteria column, and clear this cell."
    if kind in _CODE or value.strip().startswith("file://"):
        what = kind if kind in _CODE else "file"
        raise UnreadableText(
            f'promptfoo\'s "{what}:" runs code or reads a file, and nothing in a sheet is ever run '
            f"here. {fix}"
        )
    if kind == "is-json" and value.strip():
        raise UnreadableText(f'promptfoo\'s "is-json" with a schema has no match here. {fix}')
    if kind != "is-json" and _LACKING.fullmatch(kind):
        if kind.startswith("similar"):
            fix = "Move its text to an Expected column, which the judge compares by meaning."
        raise UnreadableText(f'promptfoo\'s "{kind}" has no match here. {fix}')


def _check(kind: str, threshold: str, value: str) -> Check:
    if contains := _CONTAINS.fullmatch(kind):
        texts = _items(value) if contains[2] else (value,)
        return HasText(texts, needs_all=contains[2] != "any", any_case=bool(contains[1]))
    if kind in ("equals", "starts-with"):
        return IsExactly(value, start_only=kind == "starts-with")
    if kind == "latency":
        if not threshold.isdecimal() or len(threshold) > 9:
            raise UnreadableText('"latency" needs its milliseconds, as in latency(2000).')
        sentence = f"Answers within {int(threshold) / 1000} seconds"
    else:
        sentence = "Is valid JSON" if kind == "is-json" else f"Matches /{value}/"
    check = read_criterion(sentence, {}, {}).check
    if check is None:
        raise UnreadableText(f'"{excerpt(sentence)}" cannot be checked. Put it on one line.')
    return check


def _items(value: str) -> tuple[str, ...]:
    """A list parted by commas, in which double quotes keep an item whole."""
    items = re.findall(r'\s*"((?:[^"\\]|\\.)*)"\s*(?=,|$)|([^,]+)', value)
    texts = (quoted.replace('\\"', '"') or plain.strip() for quoted, plain in items)
    return tuple(filter(None, texts))


def _quoted(texts: list[str]) -> str:
    return ", ".join(f'"{excerpt(text)}"' for text in texts)
