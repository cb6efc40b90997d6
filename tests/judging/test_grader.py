import asyncio
from dataclasses import dataclass, replace

import pytest
from support.messages_server import Asked

from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.errors import ModelError
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.verdicts import Answer, By, Finding, Gap
from operator_evals.judging.grader import Grader


class Judge:
    """Answers by words in the criterion, with YES for the rest. "FAULT" fails the call."""

    def __init__(self, answers=None, name="judge"):
        self.name, self.answers, self.asked = name, answers or {}, []

    async def fill_in(self, prompt, schema, read):
        asked = Asked({"system": prompt.system, "messages": prompt.messages}, {})
        self.asked.append(asked)
        await asyncio.sleep(0)
        reply = asked.verdicts(self.answers)
        if "FAULT" in str(reply):
            raise ModelError("Claude kept failing.")
        return read(reply)


class Notebook(dict):
    recall, remember = dict.get, dict.update


@dataclass
class Includes:
    word: str

    def decide(self, evidence):
        return Finding(Answer.YES if self.word in evidence.output else Answer.NO, "Looked.")


def judged(text, **fields):
    return Criterion(text, text, **fields)


def coded(word, **fields):
    return Criterion(f"Includes {word}", f"Includes {word}", Includes(word), **fields)


def case(*criteria, **fields):
    return Case("1", "Refund me", criteria=criteria, **fields)


def talk(reply="Sorry, no.", request="Refund me", **fields):
    return Evidence((Turn("user", request), Turn("assistant", reply)), **fields)


def grade(judge, case, evidence=None, memory=None, instructions="Be fair."):
    return asyncio.run(Grader(judge, instructions, memory).grade(case, evidence or talk()))


def outline(verdicts):
    return [(verdict.answer, verdict.by, verdict.gap) for verdict in verdicts]


def test_code_and_one_call_give_a_verdict_for_each_criterion_in_order():
    judge = Judge({"kind": "NO", "short": "UNSURE"})
    named = Criterion("Greets {{name}}", "Greets Ann", required=True)
    verdicts = grade(judge, case(judged("Is kind"), coded("Sorry"), named, judged("Is short")))
    assert outline(verdicts) == [
        ("NO", By.JUDGE, None),
        ("YES", By.CODE, None),
        ("YES", By.JUDGE, None),
        ("UNSURE", By.JUDGE, Gap.PERSON),
    ]
    assert (verdicts[2].text, verdicts[2].required) == ("Greets {{name}}", True)
    assert [asked.criteria for asked in judge.asked] == [["Is kind", "Greets Ann", "Is short"]]


def test_the_judge_is_not_called_when_code_decides_everything():
    judge = Judge()
    assert outline(grade(judge, case(coded("Hello")))) == [("NO", By.CODE, None)]
    assert judge.asked == []


def test_with_no_judge_code_still_decides_and_the_rest_waits_for_a_person():
    verdicts = grade(None, case(coded("Sorry"), judged("Is kind")))
    assert outline(verdicts) == [("YES", By.CODE, None), ("UNSURE", By.PERSON, Gap.PERSON)]


def test_a_failing_judge_leaves_the_verdicts_of_code():
    verdicts = grade(Judge({"kind": "FAULT"}), case(judged("Is kind"), coded("Hello")))
    assert outline(verdicts) == [("UNSURE", By.JUDGE, Gap.FAULT), ("NO", By.CODE, None)]
    assert verdicts[0].evidence == "Claude kept failing."


@pytest.mark.parametrize("evidence", [talk(), talk(tool_calls=(), partial="A span is missing.")])
def test_an_outcome_that_was_not_recorded_is_a_gap_in_the_evidence(evidence):
    judge = Judge({"refunded": "UNRECORDED", "kind": "UNSURE"})
    verdicts = grade(judge, case(judged("It is refunded"), judged("Is kind")), evidence)
    assert [verdict.gap for verdict in verdicts] == [Gap.EVIDENCE, Gap.PERSON]


def test_a_criterion_typed_twice_is_asked_once():
    judge = Judge({"kind": "NO"})
    verdicts = grade(judge, case(judged("Is kind"), judged("Is kind", required=True)))
    assert [(v.answer, v.required) for v in verdicts] == [("NO", False), ("NO", True)]
    assert judge.asked[0].criteria == ["Is kind"]


def test_the_judge_gets_only_the_facts_of_the_criteria_that_it_is_asked():
    judge = Judge()
    criteria = (
        judged("Names it", facts={"Event": "Quiz"}),
        judged("Spells it", facts={"Event": "Quiz"}),
        coded("link", facts={"Link": "hidden"}),
    )
    grade(judge, case(*criteria, variables={"phone": "hidden"}))
    assert judge.asked[0].shown("facts") == ["Event: Quiz"]
    assert "hidden" not in judge.asked[0].text


