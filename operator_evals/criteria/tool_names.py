"""Tools' names as people type them, held against the names in a record."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from operator_evals.domain.evidence import AFTER_A_SERVER
from operator_evals.domain.json_values import decoded
from operator_evals.domain.text import letters_and_digits

ANY_TOOL = "*"
NO_TOOLS = r"(?i)none|nothing|no (?:tools?|actions?)|nessun[oa]?|aucune?"
_SERVER = re.compile("|".join(map(re.escape, AFTER_A_SERVER)))
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NAME = re.compile(r"[\w*][\w ./:*-]{0,200}")
_IN_CODE = re.compile(r"_|[a-z][A-Z]")
_JOINS = ("and", "or", "nor", "&", "/")


@lru_cache(maxsize=4096)
def is_named(name: str, tool: str) -> bool:
    """Whatever its letter case, its server, and what stands between its words. `*` is any text."""
    endings = [name, *(name[mark.end() :] for mark in _SERVER.finditer(name[:500]))]
    if ANY_TOOL in tool:
        return any(fnmatchcase(_snake(ending), _snake(tool)) for ending in endings)
    wanted = letters_and_digits(tool).casefold()
    return any(letters_and_digits(ending).casefold() == wanted for ending in endings)


@lru_cache(maxsize=4096)
def may_be_named(name: str, tool: str) -> bool:
    """Whether `tool` is some of the name's words, or the name with one letter more or less."""
    typed, called = words_of(tool), words_of(_SERVER.split(name)[-1])
    if not typed or ANY_TOOL in tool:
        return False
    if set(typed) <= set(called):
        return True
    short, long = sorted(("".join(typed), "".join(called)), key=len)
    return len(long) == len(short) + 1 and any(
        letter.isalpha() and long[:at] + long[at + 1 :] == short for at, letter in enumerate(long)
    )


def is_in_code(word: str) -> bool:
    """Whether it is spelt as `issue_refund` or `issueRefund` is, and so is no ordinary word."""
    return _IN_CODE.search(word) is not None


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in _WORD_BREAK.split(name) if word]


def listed_tools(cell: str) -> tuple[str, ...]:
    """The names in a cell that holds one or several; none if it holds anything else."""
    if cell.strip() in ("-", "–", "—", "[]"):
        return ("none",)
    listed = decoded(cell)
    pieces = map(str, listed) if isinstance(listed, list) else re.split(r"[,;|\n]", cell)
    names: list[str] = []
    for piece in pieces:
        bare = re.sub(r"""^\s*(?:[-*•]|\d+[.)]|and|or)\s|["“”'`]|\(\)""", "", piece)
        words = bare.strip().removesuffix(".").split()
        tools = [word for word in words if word.lower() not in _JOINS]
        in_code = [word for word in tools if is_in_code(word)]
        if len(tools) > 1 and in_code and in_code != tools:
            return ()
        # "Search and Replace" is one name.
        names += in_code or ([" ".join(words)] if words else [])
    return tuple(dict.fromkeys(names)) if all(map(_NAME.fullmatch, names)) else ()


def _snake(name: str) -> str:
    parts = name.split(ANY_TOOL)
    return ANY_TOOL.join(_WORD_BREAK.sub("_", part) for part in parts).casefold()
