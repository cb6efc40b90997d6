from operator_evals.domain.workbook import Edit, Snapshot
from operator_evals.workflows.project import Target


def wanted(snapshot: Snapshot) -> dict[str, int | None]:
    return {}


def edits(target: Target, snapshot: Snapshot) -> list[Edit]:
    return []
