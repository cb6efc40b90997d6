"""Short fingerprints that tell whether two runs differ in their agent or their cases."""

import json
import re
from collections.abc import Iterable

from operator_evals.domain.cases import Case
from operator_evals.domain.text import fingerprint
from operator_evals.settings import KINDS
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import judge_settings
from operator_evals.workflows.secrets import SECRET_NAME

_MODEL_IN_TEXT = re.compile(r'(?<="model":)\s*"([^"]*)"')


def agent_model(target: Target) -> str:
    """Empty where it is hidden in a program or a variable, or behind an address."""
    settings = target.settings
    if settings.prompt:
        return settings.model or judge_settings(target.project.settings, None).model
    if isinstance(settings.body, dict):
        named = settings.body.get("model")
    else:
        named = next(iter(_MODEL_IN_TEXT.findall(settings.body or "")), None)
    return named if settings.url and isinstance(named, str) and "{" not in named else ""


def agent_version(target: Target) -> str:
    """The model has a part of its own, so that a change of it can be told from any other."""
    settings, model = target.settings, agent_model(target)
    body = settings.body if isinstance(settings.body, str) else json.dumps(settings.body)
    parts = [json.dumps(getattr(settings, key)) for key in (*KINDS, "output_path")]
    parts.append(body.replace(f'"{model}"', '""', 1))
    headers = settings.headers.items()
    parts += sorted(f"{name}: {value}" for name, value in headers if not SECRET_NAME.search(name))
    if settings.prompt:
        path = target.project.settings.path(settings.prompt)
        parts.append(path.read_text(encoding="utf-8", errors="replace"))
    return fingerprint(*parts) + (f"-{fingerprint(model, length=6)}" if model else "")


def cases_version(cases: Iterable[Case]) -> str:
    return fingerprint(*sorted(map(_all_of, cases)))


def _all_of(case: Case) -> str:
    """All that can change a case's result, or its weight in a gate."""
    criteria = (
        f"{each.question} {each.required} {each.applies_when and each.applies_when.question}"
        for each in case.criteria
    )
    rules = f"{case.severity} {case.trials.needed} {case.trials.total} {case.allowed_misses}"
    return fingerprint(
        case.id, case.version, case.expected, case.setup.text, rules, *case.tags, *criteria
    )
