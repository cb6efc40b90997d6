"""How long to keep trying, which depends on whether one request is failing or all of them are."""

import random
import time
from dataclasses import dataclass, field

from operator_evals.claude.faults import PassingFault
from operator_evals.domain.errors import ModelError

FIRST_WAIT = 0.125
LONGEST_BACKOFF = 15.0
TRIES_ALONE = 7  # about 7 seconds
TRIES_IN_OUTAGE = 11  # about a minute
TRIES_RATE_LIMITED = 20
LONGEST_SILENCE = 120.0
"""Seconds of failing, however few tries that took: one that times out takes minutes."""


@dataclass(slots=True)
class Call:
    """One request, through all its tries. Trials that ask the same thing have one `subject`."""

    ticket: int
    subject: int = 0
    # Kept apart, so that waiting out a rate limit uses up no tries meant for an overload.
    limited_at: list[float] = field(default_factory=list)
    failed_at: list[float] = field(default_factory=list)


class Patience:
    """One for a run. An outage is waited out once; after it, calls get one try until one works."""

    def __init__(self) -> None:
        self._last_good_try = 0.0
        self._failing: set[int] = set()
        self._outage: PassingFault | None = None
        self._closed_until = 0.0

    def answered(self, sent_at: float) -> None:
        self._last_good_try = max(self._last_good_try, sent_at)
        self._failing.clear()
        self._outage = None

    def raise_if_pointless(self) -> None:
        """Raises `ModelError` in an outage where even one try would be slow or unwelcome."""
        if self._outage and time.perf_counter() < self._closed_until:
            raise _gave_up(self._outage)

    def wait_after(self, call: Call, fault: PassingFault) -> float:
        """The seconds until the call's next try. Raises `ModelError` if it has had its last."""
        now = time.perf_counter()
        failures = call.limited_at if fault.rate_limited else call.failed_at
        failures.append(now)
        self._failing.add(call.subject)

        others_work = self._last_good_try > failures[0]
        widespread = len(self._failing) > 1 and not others_work
        if self._outage or self._has_had_enough(failures, fault, widespread):
            if self._outage or widespread:
                self._outage = fault
                self._closed_until = now + (LONGEST_SILENCE if fault.timed_out else fault.wait or 0)
            raise _gave_up(fault)
        if fault.wait is not None:
            return fault.wait
        backoff = min(FIRST_WAIT * 2.0 ** (len(failures) - 1), LONGEST_BACKOFF)
        return backoff * random.uniform(0.75, 1)

    def _has_had_enough(self, failures: list[float], fault: PassingFault, widespread: bool) -> bool:
        if fault.rate_limited:
            # While others get answers, the limit is being waited out as it should be.
            tries, since = TRIES_RATE_LIMITED, max(failures[0], self._last_good_try)
        else:
            tries, since = TRIES_IN_OUTAGE if widespread else TRIES_ALONE, failures[0]
        return len(failures) >= tries or failures[-1] - since > LONGEST_SILENCE


def _gave_up(fault: PassingFault) -> ModelError:
    return ModelError(f"Claude kept failing ({fault.what}). Try again later.")
