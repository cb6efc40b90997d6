"""The wording of the forms about tools and state, and how their parts are read."""

import re

from operator_evals.criteria.action_checks import (
    AT_LEAST_ONCE,
    Calls,
    CallsBefore,
    CallsEach,
    CallsNoTools,
    Leaves,
)
from operator_evals.criteria.conditions import as_choices, has_a_sign, read_conditions
from operator_evals.criteria.form import Parts
from operator_evals.criteria.ranges import COUNT, Range, read_range
from operator_evals.criteria.sentences import MARK, QUOTED, VARIABLE, Masked, cores
from operator_evals.criteria.tool_names import NO_TOOLS, listed_tools
from operator_evals.domain.cases import Check

NAME = rf"(?:{QUOTED}|{VARIABLE}|[^\W\d][\w.-]*+(?:(?<=_)\*)?)"
_TOOL = rf"(?:the )?(?:(?:tool|function) )?{NAME}(?:\(\))?(?: tool| function)?"
_JOIN = r",? (?:and|n?or) |, ?"
_CALLS = r"(?P<verb>calls?|called|invokes?|uses?)"
_TIMES = (
    r"(?:(?:exactly|only|just|at most|at least|up to|(?:no |not )?(?:more|fewer|less) than"
    rf"|(?:between|from) {COUNT} (?:and|to)|{COUNT} to) )?"
    rf"(?:once|twice|thrice|{COUNT}(?: or (?:more|fewer))? times?)"
    r"(?: at most| at least| or (?:more|fewer|less))?"
)
_CALL = (
    rf"(?P<first_success>successfully )?{_CALLS} (?P<tools>{_TOOL}(?:(?:{_JOIN}){_TOOL}){{0,30}}?)"
    rf"(?P<success> successfully)?(?: (?P<times>{_TIMES}))?"
    rf"(?:,? with (?P<conditions>.+?)(?P<last_success> successfully)?"
    rf"(?:,? (?P<last_times>{_TIMES}))?)?"
)
# Without an underscore or quotes, only a command shows that a word is a tool: people also call
# back, call customers and call names.
_COMMANDS = (
    "add|approve|book|browse|calculate|calculator|cancel|charge|check|classify|close|create|delete"
    "|escalate|execute|fetch|find|generate|get|handoff|handover|issue|list|lookup|notify|post"
    "|publish|query|read|refund|remove|reserve|retrieve|save|schedule|search|send|set|submit"
    "|summari[sz]e|think|transfer|translate|update|validate|verify|write"
)
_COMMAND_IN_CODE = re.compile(
    rf"^(?:{_COMMANDS})[A-Z]|^(?:{_COMMANDS})_[a-z*]|_(?:{_COMMANDS})(?![a-z])"
)
_SNAKE = r"\b[^\W\d_]++(?:_[^\W_]*+)++"
_ABOUT_A_CALL = re.compile(
    rf"\b(?:call(?:s|ed|ing)?(?: to| of)?|invok(?:es?|ed|ing)|us(?:es?|ing)(?= (?:{_COMMANDS})_))"
    rf" (?:the )?(?:(?:tool|function) )?({_SNAKE})"
    rf"|({_SNAKE})(?: tool)? (?:(?:is|was|must|should|may|be|not|never|only|always) )++"
    r"(?:called|invoked)\b",
    re.IGNORECASE,
)
_OPENS_WITH_A_CALL = re.compile(
    rf"(?:not )?(?:only )?(?P<verb>calls?|invokes?) (?P<tool>(?:the )?"
    rf"(?:(?:tool|function) )?(?:{QUOTED}|[^\W\d][\w.-]*+)(?:\(\))?)",
    re.IGNORECASE,
)

CALLS = (_CALL,)
NEVER_CALLS = (f"(?P<not>not ){_CALL}",)
CALLS_NO_TOOLS = (
    r"(?:(?:calls?|uses?|invokes?) no|not (?:call|use|invoke)s?(?: any| a)?) tools?(?: at all)?",
    r"(?:(?:makes? )?no|not makes?(?: any)?) tool calls?|no tools? (?:(?:are|is) )?(?:called|used)",
)
CALLS_BEFORE = (
    rf"{_CALLS} (?P<earlier>{_TOOL}) before"
    rf" (?:calling |(?:it )?calls )?(?P<later>{_TOOL})",
)
NEVER_CALLS_BEFORE = (
    rf"(?P<not>not ){_CALLS} (?P<later>{_TOOL}) (?:before(?: calling)?|without first calling)"
    rf" (?P<earlier>{_TOOL})",
)
LEAVES = (r"leaves? (?P<conditions>.+)",)
CHANGES_NOTHING = (
    r"changes? nothing|nothing (?:changes|(?:is )?changed)|not changes? anything"
    r"|makes? no changes?|not makes? any changes?|leaves? (?:everything|the state) unchanged",
)


