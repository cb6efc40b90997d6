"""Reads a text file that a person wrote: the settings, or a prompt."""

from pathlib import Path

from operator_evals.domain.errors import OperatorError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OperatorError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise OperatorError(f"{path} cannot be read: {error.strerror}.") from None
