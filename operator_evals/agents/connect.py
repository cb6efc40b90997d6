"""From an agent's settings to something that answers. Only the kind in use is imported."""

from pathlib import Path

from operator_evals.domain.agent import Agent
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.model import Model
from operator_evals.domain.settings import AgentSettings


def connect(settings: AgentSettings, folder: Path, model: Model | None) -> Agent:
    """Check the settings, raising `OperatorError`. Nothing is spent or started until `answer`.

    Commands run in `folder`, and modules are found there. Only a `prompt` agent needs `model`.
    """
    if settings.url:
        from operator_evals.agents.url import UrlAgent

        return UrlAgent(settings)
    if settings.command:
        from operator_evals.agents.command import CommandAgent

        return CommandAgent(settings, folder)
    if settings.python:
        from operator_evals.agents.python import PythonAgent

        return PythonAgent(settings, folder)
    if settings.prompt:
        from operator_evals.agents.prompt import PromptAgent

        return PromptAgent(settings, model)
    raise OperatorError("There is no agent to call. Set `url`, `command`, `python` or `prompt`.")


def templates(settings: AgentSettings) -> list[str]:
    """The texts whose placeholders each case must fill, apart from those in `BUILT_IN`."""
    if settings.url and settings.body is not None:
        from operator_evals.agents.body import Body

        return Body(settings.body).texts
    if settings.prompt:
        from operator_evals.agents.prompt import read_prompt

        return [read_prompt(settings.prompt)]
    return []
