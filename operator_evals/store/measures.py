"""Parts of a run, read without loading all of its evidence."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.json import Decoder, encode

from operator_evals.domain.drift import Measure
from operator_evals.domain.runs import CaseResult, Measures
from operator_evals.domain.verdicts import Result
from operator_evals.store.journal import Journal, unpacked

Readings = dict[Measure, dict[tuple[str, str], float]]
"""Each measure's values, by the case's id and version."""


class _Trial(Struct):
    failure: str
    result: Result


class _Measured(Struct):
    """The few fields of a `CaseResult` that are needed. The decoder skips the rest."""

    id: str
    version: str
    measures: Measures
    trials: list[_Trial]
    result: Result


_MEASURED = Decoder(_Measured)
_RESULT = Decoder(CaseResult)
_SOME_CASES = """FROM results WHERE agent = ? AND run = ?
                 AND case_id IN (SELECT value FROM json_each(?))"""


def sample_of(journal: Journal, run: str, most: int) -> list[str]:
    """The ids of the run's cases or, if there are more than `most`, of some from all over it."""
    query = "SELECT case_id FROM results WHERE agent = ? AND run = ? ORDER BY case_id"
    ids = [case for (case,) in journal.rows(query, run)]
    kept = min(len(ids), most)
    return [ids[step * len(ids) // kept] for step in range(kept)]


def readings(journal: Journal, run: str, cases: Sequence[str], *, usual: bool = False) -> Readings:
    """For what is `usual`, a failed case tells only of errors: its reply is no model to follow."""
    found: Readings = {measure: {} for measure in Measure}
    for case in map(_MEASURED.decode, _bodies(journal, run, cases)):
        broke = any(trial.failure or trial.result is Result.ERROR for trial in case.trials)
        values = {
            Measure.TOKENS: case.measures.tokens,
            Measure.LATENCY: case.measures.seconds,
            Measure.LENGTH: case.measures.words,
            Measure.ERRORS: float(broke),
            Measure.COST: case.measures.cost_usd,
        }
        for measure, value in values.items():
            is_misleading = usual and case.result is Result.FAIL and measure is not Measure.ERRORS
            if value is not None and not is_misleading:
                found[measure][case.id, case.version] = value
    return found


def result_of(journal: Journal, run: str, case: str) -> CaseResult:
    """One result that the run is known to have, evidence and all."""
    return _RESULT.decode(next(_bodies(journal, run, [case])))


def current_results(journal: Journal) -> list[tuple[str, str, Result]]:
    """Each case's id, the run that last had it, and its result there, in the sheet's order."""
    rows = journal.rows(
        """SELECT case_id, run, result FROM latest CROSS JOIN results USING (agent, run, case_id)
           WHERE agent = ? AND NOT gate ORDER BY position"""
    )
    return [(case, run, Result(result)) for case, run, result in rows]


def outcomes_of(journal: Journal, run: str, cases: Sequence[str]) -> dict[str, Result]:
    rows = journal.rows(f"SELECT case_id, result {_SOME_CASES}", run, encode(cases).decode())
    return {case: Result(result) for case, result in rows}


def passed_in(journal: Journal, runs: Sequence[str], case: CaseResult) -> list[str]:
    """Those of the runs in which this same case passed, the latest first."""
    rows = journal.rows(
        """SELECT run FROM results WHERE agent = ? AND run IN (SELECT value FROM json_each(?))
           AND case_id = ? AND version = ? AND result = 'PASS' ORDER BY run DESC""",
        encode(runs).decode(),
        case.id,
        case.version,
    )
    return [run for (run,) in rows]


def _bodies(journal: Journal, run: str, cases: Sequence[str]) -> Iterator[bytes]:
    rows = journal.rows(f"SELECT body {_SOME_CASES}", run, encode(cases).decode())
    return (unpacked(body) for (body,) in rows)
