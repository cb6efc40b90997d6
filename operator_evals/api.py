"""What an agent's own Python code may call."""

import os

from operator_evals.domain.errors import OperatorError

__all__ = ["OperatorError", "is_paused"]


def is_paused(agent: str, settings: str | os.PathLike[str] | None = None) -> bool:
    """Whether the agent is paused. Raises `OperatorError` if that cannot be told.

    `settings` is the settings file or its folder; by default, the working folder.
    """
    # Imported here because every command starts by importing this package.
    from pathlib import Path

    from operator_evals.workflows.monitoring import status

    return status.is_paused(agent, None if settings is None else Path(settings))
