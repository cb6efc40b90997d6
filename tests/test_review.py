from dataclasses import replace

from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.evidence import Evidence, ToolCall, Turn
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Tick, Verdict
from operator_evals.review import ask, label, refs_of, spot_checks, waiting, with_ticks
from operator_evals.scoring import score

SAID = Evidence((Turn("user", "Hi"), Turn("assistant", "Hello")), seconds=0.5)
YES = Verdict("c", Answer.YES, By.JUDGE, "It greets.")
UNSURE = Verdict("c", Answer.UNSURE, By.JUDGE, "Hard to say.", gap=Gap.PERSON)
UNSEEN = Verdict("c", Answer.UNSURE, By.CODE, "Calls were not recorded.", gap=Gap.EVIDENCE)
TOO_LONG = Verdict("c", Answer.NO, By.CODE, "300 words.")


def graded(*verdicts, evidence=SAID, case="a", question="Polite", facts=None, forgive=0):
    criteria = [Criterion("c", f"{question} {n}", facts=facts or {}) for n in range(len(verdicts))]
    labelled = label(Case(case, "Hi", criteria=tuple(criteria)), evidence, verdicts)
    trial = Trial(1, evidence, verdicts=labelled)
    return score(CaseResult(case, allowed_misses=forgive, trials=(trial,)))


def answered(case, answer):
    return with_ticks(case, dict.fromkeys(refs_of(case), Tick("", answer, "Curt", "QA")))


def test_a_ref_names_one_question_on_one_exact_output():
    different = [
        graded(YES),
        graded(YES, case="b"),
        graded(YES, question="Brief"),
        graded(YES, facts={"Expected": "Hello"}),
        graded(YES, evidence=replace(SAID, turns=(SAID.turns[0], Turn("assistant", "Hello.")))),
        graded(YES, evidence=replace(SAID, tool_calls=())),
        graded(YES, evidence=replace(SAID, tool_calls=(ToolCall("refund"),))),
        graded(YES, evidence=replace(SAID, tool_calls=(ToolCall("refund", failed=True),))),
        graded(YES, evidence=replace(SAID, end_state={"refunded": True})),
    ]
    assert len(set().union(*map(refs_of, different))) == len(different)
    assert refs_of(graded(UNSURE, evidence=replace(SAID, seconds=9))) == refs_of(graded(YES))


def test_a_ref_does_not_depend_on_the_order_of_the_facts():
    facts = [("Date", "2027-02-10"), ("Time", "18:30")]
    assert refs_of(graded(YES, facts=dict(facts))) == refs_of(graded(YES, facts=dict(facts[::-1])))


def test_a_tick_on_unrecorded_acts_belongs_to_that_call_alone():
    assert refs_of(graded(UNSEEN)) != refs_of(graded(UNSEEN, evidence=replace(SAID, seconds=0.6)))


def test_a_tick_overrules_the_judge_and_rubbing_it_out_brings_the_judge_back():
    failed = answered(graded(YES), Answer.NO)
    assert (failed.result, failed.why) == (Result.FAIL, "c — QA answered NO: Curt")
    assert answered(failed, Answer.YES).trials[0].verdicts[0].overruled.evidence == "It greets."
    (back,) = answered(failed, None).trials[0].verdicts
    assert (back.answer, back.by, back.overruled) == (Answer.YES, By.JUDGE, None)


def test_only_what_the_result_hangs_on_is_asked():
    assert len(waiting(graded(UNSURE, UNSEEN, YES))) == 2
    assert not waiting(graded(UNSURE, TOO_LONG))
    assert not waiting(graded(UNSURE, YES, forgive=1))
    assert not waiting(graded(replace(UNSURE, gap=Gap.FAULT)))


def test_a_marked_output_is_spot_checked_only_to_learn_which_criterion_failed():
    def sample(mark, *verdicts):
        case = graded(*verdicts)
        return spot_checks([replace(case, trials=(replace(case.trials[0], human_result=mark),))], 0)

    assert len(sample(Result.FAIL, YES, YES)) == 2
    assert not sample(Result.FAIL, YES) | sample(Result.PASS, YES, YES)


def test_spot_checks_are_a_few_whole_outputs_and_stop_while_ignored():
    cases = [graded(YES, YES, case=str(number)) for number in range(200)]
    sample = spot_checks(cases, 0)
    picked = [case for case in cases if refs_of(case) & sample]
    assert (len(picked), set().union(*map(refs_of, picked))) == (3, sample)
    assert len(spot_checks(cases[:10], 0)) == 2
    assert spot_checks([ask(case, sample) for case in cases], 6).isdisjoint(sample)
    assert not spot_checks(cases, 15)
