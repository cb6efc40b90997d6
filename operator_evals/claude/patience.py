"""How long to keep trying, which depends on whether one request is failing or all of them are."""

import random
import time
from dataclasses import dataclass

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
    failures: int = 0
    first_failed_at: float = 0.0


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
        call.failures += 1
        call.first_failed_at = call.first_failed_at or now
        self._failing.add(call.subject)

        others_work = self._last_good_try > call.first_failed_at
        widespread = len(self._failing) > 1 and not others_work
        if self._outage or self._has_had_enough(call, fault, widespread, now):
            if self._outage or widespread:
                self._outage = fault
                self._closed_until = now + (LONGEST_SILENCE if fault.timed_out else fault.wait or 0)
            raise _gave_up(fault)
        if fault.wait is not None:
            return fault.wait
        backoff = min(FIRST_WAIT * 2.0 ** (call.failures - 1), LONGEST_BACKOFF)
        return backoff * random.uniform(0.75, 1)

    def _has_had_enough(
        self, call: Call, fault: PassingFault, widespread: bool, now: float
    ) -> bool:
        if fault.rate_limited:
            # While others get answers, the limit is being waited out as it should be.
            tries, since = TRIES_RATE_LIMITED, max(call.first_failed_at, self._last_good_try)
        else:
            tries, since = TRIES_IN_OUTAGE if widespread else TRIES_ALONE, call.first_failed_at
        return call.failures >= tries or now - since > LONGEST_SILENCE


def _gave_up(fault: PassingFault) -> ModelError:
    return ModelError(f"Claude kept failing ({fault.what}). Try again later.")
