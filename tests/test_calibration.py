from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.calibration import Advice, Agreement, Labelled, compare, labelled_outputs
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.runs import CaseResult, Trial
from operator_evals.domain.verdicts import Answer, By, Gap, Result, Tick, Verdict
from operator_evals.review import with_ticks
from operator_evals.scoring import score

ANSWERS = {"Y": Answer.YES, "N": Answer.NO, "?": Answer.UNSURE}


def graded(judge, ticks="", *, code="", human=None, output="Hello", case="a", forgive=0):
    """Answers are letters, one a criterion. A dot among the ticks is a blank."""
    verdicts = [Verdict("by code", ANSWERS[sign], By.CODE, "counted") for sign in code]
    for at, sign in enumerate(judge):
        gap = Gap.PERSON if sign == "?" else None
        ref = f"r{case}{output}{at}"
        verdicts.append(Verdict(f"c{at}", ANSWERS[sign], By.JUDGE, "seen", gap=gap, ref=ref))
    evidence = Evidence((Turn("user", "Hi"), Turn("assistant", output)))
    trial = Trial(1, evidence, verdicts=tuple(verdicts), human_result=human)
    given = {f"r{case}{output}{at}": Tick("", ANSWERS.get(sign)) for at, sign in enumerate(ticks)}
    return with_ticks(
        score(CaseResult(case, output, allowed_misses=forgive, trials=(trial,))), given
    )


def measured(*newest_first, is_log=False):
    return compare(labelled_outputs([("run", case) for case in newest_first], is_log=is_log))


# What statsmodels 0.15's `cohens_kappa` gives for each table.
@pytest.mark.parametrize(
    ("table", "kappa", "low", "high"),
    [
        ((679, 582, 89, 137), 0.695052412, 0.658523652, 0.731581173),
        ((20, 15, 5, 10), 0.4, 0.151092290, 0.648907710),
        ((45, 3, 1, 6), 0.401244168, 0.054205993, 0.748282343),
    ],
)
def test_kappa_and_its_interval_match_the_reference(table, kappa, low, high):
    agreement = Agreement(*table)
    assert (agreement.kappa, *agreement.kappa_interval) == pytest.approx((kappa, low, high))


def test_a_few_labels_in_full_agreement_still_have_a_wide_interval():
    assert Agreement(2, 2).kappa_interval[0] < 0.1
    assert Agreement(200, 200).kappa_interval[0] > 0.95


@given(st.tuples(*[st.integers(0, 3) | st.integers(0, 500)] * 4))
def test_kappa_lies_in_its_interval_or_is_unknown(table):
    agreement = Agreement(*table)
    if agreement.kappa is None:
        assert agreement.advice is Advice.LABEL_MORE
    else:
        low, high = agreement.kappa_interval
        assert -1 <= low <= agreement.kappa + 1e-9 and agreement.kappa - 1e-9 <= high <= 1


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ((3, 3, 0, 0), Advice.LABEL_MORE),
        ((500, 0, 0, 0), Advice.LABEL_MORE),
        ((500, 2, 0, 0), Advice.LABEL_MORE),
        ((9, 9, 1, 1), Advice.LABEL_MORE),
        ((20, 10, 0, 0), Advice.LEAVE),
        ((60, 36, 2, 2), Advice.LEAVE),
        ((10, 0, 0, 10), Advice.REWORD),
        ((200, 0, 6, 0), Advice.REWORD),
        ((679, 582, 89, 137), Advice.REWORD),
    ],
)
def test_a_criterion_is_left_to_the_judge_only_on_good_and_bad_outputs_alike(table, advice):
    assert Agreement(*table).advice is advice


def test_an_unticked_answer_of_the_judge_is_never_taken_for_the_persons():
    half = measured(graded("YY", "Y."))
    assert (half.overall.n, half.criteria["c0"].n, half.criteria["c1"].n) == (0, 1, 0)
    assert measured(graded("YN", "Y.")).overall.n == 0
    assert measured(graded("YY", "YY")).overall == Agreement(both_yes=1)
    assert measured(graded("YY", "N.")).overall == Agreement(false_passes=1)
    assert measured(graded("YY", "N.", forgive=1)).overall.n == 0


def test_a_failure_by_code_is_no_agreement_between_ticks_and_judge():
    found = measured(graded("Y", "N", code="N"))
    assert (found.overall.n, found.criteria["c0"]) == (0, Agreement(false_passes=1))


def test_an_unsure_judge_is_counted_apart():
    found = measured(graded("?", "Y"))
    assert (found.overall.n, found.undecided, found.disagreements) == (0, 1, [])


def test_the_same_output_counts_once_by_its_newest_grading():
    found = measured(graded("N", "Y"), graded("Y", "Y"), graded("Y", "Y", output="Bye"))
    assert found.overall == Agreement(both_yes=1, false_fails=1)


def test_a_copy_without_evidence_is_known_as_the_same_output():
    ours = graded("Y", "N")
    copy = replace(ours, trials=(replace(ours.trials[0], evidence=Evidence(())),))
    found = measured(copy, ours)
    assert (found.overall.n, found.disagreements[0].output) == (1, "Hello")


def test_rows_of_a_log_count_apart_and_a_rubbed_out_mark_not_at_all():
    rows = [graded("Y", human=Result.PASS, case=case) for case in "ab"]
    assert measured(*rows, *rows, is_log=True).overall.n == 2
    assert measured(graded("Y"), *rows, is_log=True).overall.n == 1


def test_a_human_result_labels_a_criterion_only_where_it_leaves_no_doubt():
    def criteria(*args, **how):
        return list(measured(graded(*args, **how), is_log=True).criteria.values())

    assert criteria("YN", human=Result.PASS) == [Agreement(both_yes=1), Agreement(false_fails=1)]
    assert criteria("YN", human=Result.PASS, forgive=1) == [Agreement(), Agreement()]
    assert criteria("YY", human=Result.FAIL) == [Agreement(), Agreement()]
    assert criteria("Y", human=Result.FAIL, code="Y") == [Agreement(false_passes=1)]
    assert criteria("Y", human=Result.FAIL, code="N") == [Agreement()]


def test_a_disagreement_that_names_no_criterion_shows_all_the_judges_evidence():
    (found,) = measured(graded("YY", human=Result.FAIL), is_log=True).disagreements
    assert (found.judge, found.person, found.evidence) == ("PASS", "FAIL", "c0 — seen\nc1 — seen")


def test_a_criterion_that_a_person_rules_out_is_no_disagreement():
    judged = Verdict("Says sorry", Answer.YES, By.JUDGE, "")
    ticked = Verdict("Says sorry", Answer.NOT_APPLICABLE, By.PERSON, "", overruled=judged)
    found = compare([Labelled("a", "run", Trial(1, verdicts=(ticked,)), 0)])
    assert (found.criteria["Says sorry"].n, found.disagreements) == (0, [])
