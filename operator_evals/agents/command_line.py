"""From a command in the settings to the program and words that the system starts."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from operator_evals.domain.errors import OperatorError

WINDOWS = os.name == "nt"
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SH_QUOTED = re.compile(r"""\\.|'[^']*'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
_SH_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|(^|\s)[~#]|^(cd|exit|exec|export|source|\.)(\s|$)")
_CMD_SYNTAX = re.compile(r"[|&<>]|^(?i:call|cd|copy|del|echo|exit|move|set|start|type)(\s|$)")
_INTERPRETER = re.compile(r"py|python[\d.]*|node|ruby|php|perl|(ba|z)?sh")
_SCRIPT = re.compile(r"[^-].*\.(py|[cm]?js|ts|rb|php|pl|sh)")


class CannotStart(OperatorError):
    """The command never ran."""


@dataclass(frozen=True, slots=True)
class CommandLine:
    """`words` is one string where it is for the shell. `env` holds leading `NAME=value` words."""

    words: str | tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)


def read_command(command: str | Sequence[str], folder: Path) -> CommandLine:
    """Raises `CannotStart`. Messages name only the program, since its words may hold secrets."""
    if isinstance(command, str) and needs_shell(command.strip()):
        return CommandLine(command.strip())
    words = split(command) if isinstance(command, str) else list(command)
    env = {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words or not words[0]:
        raise CannotStart('The command is empty. Write one such as "python agent.py".')
    program = _find(words[0], folder, env.get("PATH"))
    # An interpreter's exit code for a missing script would pass for the script's own crash.
    is_interpreter = _INTERPRETER.fullmatch(Path(program).name.lower().removesuffix(".exe"))
    script = words[1] if is_interpreter and words[1:] else ""
    if _SCRIPT.fullmatch(script) and not (folder / script).exists():
        raise CannotStart(f"There is no file {folder / script}. Check the command.")
    return CommandLine((program, *words[1:]), env)


def needs_shell(command: str, windows: bool = WINDOWS) -> bool:
    if windows:
        unquoted = re.sub(r'"[^"]*"', "_", command)
        return bool(_CMD_SYNTAX.search(unquoted) or re.search(r"%\w+%", command))
    unquoted = _SH_QUOTED.sub(lambda at: "$" if re.search("[$`]", at[1] or "") else "_", command)
    return bool(_SH_SYNTAX.search(unquoted)) or "\\\n" in command


def split(command: str, windows: bool = WINDOWS) -> list[str]:
    """On Windows, backslashes and apostrophes belong to paths."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape, words.quotes = "", '"'
    try:
        return list(words)
    except ValueError:
        raise CannotStart(
            "The command has a quote that is not closed. Close it, or write the command as a "
            'list: ["python", "my agent.py"].'
        ) from None


def _find(program: str, folder: Path, path: str | None) -> str:
    local = folder.absolute() / program
    on_path = shutil.which(program, path=path) if Path(program).name == program else None
    if found := on_path or shutil.which(local) or shutil.which(local.name, path=local.parent):
        return str(Path(found).absolute())
    if local.is_file():
        raise CannotStart(
            f"{local} cannot be run by itself. Put what runs it first, as in "
            '"python agent.py", or make it executable.'
        )
    raise CannotStart(
        f'The program "{program}" is not on the PATH or in {folder}. '
        "Check its spelling, or give its full path, in quotes if that has spaces."
    )
