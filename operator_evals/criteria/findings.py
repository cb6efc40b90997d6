"""Short ways for a check to give its answer."""

from operator_evals.domain.text import excerpt
from operator_evals.domain.verdicts import Answer, Finding, Gap


def yes(evidence: str) -> Finding:
    return Finding(Answer.YES, evidence)


def no(evidence: str) -> Finding:
    return Finding(Answer.NO, evidence)


def unsure(evidence: str, gap: Gap = Gap.EVIDENCE) -> Finding:
    return Finding(Answer.UNSURE, evidence, gap)


def opposite(finding: Finding) -> Finding:
    """YES for NO and NO for YES, on the same evidence. A doubt stays one."""
    if finding.answer is Answer.UNSURE:
        return finding
    return (no if finding.answer is Answer.YES else yes)(finding.evidence)


def quoted(*texts: str) -> str:
    """`"a", "b"`, shortened to suit a cell."""
    return excerpt(", ".join(f'"{excerpt(text, 120)}"' for text in texts), 300)