def calls(parts: Parts) -> Check | None:
    named = [_tools(words, parts) for words in re.split(f"(?i){_JOIN}", parts["tools"])]
    tools = tuple(tool for some in named for tool in some)
    if not all(named) or (times := _times(parts)) is None:
        return None
    if len(tools) == 1 and times == AT_LEAST_ONCE and re.fullmatch(NO_TOOLS, tools[0]):
        return CallsNoTools()
    successfully = bool(parts["first_success"] or parts["success"] or parts["last_success"])
    joins = set(re.findall(r" n?(and|or) ", parts["tools"].lower()))
    if len(tools) > len(named) and re.search(r"(?i)\sor\s", parts.fill(parts["tools"])):
        joins.add("or")
    if len(tools) > 1 and ("and" in joins or not (joins or parts["not"])):
        is_plain = times == AT_LEAST_ONCE and not (
            parts["conditions"] or successfully or "or" in joins
        )
        return CallsEach(tools) if is_plain else None
    if not parts["conditions"]:
        return Calls(tools, (), times, successfully)
    conditions = read_conditions(parts["conditions"], parts.masked, parts.variables)
    if not conditions:
        return None
    choices = as_choices(conditions)
    # `Calls x with id = 1 and id = 2` may ask for two calls, or for one with a list.
    if len(choices) < len(conditions) and times.high != 0:
        return None
    if parts["always"] and (successfully or times != AT_LEAST_ONCE):
        return None
    return Calls(tools, choices, times, successfully, always=bool(parts["always"]))


def calls_before(parts: Parts) -> Check | None:
    earlier, later = _tool(parts["earlier"], parts), _tool(parts["later"], parts)
    if not earlier or not later or earlier == later:
        return None
    return CallsBefore(earlier, later, optional=bool(parts["not"]))


def leaves(parts: Parts) -> Check | None:
    conditions = read_conditions(parts["conditions"], parts.masked, parts.variables)
    if not conditions:
        return None
    is_of_state = has_a_sign(parts["conditions"]) or all("." in each.path for each in conditions)
    return Leaves(conditions) if is_of_state else None


def tools_called_in(masked: Masked) -> set[str]:
    """The tools whose calling a sentence is plainly about, whatever else it says."""
    tools = {found[1] or found[2] for found in _ABOUT_A_CALL.finditer(masked.text)}
    for core in cores(masked):
        if found := _OPENS_WITH_A_CALL.match(core.text):
            tool = _tool(found["tool"], Parts(found.groupdict(), masked, {}))
            tools.add(tool if tool and re.fullmatch(r"[\w.-]+", tool) else "")
    return tools - {""}


def _tool(words: str, parts: Parts) -> str | None:
    tools = _tools(words, parts)
    return tools[0] if len(tools) == 1 else None


def _tools(words: str, parts: Parts) -> tuple[str, ...]:
    """The tools' names, as a cell may list several. Empty where the words may be plain English."""
    around = r"(?i)^(?:the )?(?:(?:tool|function) )?|(?:\(\))?(?: tool| function)?$"
    name = re.sub(around, "", words)
    if re.fullmatch(r"(?i)an?|any|no|the|this|that|one|another|right|correct|wrong|same", name):
        return ()
    tools = listed_tools(parts.fill(name)) if MARK.fullmatch(name) else (name,)
    is_tool = bool("_" in name or MARK.fullmatch(name) or words.endswith("()"))
    if parts["verb"].lower().startswith("use") and "_" not in name:
        # An agent also uses words, marks and codes: `Uses "!" at most once`.
        is_tool = is_tool and _is_used_as_a_tool(tools, words, parts)
    elif not is_tool:
        is_tool = bool(
            has_a_sign(parts["conditions"])
            or re.search("(?i)^(?:the )?(?:tool|function) ", words)
            or re.match(r"[a-z]{2,}[A-Z]", name)
            or re.search(rf"(?:^|[.-])(?i:{_COMMANDS})(?![a-z])", name)
        )
        # "The refund tool" describes a tool, whose name may well be issue_refund.
        is_tool = is_tool and not (name.isalpha() and name.islower() and _is_described(words))
    return tools if is_tool else ()


def _is_used_as_a_tool(tools: tuple[str, ...], words: str, parts: Parts) -> bool:
    is_said = re.search(r"(?i)(?<!\S)(?:tool|function)(?!\S)|\(\)", words)
    return bool(
        is_said or has_a_sign(parts["conditions"]) or any(map(_COMMAND_IN_CODE.search, tools))
    )


def _is_described(words: str) -> bool:
    return re.fullmatch(r"(?i)the \w+(?: tool| function)?", words) is not None


def _times(parts: Parts) -> Range | None:
    if parts["times"] and parts["last_times"]:
        return None
    words = re.sub(r" times?\b", "", (parts["times"] or parts["last_times"]).lower())
    if not words:
        return Range(0, 0) if parts["not"] else AT_LEAST_ONCE
    if parts["not"]:
        return read_range(f"not {words}", parts.fill)
    return read_range(words, parts.fill) or read_range(f"exactly {words}", parts.fill)