class TestAppliesWhen:
    def test_a_coded_condition_reads_the_customer_and_never_the_agent(self):
        when = [coded("x", applies_when=coded(word)) for word in ("Refund", "Sorry")]
        assert outline(grade(None, case(*when))) == [("NO", By.CODE, None), ("N/A", By.CODE, None)]

    def test_a_judged_condition_is_a_separate_call_without_the_agents_words(self):
        judge = Judge({"angry": "NO"})
        calms = judged("Calms them", applies_when=judged("They are angry"))
        verdicts = grade(judge, case(calms, judged("Is kind"), example="Sorry again"))
        assert [verdict.answer for verdict in verdicts] == ["N/A", "YES"]
        assert [asked.criteria for asked in judge.asked] == [["They are angry"], ["Is kind"]]
        assert "Sorry" not in judge.asked[0].text

    @pytest.mark.parametrize(
        ("judge", "doubt"),
        [
            (Judge({"angry": "UNSURE"}), ("UNSURE", By.JUDGE, Gap.PERSON)),
            (Judge({"angry": "FAULT"}), ("UNSURE", By.JUDGE, Gap.FAULT)),
            (None, ("UNSURE", By.PERSON, Gap.PERSON)),
        ],
    )
    def test_under_an_unsure_condition_a_yes_stands_and_a_no_is_unsure(self, judge, doubt):
        when = [coded(word, applies_when=judged("They are angry")) for word in ("Sorry", "Hello")]
        assert outline(grade(judge, case(*when))) == [("YES", By.CODE, None), doubt]

    def test_a_log_without_the_customers_words_does_not_excuse_the_agent(self):
        verdicts = grade(None, case(coded("x", applies_when=coded("Refund"))), talk(request=""))
        assert outline(verdicts) == [("UNSURE", By.CODE, Gap.EVIDENCE)]

    def test_trials_with_the_same_words_share_one_answer(self):
        judge = Judge()
        grader = Grader(judge, "")
        conditional = case(coded("Sorry", applies_when=judged("They are angry")))

        async def trials():
            talks = [talk("One"), talk("Two"), talk("Three"), talk(request="Hello")]
            await asyncio.gather(*(grader.grade(conditional, each) for each in talks))

        asyncio.run(trials())
        assert [asked.shown("user") for asked in judge.asked] == [["Refund me"], ["Hello"]]


class TestMemory:
    def test_only_new_criteria_are_asked_again(self):
        notebook, later = Notebook(), Judge()
        grade(Judge({"kind": "NO"}), case(judged("Is kind")), memory=notebook)
        verdicts = grade(later, case(judged("Is short"), judged("Is kind")), memory=notebook)
        assert outline(verdicts) == [("YES", By.JUDGE, None), ("NO", By.JUDGE, None)]
        assert later.asked[0].criteria == ["Is short"]

    def test_an_answer_is_recalled_only_if_nothing_that_the_judge_saw_has_changed(self):
        notebook, kind = Notebook(), judged("Is kind", facts={"Name": "Ann"})
        grade(Judge(), case(kind), memory=notebook)
        grade(Judge(), case(kind), talk(seconds=3), memory=notebook)
        assert len(notebook) == 1
        grade(Judge(name="other"), case(kind), memory=notebook)
        grade(Judge(), case(kind), memory=notebook, instructions="Be harsh.")
        grade(Judge(), case(replace(kind, facts={"Name": "Bo"})), memory=notebook)
        grade(Judge(), case(kind, example="Hello"), memory=notebook)
        grade(Judge(), case(kind), talk("Yes."), memory=notebook)
        grade(Judge(), case(kind), talk(tool_calls=()), memory=notebook)
        assert len(notebook) == 7

    def test_a_fault_is_not_remembered_and_spoils_no_recalled_answer(self):
        notebook = Notebook()
        grade(Judge(), case(judged("Is short")), memory=notebook)
        both = case(judged("Is short"), judged("Is kind"))
        verdicts = grade(Judge({"kind": "FAULT"}), both, memory=notebook)
        assert [verdict.gap for verdict in verdicts] == [None, Gap.FAULT]
        assert len(notebook) == 1


def test_the_prompt_size_is_what_would_be_sent_for_an_empty_output():
    judge, angry = Judge(), judged("They are angry")
    mixed = case(judged("Is kind", applies_when=angry), coded("Sorry", applies_when=angry))
    grade(judge, mixed, talk(""))
    grader = Grader(None, "Be fair.")
    assert grader.prompt_size(mixed) == sum(len(a.system) + len(a.text) for a in judge.asked)
    assert grader.prompt_size(case(coded("Sorry"))) == 0


def test_the_judge_is_not_asked_about_a_reply_that_was_not_recorded():
    judge = Judge()
    (verdict,) = grade(judge, case(judged("Is kind")), Evidence((Turn("user", "Refund me"),)))
    assert (verdict.answer, verdict.gap, judge.asked) == (Answer.UNSURE, Gap.EVIDENCE, [])
