import pytest

CASES = ("Input|Code", "I want my money back|X1")


def checklist(when):
    return ["Criterion|Applies when", f'Includes "5 business days"|{when}']


@pytest.mark.parametrize(
    "when",
    [
        'The reply includes "refunded"',
        'The agent says "refunded"',
        'The output contains "refunded"',
        "The reply is over 8 words",
        "The answer includes {{code}}",
        "If the agent offers a refund",
        "The agent's response mentions a price",
        "Does the reply promise a refund?",
        '"refunded" appears in the reply',
        "La risposta contiene un rimborso",
        "Calls issue_refund",
        "When issue_refund was called",
        "Leaves orders.O-42.refunded = true",
        "Answers within 5 seconds",
    ],
)
def test_a_condition_about_the_agent_is_refused(read, errors, when):
    said = errors(read(*CASES, checklist=checklist(when)))
    assert list(said) == ["Checklist!B2"]
    assert "only what the customer wrote" in said["Checklist!B2"]


@pytest.mark.parametrize(
    "when",
    [
        'Includes "refund"',
        'The message mentions "refund"',
        "The customer asks for a link in the reply",
        "The customer says that the agent was rude",
        "The agent is asked for a refund",
        "The agent should refuse",
        "The agent needs an order number",
        "The answer is not in the knowledge base",
        "The post is about an event",
        "Response time is mentioned",
        "A reply is requested",
        "It is late",
    ],
)
def test_a_condition_about_the_request_is_kept(read, when):
    golden = read(*CASES, checklist=checklist(when))
    assert (golden.cases[0].criteria[0].applies_when.text, golden.problems) == (when, ())


def test_not_applicable_is_no_condition(read):
    assert read(*CASES, checklist=checklist("n/a")).cases[0].criteria[0].applies_when is None
