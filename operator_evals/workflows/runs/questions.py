"""A run's questions for the judge, kept in the store from their asking to their answer."""

import json
from collections.abc import Iterable

from operator_evals.claude import batches
from operator_evals.claude.budget import unpriced
from operator_evals.domain.errors import RunStopped
from operator_evals.domain.settings import JudgeSettings
from operator_evals.domain.text import fingerprint
from operator_evals.judging.later import Question
from operator_evals.store.journal import Journal

_LIKELY_TOKENS_A_CRITERION = 100


class Questions:
    def __init__(self, journal: Journal, run: str) -> None:
        self._journal = journal
        self._prefix = f"question {run} "

    def put(self, question: Question, form: str) -> str:
        """No other run has a question of this name, so it tells our batch from any other."""
        name = f"{fingerprint(self._prefix, *question.keys, length=16)}-{form}"
        self.save(name, question)
        return name

    def save(self, name: str, question: Question) -> None:
        self._journal.save_record(self._prefix + name, question)

    def get(self, name: str) -> Question | None:
        return self._journal.record(self._prefix + name, Question)

    def forget(self) -> None:
        self._journal.forget_records(self._prefix)

    def over_budget(
        self, names: Iterable[str], judge: JudgeSettings, spent_usd: float | None
    ) -> RunStopped | None:
        """Why these may not be sent, if so. A batch cannot be halted midway, so this estimates."""
        if judge.budget_usd is None:
            return None
        likely = 0.0
        for question in filter(None, map(self.get, names)):
            prompt = question.prompt
            size = len(prompt.system) + len(json.dumps([prompt.messages, question.schema]))
            tokens = _LIKELY_TOKENS_A_CRITERION * len(question.keys)
            if (cost := batches.estimate(judge.model, size, tokens)) is None:
                return unpriced(judge.model)
            likely += cost
        if not likely or likely + (spent_usd or 0) <= judge.budget_usd:
            return None
        return RunStopped(
            f"The batch was not sent: at about ${likely:,.4f}, it would pass the budget of "
            f"${judge.budget_usd:g}. Raise budget_usd in the settings."
        )
