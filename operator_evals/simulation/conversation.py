"""Playing one trial of a case: the one path by which a live agent is reached."""

from dataclasses import dataclass, replace

from operator_evals.domain.agent import Agent, Reply, Request
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, ModelError, UnreadableText
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.model import Model
from operator_evals.simulation.customers import (
    Customer,
    Ending,
    ScriptedCustomer,
    SimulatedCustomer,
    fixed_lines,
)
from operator_evals.simulation.observations import evidence_of
from operator_evals.simulation.personas import Persona
from operator_evals.simulation.world import Sandbox


@dataclass(frozen=True, slots=True)
class Conversation:
    """`evidence` goes as far as the trial got. A `failure` is the agent's; an `error` is not."""

    evidence: Evidence
    failure: str = ""
    error: str = ""
    used_sandbox: bool = False


def needs_model(case: Case) -> bool:
    """Whether Claude has to play the customer. A script that cannot be read needs none."""
    try:
        return fixed_lines(case) is None
    except UnreadableText:
        return False


async def converse(
    case: Case,
    trial: int,
    agent: Agent,
    *,
    persona: Persona | None,
    model: Model | None,
    sandbox: Sandbox | None,
    tools_url: str,
    max_turns: int,
    direct: bool = False,
) -> Conversation:
    """Play the case to its end. Only `RunStopped` is raised.

    `direct` says that the agent has no tools but the sandbox's, so an empty log is proof.
    `max_turns` bounds a simulated customer, whose closing words are delivered even past it.
    A script is played in full.
    """
    turns: list[Turn] = []
    replies: list[Reply] = []
    failure = error = ""
    ending: Ending | None = None
    try:
        customer = _customer(case, persona, model, max_turns)
        while not ending:
            move = await customer.move(turns)
            if move.words or not turns:
                turns.append(Turn("user", move.words))
                if sandbox is not None:
                    sandbox.turn = len(replies)
                request = Request(case.id, trial, tuple(turns), case.variables, tools_url, sandbox)
                replies.append(await agent.answer(request))
                turns.append(Turn("assistant", replies[-1].output))
            ending = move.ending
    except AgentFailed as fault:
        ending, failure = Ending.AGENT_FAILED, str(fault)
    except AgentUnreachable as fault:
        ending, error = Ending.ERROR, str(fault)
    except (ModelError, UnreadableText) as fault:
        ending, error = Ending.ERROR, f"The customer could not be played: {fault}"
    evidence = evidence_of(turns, replies, sandbox, direct)
    if case.scenario.text or case.persona.text:
        evidence = replace(evidence, ended=ending.value)
    return Conversation(evidence, failure, error, used_sandbox=bool(sandbox and sandbox.calls))


def _customer(case: Case, persona: Persona | None, model: Model | None, max_turns: int) -> Customer:
    if lines := fixed_lines(case):
        return ScriptedCustomer(lines)
    if model is None:
        raise ModelError(
            "Claude plays this scenario, and there is no key. Set ANTHROPIC_API_KEY, or write "
            'the Scenario as a script of lines that start with "Customer:".'
        )
    return SimulatedCustomer(model, persona, case.scenario.text, case.input, max_turns)
