"""What instrumented agents report about their work: spans, and the traces that they add up to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from operator_evals.domain.evidence import Evidence


@dataclass(frozen=True, slots=True)
class SpanEvent:
    name: str
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Span:
    """One step. Ids are lower-case hex, and a root's `parent_id` is empty.

    `start` and `end` are nanoseconds since 1970, or 0 where a file gave no time. Attributes are
    plain JSON values. `dropped` counts what the sender says that it left out, `message` is the
    status message, and `remote_parent` says that the parent belongs to another process.
    """

    trace_id: str
    span_id: str
    parent_id: str = ""
    service: str = ""
    name: str = ""
    start: int = 0
    end: int = 0
    failed: bool = False
    attributes: Mapping[str, Any] = field(default_factory=dict)
    events: tuple[SpanEvent, ...] = ()
    dropped: int = 0
    message: str = ""
    remote_parent: bool = False


@dataclass(frozen=True, slots=True)
class Trace:
    """One request to an agent, as far as its spans have arrived.

    `started` is the start of 1970 where no time was given. `failed` is about the request as a
    whole, not a step that was recovered from. `is_agent` is false for a trace with no agent,
    model or tool span, such as a health check. Each of `gaps` says what is missing, and which
    setting of the sender would mend it. `earlier_replies` counts the replies that came as history,
    and `error` is what an imported record says went wrong.
    """

    id: str
    service: str
    started: datetime
    evidence: Evidence
    failed: bool = False
    has_root: bool = True
    is_test: bool = False
    is_agent: bool = True
    conversation_id: str = ""
    gaps: tuple[str, ...] = ()
    earlier_replies: int = 0
    error: str = ""

    @property
    def has_time(self) -> bool:
        return self.started.timestamp() > 0
