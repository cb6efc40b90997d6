"""What `--json` prints."""

from collections.abc import Sequence
from typing import Any

from operator_evals.domain.outcome import Outcome, Run
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Verdict
from operator_evals.scoring import pass_k

Json = dict[str, Any]


def runs(outcomes: Sequence[Outcome]) -> Json:
    found = [_run(outcome, run) for outcome in outcomes for run in outcome.runs]
    return {"runs": found, **agents(outcomes)}


def agents(outcomes: Sequence[Outcome]) -> Json:
    return {
        "agents": [
            {
                "agent": outcome.agent,
                # With no state to tell, "not paused" would be a guess.
                "paused": outcome.paused or (False if outcome.state else None),
                "streak": outcome.streak,
                "state": outcome.state,
                "sheet": outcome.location,
                "notes": [*outcome.notes, *filter(None, [outcome.waiting])],
                "warnings": outcome.warnings,
            }
            for outcome in outcomes
        ],
        "errors": [error for outcome in outcomes for error in outcome.errors],
    }


def _run(outcome: Outcome, run: Run) -> Json:
    return {
        "id": run.event.id,
        "agent": run.event.agent,
        "covers": run.event.scope,
        "result": run.event.result,
        "streak": outcome.streak,
        "paused": outcome.paused,
        "cost_usd": run.event.cost_usd,
        "pass_k": {str(k): share for k, share in pass_k(run.cases).items()},
        "cases": [_case(case) for case in run.cases],
    }


def _case(case: CaseResult) -> Json:
    return {
        "id": case.id,
        "result": case.result,
        "why": case.why,
        "severity": case.severity,
        "tags": case.tags,
        "flaky": case.is_flaky,
        "trials": [_trial(trial) for trial in case.trials],
    }


def _trial(trial: Trial) -> Json:
    evidence = trial.evidence
    found = {
        "result": trial.result,
        "output": evidence.output,
        "tool_calls": evidence.tool_calls,
        "seconds": evidence.seconds,
        "criteria": [_criterion(verdict) for verdict in trial.verdicts],
    }
    where_known = {
        "problem": trial.failure or trial.error,
        "persona": trial.persona,
        "ended": evidence.ended,
        "messages": evidence.ended and [turn.message for turn in evidence.turns],
    }
    return found | {key: value for key, value in where_known.items() if value}


def _criterion(verdict: Verdict) -> Json:
    found: Json = {
        "text": verdict.text,
        "answer": verdict.answer,
        "by": verdict.by,
        "evidence": verdict.evidence,
        "required": verdict.required,
    }
    return found | {"overruled": _criterion(verdict.overruled)} if verdict.overruled else found
