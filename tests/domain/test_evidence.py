from operator_evals.domain.evidence import Evidence, ToolCall, Turn

TURNS = (Turn("user", "a"), Turn("assistant", "b"), Turn("user", "c"), Turn("assistant", "d"))


def test_each_call_comes_before_the_reply_that_followed_it():
    earlier, made, unanswered = (ToolCall("tool", turn=turn) for turn in range(3))
    evidence = Evidence(TURNS, (made, unanswered), earlier_calls=(earlier,))
    rest = [*TURNS[1:3], made, TURNS[3], unanswered]
    assert list(evidence.in_order()) == [TURNS[0], *rest]
    assert list(evidence.in_order(with_earlier=True)) == [TURNS[0], earlier, *rest]
