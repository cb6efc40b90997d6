from operator_evals.domain.states import ABSENT, differences


def test_absent_is_not_null_and_true_is_not_one():
    before = {"order": {"same": [1], "paid": True, "gone": 5}}
    after = {"order": {"same": [1], "paid": 1, "new": None}}
    assert list(differences(before, after)) == [
        ("order.paid", True, 1),
        ("order.gone", 5, ABSENT),
        ("order.new", ABSENT, None),
    ]
