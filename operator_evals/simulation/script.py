"""A `Scenario` that gives the customer's exact words, turn by turn."""

import re
from dataclasses import dataclass

from operator_evals.domain.errors import UnreadableText
from operator_evals.simulation.cell_text import unquoted, without_bullet

_LABEL = re.compile(
    r"(?:(?P<customer>customer|user|client|cliente|utente|utilisateur|human|turn)"
    r"|(?P<agent>agent|agente|assistant|assistente|bot|ai)"
    r"|(?P<brief>goal|facts|temper|situation|scenario|persona|obiettivo|objectif))"
    r"\s*\d*\s*:",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Script:
    """`had_agent_lines` is true of a pasted transcript, whose agent's side is left out."""

    turns: tuple[str, ...]
    had_agent_lines: bool


def read_script(scenario: str) -> Script | None:
    """None for a scenario that describes a situation. A line without a label continues a turn."""
    blocks: list[tuple[str, list[str]]] = []
    for line in scenario.strip().splitlines():
        bare = without_bullet(line)
        if label := _LABEL.match(bare):
            blocks.append((label.lastgroup or "", [bare[label.end() :]]))
        elif blocks:
            blocks[-1][1].append(line)
        else:
            blocks.append(("brief", [line]))
    speakers = [speaker for speaker, _ in blocks]
    turns = ["\n".join(lines).strip() for speaker, lines in blocks if speaker == "customer"]
    # "Customer: a gold member" above "Goal: a refund" describes someone. It is not their words.
    if not turns or (len(turns) == 1 and "brief" in speakers):
        return None
    if "brief" in speakers:
        raise UnreadableText(
            'this mixes a description with "Customer:" lines. Keep only those lines for a fixed '
            "script, or only the description for a simulated customer."
        )
    if not all(turns):
        raise UnreadableText('a "Customer:" line is empty. Write what they say, or remove it.')
    return Script(tuple(unquoted(turn) or turn for turn in turns), "agent" in speakers)
