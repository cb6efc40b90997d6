"""Where an agent's cases are, and how they are meant."""

from dataclasses import dataclass

from operator_evals.domain.workbook import Grid


@dataclass(frozen=True, slots=True)
class Source:
    """What the settings say of a workbook.

    `checklist` is a tab's name, or a CSV file that has been read. `input` is a template that
    makes each case's input from its columns. With `own_state`, a command reads the end state.
    `claimed` are the tabs that the settings name for any agent, which are nobody's by default.
    With `tab_is_remembered`, `tab` is only the one that was run last, and nobody chose it.
    """

    tab: str = ""
    checklist: str | Grid = ""
    input: str = ""
    is_log: bool = False
    own_state: bool = False
    claimed: tuple[str, ...] = ()
    tab_is_remembered: bool = False
