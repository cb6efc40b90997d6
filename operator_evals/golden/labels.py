"""A log row's `Human result`, which holds only for the output that it was given to.

A label that was set aside leaves a tag on the row's result. `Eval history` keeps that, so every
later run knows, on any machine.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from operator_evals.criteria.findings import unsure
from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Finding, Gap, Result
from operator_evals.golden.row import Row
from operator_evals.golden.values import read_human_result

LastResults = Callable[[], Mapping[str, CaseResult]]
"""Each case's latest result, by ID. It is asked for only once a row has a label."""

_CODE = re.compile(r"(?i)(?<=\S)\s*#([0-9a-f]{4})$")
_STAND_IN = "The output is good enough to pass"


@dataclass(frozen=True, slots=True)
class _LeftToAPerson:
    reason: str

    def decide(self, evidence: Evidence) -> Finding:
        return unsure(self.reason, Gap.PERSON)


def with_label(case: Case, row: Row, last_results: LastResults) -> Case:
    """`PASS #3fa9` names its output, by the start of the row's version."""
    label = row.read("human_result", lambda text: read_human_result(_CODE.sub("", text)), None)
    if label is None or not case.logged:
        return replace(case, human_result=label)
    code = case.version[:4]
    if named := _CODE.search(row.meant("human_result")):
        is_left_over = named[1].lower() != code
    else:
        is_left_over = _is_left_over(label, case.version, last_results().get(case.id))
    if not is_left_over:
        return replace(case, human_result=label)
    reason = (
        f"the Human result {label} was given before this row's Output or Input changed, so it is "
        f"set aside. If it still holds, type: {label} #{code}"
    )
    row.warn(row.place("human_result"), reason)
    stand_in = Criterion(_STAND_IN, _STAND_IN, _LeftToAPerson(f"T{reason[1:]}"), required=True)
    return replace(case, tags=(*case.tags, _tag(label)), criteria=case.criteria or (stand_in,))


def _is_left_over(label: Result, version: str, last: CaseResult | None) -> bool:
    if last is None:
        return False
    if given := last.trials[0].human_result:
        return given is label and last.version != version
    return _tag(label) in last.tags


def _tag(label: Result) -> str:
    return f"old {label} set aside"
