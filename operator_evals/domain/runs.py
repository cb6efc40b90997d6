"""What came of running cases."""

from dataclasses import dataclass

from operator_evals.domain.cases import Severity, Trials
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.verdicts import Result, Verdict

_NOTHING_SEEN = Evidence(())


@dataclass(frozen=True, slots=True)
class Trial:
    """One attempt at a case. `number` counts from 1 across all of the case's personas.

    `failure` is the agent's own fault, and `error` is why we could not evaluate.
    A trial that is not `graded` is work that `run --continue` picks up.
    Where it is `masked`, the evidence held a secret, and is no longer just what the agent said.
    """

    number: int
    evidence: Evidence = _NOTHING_SEEN
    persona: str = ""
    verdicts: tuple[Verdict, ...] = ()
    failure: str = ""
    error: str = ""
    human_result: Result | None = None
    used_sandbox: bool = False
    graded: bool = True
    result: Result = Result.ERROR
    masked: bool = False


@dataclass(frozen=True, slots=True)
class Measures:
    """A case's means over its trials. Tokens and cost are the agent's own, where it tells."""

    seconds: float | None = None
    words: float | None = None
    tokens: float | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, slots=True)
class CaseResult:
    """A case's trials with the rules for adding them up, as those stood during the run.

    Each persona must pass `needed` of its trials. A result that another machine made, and that
    was read back from the history tab, has answers but no evidence.
    """

    id: str
    version: str = ""
    severity: Severity = Severity.MAJOR
    tags: tuple[str, ...] = ()
    needed: int = 1
    allowed_misses: int = 0
    trials: tuple[Trial, ...] = ()
    measures: Measures = Measures()
    result: Result = Result.ERROR
    why: str = ""

    @property
    def passes(self) -> int:
        return sum(trial.result is Result.PASS for trial in self.trials)

    @property
    def is_flaky(self) -> bool:
        """The same customer got both a pass and a failure."""
        passed = {trial.persona for trial in self.trials if trial.result is Result.PASS}
        return any(t.result is Result.FAIL and t.persona in passed for t in self.trials)

    @property
    def telling_trial(self) -> Trial:
        """The first trial that went the way that the case did."""
        return next((trial for trial in self.trials if trial.result is self.result), self.trials[0])


@dataclass(frozen=True, slots=True)
class Selection:
    """Which cases a run takes, and how often, where that is not simply what the sheet says."""

    tags: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    trials: Trials | None = None

    @property
    def is_filtered(self) -> bool:
        return bool(self.tags or self.ids)


@dataclass(frozen=True, slots=True)
class Request:
    """A command's wish for a run, which may have been stopped before the run began."""

    id: str
    selection: Selection = Selection()
    batch: bool = False
    redirected: bool = False
