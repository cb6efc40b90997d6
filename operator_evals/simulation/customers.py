"""The customer's side of a conversation: fixed lines, or Claude playing a persona."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cache, partial
from typing import Any, Protocol

from operator_evals.domain.cases import Case
from operator_evals.domain.evidence import Turn
from operator_evals.domain.model import Model, Prompt, object_schema
from operator_evals.shipped import shipped
from operator_evals.simulation.personas import Persona
from operator_evals.simulation.script import read_script


class Ending(StrEnum):
    GOAL_MET = "goal met"
    GAVE_UP = "gave up"
    HANDED_OFF = "handed off"
    SCRIPT_FINISHED = "script finished"
    TURN_LIMIT = "turn limit"
    AGENT_FAILED = "agent failed"
    ERROR = "error"


_STATUSES = {
    "continue": None,
    "goal_met": Ending.GOAL_MET,
    "gave_up": Ending.GAVE_UP,
    "handed_off": Ending.HANDED_OFF,
}
# The short property comes last: some models end an object early after long free text.
_SCHEMA = object_schema(
    {"message": {"type": "string"}, "status": {"type": "string", "enum": list(_STATUSES)}}
)


@dataclass(frozen=True, slots=True)
class Move:
    """With both `words` and an `ending`, the agent still gets the words and answers them."""

    words: str = ""
    ending: Ending | None = None


class Customer(Protocol):
    async def move(self, turns: Sequence[Turn]) -> Move: ...


@dataclass(frozen=True, slots=True)
class ScriptedCustomer:
    lines: tuple[str, ...]

    async def move(self, turns: Sequence[Turn]) -> Move:
        said = len(turns) // 2
        is_last = said == len(self.lines) - 1
        return Move(self.lines[said], Ending.SCRIPT_FINISHED if is_last else None)


@dataclass(frozen=True, slots=True)
class SimulatedCustomer:
    """It is given no case, so it cannot see criteria, the expected answer, Setup or tool calls."""

    model: Model
    persona: Persona | None
    scenario: str
    opening: str
    max_turns: int

    async def move(self, turns: Sequence[Turn]) -> Move:
        if self.opening and not turns:
            return Move(self.opening)
        read = partial(_read_move, is_first=not turns)
        move = await self.model.fill_in(self._prompt(turns), _SCHEMA, read)
        if move.words and not move.ending and len(turns) // 2 >= self.max_turns:
            return Move(ending=Ending.TURN_LIMIT)
        return move

    def _prompt(self, turns: Sequence[Turn]) -> Prompt:
        traits = asdict(self.persona) if self.persona else {}
        # As JSON strings, the agent's words cannot pass for a part of the brief.
        brief = {
            "persona": {trait: text for trait, text in traits.items() if text},
            "scenario": self.scenario,
            "conversation": [
                {"customer" if turn.role == "user" else "agent": turn.text} for turn in turns
            ],
        }
        content = json.dumps(brief, ensure_ascii=False, indent=1)
        return Prompt(_instructions(), [{"role": "user", "content": content}])


def fixed_lines(case: Case) -> tuple[str, ...] | None:
    """All that the customer says, or None where a model has to play them.

    Raises `UnreadableText` for a script that cannot be read.
    """
    if not (case.scenario.text or case.persona.text):
        return (case.input,)
    script = read_script(case.scenario.text)
    if script is None:
        return None
    return script.turns if case.input in ("", script.turns[0]) else (case.input, *script.turns)


@cache
def _instructions() -> str:
    return shipped("judges/customer.md").read_text(encoding="utf-8")


def _read_move(reply: Any, is_first: bool) -> Move:
    match reply:
        case {"message": str(words), "status": str(status)} if status.lower() in _STATUSES:
            move = Move(words.strip(), _STATUSES[status.lower()])
        case _:
            raise ValueError("the reply needs a message and a known status")
    if not move.words and (is_first or not move.ending):
        raise ValueError("the customer said nothing")
    # Nothing can have been settled before the agent has spoken.
    return Move(move.words) if is_first else move
