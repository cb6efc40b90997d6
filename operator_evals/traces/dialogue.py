"""What the customer and the agent said to each other, among all the talk in a trace."""

from bisect import bisect_right
from collections.abc import Sequence

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import Turn
from operator_evals.domain.json_values import decoded
from operator_evals.traces.mapping import REPLY_TOOLS, Kind
from operator_evals.traces.messages import Message
from operator_evals.traces.steps import Step


class Dialogue:
    """Earlier turns of the conversation are kept, and only the last reply to each request.

    An agent's own record of its input and output is trusted over those of its model calls,
    among which are classifiers, guards and rewritten prompts.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        outer = [step for step in steps if not step.inner]
        self._models = [step for step in outer if step.kind is Kind.MODEL]
        self._asked: list[Turn] = []
        self._reply = ""
        self._earlier = 0
        self._moments: list[tuple[int, int]] = []
        fronts = _fronts(outer)
        # Without their agent, a graph's steps would pass for it, and a router's word for a reply.
        if len(fronts) > 1 and fronts[-1].parent is None and fronts[-1].span.parent_id:
            fronts = [] if self._models else fronts
        heard = fronts if any(_turns(step.asked) for step in fronts) else self._models
        for step in heard or [step for step in outer if _is_asked_agent(step)][:1]:
            self._hear(step)
        self._reply = self._last_reply(fronts)
        self._recall_history()

    @property
    def turns(self) -> tuple[Turn, ...]:
        if self._reply:
            return (*self._asked, Turn("assistant", self._reply))
        # An earlier reply must not be graded in place of the one that is missing.
        return tuple(turn for turn in self._asked if turn.role == "user")

    @property
    def has_reply(self) -> bool:
        return bool(self._reply)

    @property
    def earlier_replies(self) -> int:
        """How many of the replies among `turns` were given before this trace began."""
        return self._earlier if self._reply else 0

    def replies_before(self, moment: int) -> int:
        """How many of the replies among `turns` came before this time."""
        if not self._reply or not self._moments:
            return 0
        later = max(bisect_right(self._moments, moment, key=lambda pair: pair[0]), 1)
        return self._moments[later - 1][1]

    def _hear(self, step: Step) -> None:
        asked = _turns(step.asked)
        ours, theirs = _requests(self._asked), _requests(asked)
        if theirs[: len(ours)] == ours and len(theirs) > len(ours):
            # With no reply between them, new "user" messages are the agent's notes to its model.
            if self._reply or not ours:
                self._asked = asked
            if not ours:
                self._earlier = len(asked) - len(theirs)
        elif theirs and step.kind is Kind.AGENT and self._is_new_request(theirs[-1]):
            self._asked += [Turn("assistant", self._reply), asked[-1]]
        self._moments.append((step.span.start, len(self._asked) - len(_requests(self._asked))))
        if step.said:
            self._reply = _reply(step)

    def _is_new_request(self, text: str) -> bool:
        """One agent in a chain is handed the request, or the reply, of the one before it."""
        return bool(self._reply) and self._reply not in text and self._asked[-1].text not in text

    def _last_reply(self, fronts: Sequence[Step]) -> str:
        went_on = fronts and self._models and self._models[-1].span.start > fronts[-1].span.end
        if fronts and not went_on and (reply := _reply(fronts[-1])):
            return reply
        if fronts and fronts[-1].failed:
            return ""
        if not self._models:
            return fronts[-1].returned if fronts and not fronts[-1].said else ""
        # One call may be traced by several libraries, each inside the other.
        step: Step | None = self._models[-1]
        while step and step.kind is Kind.MODEL:
            if step.said:
                return _reply(step)
            step = step.parent
        return ""

    def _recall_history(self) -> None:
        """An agent may record only the newest request, where its model was sent them all."""
        if len(self._asked) != 1:
            return
        for step in self._models:
            if (asked := _turns(step.asked))[-1:] == self._asked:
                self._asked = asked
                self._earlier = len(asked) - len(_requests(asked))
                self._moments = [(0, self._earlier)]
                return


def _fronts(steps: Sequence[Step]) -> list[Step]:
    """The outermost agents that recorded their input or output."""
    fronts, covered = [], set()
    for step in steps:
        if step.parent in covered:
            covered.add(step)
        elif step.kind is Kind.AGENT and (step.asked or step.said or step.returned):
            fronts.append(step)
            covered.add(step)
    return fronts


def _is_asked_agent(step: Step) -> bool:
    return step.kind is Kind.AGENT and bool(_turns(step.asked))


def _turns(messages: Sequence[Message]) -> list[Turn]:
    """The turns up to the customer's last."""
    turns: list[Turn] = []
    reply = ""
    for message in messages:
        if message.role == "assistant" and message.text:
            reply = message.text
        elif message.role == "user" and message.text and not message.outcomes:
            turns += [Turn("assistant", reply)] if reply else []
            turns.append(Turn("user", message.text))
            reply = ""
    return turns


def _requests(turns: Sequence[Turn]) -> list[str]:
    return [turn.text for turn in turns if turn.role == "user"]


def _reply(step: Step) -> str:
    """What the step ended on. Words that go with a request for a tool are not yet the reply."""
    last = next((m for m in reversed(step.said) if m.text or m.requests), None)
    if last is None or last.role != "assistant" or step.says_it_was_cut:
        return ""
    for request in last.requests:
        if request.name in REPLY_TOOLS and request.arguments is not None:
            match decoded(request.arguments):
                case {"answer": answer, **rest} if not rest:
                    return as_text(answer)
                case whole:
                    return as_text(whole)
    answered = {outcome.id for outcome in last.outcomes}
    is_waiting = any(request.id not in answered for request in last.requests)
    if step.kind is Kind.MODEL:
        return "" if is_waiting else last.text
    # Strands adds a line break to what its model wrote.
    return last.text.removesuffix("\n")
