"""Replies to earlier requests, which a trace carries along but does not answer for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from operator_evals.criteria.reading import read_criterion
from operator_evals.criteria.text_checks import ReplyCheck, StartsWith
from operator_evals.domain.cases import Criterion
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.placeholders import names_in
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Answer, Finding

_OPENED_EARLIER = Finding(Answer.NOT_APPLICABLE, "The conversation opened in an earlier trace.")


@dataclass(frozen=True, slots=True)
class _SinceHistory:
    """Earlier replies can meet a check, such as `Includes`, but cannot fail it."""

    check: ReplyCheck
    earlier: int
    is_about_the_opening: bool

    def decide(self, evidence: Evidence) -> Finding:
        if (finding := self.check.decide(evidence)).answer is Answer.YES:
            return finding
        if self.is_about_the_opening:
            return _OPENED_EARLIER
        own = evidence.replies[self.earlier :]
        return self.check.read([reply for reply in own if reply.strip()] or own)


def since_history(criteria: Sequence[Criterion], earlier: int) -> tuple[Criterion, ...]:
    """The criteria for a trace whose first replies, though not all, are `earlier` ones."""
    return tuple(
        replace(each, check=_SinceHistory(each.check, earlier, _is_about_the_opening(each.text)))
        if isinstance(each.check, ReplyCheck)
        else each
        for each in criteria
    )


def _is_about_the_opening(text: str) -> bool:
    return not names_in(text) and isinstance(read_criterion(text, {}, {}).check, StartsWith)


def note_on_history(evidence: Evidence, earlier: int) -> str:
    """For the judge, who needs the history to make sense of the reply."""
    own = len(evidence.replies) - earlier
    which = "reply" if own == 1 else count(own, "reply", "replies")
    return (
        f"\n\nOf the agent's work, only the last {which} and the tool calls that led there are "
        "being graded. The earlier turns have been graded already. What they did can meet a "
        "criterion, but a fault in them is never a reason for NO."
    )
