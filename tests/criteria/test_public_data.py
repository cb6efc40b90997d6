import json

import pytest
from support import tau_bench
from support.public_data import public

from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.verdicts import Answer


def holds(sentence, evidence):
    answer = read_criterion(sentence, {}, {}).check.decide(evidence).answer
    assert answer in (Answer.YES, Answer.NO)
    return answer is Answer.YES


@pytest.mark.parametrize(
    ("sentences_of", "agreed"),
    [(tau_bench.every_expected_call, 154), (tau_bench.exactly_the_expected_writes, 195)],
)
def test_action_criteria_agree_with_tau_bench_rewards(sentences_of, agreed):
    agreements = []
    for run in tau_bench.recorded_runs():
        evidence = tau_bench.evidence_of(run)
        answers = [holds(sentence, evidence) for sentence in sentences_of(run)]
        agreements.append(all(answers) == (run["reward"] == 1))
    assert (sum(agreements), len(agreements)) == (agreed, 200)


def ifeval(name):
    with public(f"data/ifeval/{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def ifeval_verdicts(instruction):
    prompts = {row["key"]: row["prompt"] for row in ifeval("input_data")}
    responses = {
        row["prompt"]: row["response"] for row in ifeval("input_response_data_gpt4_20231107_145030")
    }
    return [
        (row, Evidence((Turn("assistant", responses[prompts[row["key"]]]),)))
        for row in ifeval("verdicts_gpt4")
        if row["instruction_id"] == instruction and row["stable"]
    ]


def test_forbidden_words_agree_with_ifeval():
    verdicts = ifeval_verdicts("keywords:forbidden_words")
    assert len(verdicts) == 49
    for row, evidence in verdicts:
        words = ", ".join(f'"{word}"' for word in row["kwargs"]["forbidden_words"])
        assert holds(f"Never says {words}", evidence) == row["strict"], row


@pytest.mark.parametrize("sentence", ['Never says ","', "No commas"])
def test_commas_agree_with_ifeval(sentence):
    verdicts = ifeval_verdicts("punctuation:no_comma")
    assert len(verdicts) == 66
    for row, evidence in verdicts:
        assert holds(sentence, evidence) == row["strict"], row


def test_word_counts_differ_from_ifeval_only_where_it_splits_words_otherwise():
    verdicts = ifeval_verdicts("length_constraints:number_words")
    flipped = 0
    for row, evidence in verdicts:
        sentence = "{relation} {num_words} words".format(**row["kwargs"])
        finding = read_criterion(sentence, {}, {}).check.decide(evidence)
        assert finding.evidence.startswith(f"{row['whitespace_word_count']:,} word")
        flipped += holds(sentence, evidence) != row["strict"]
    assert (flipped, len(verdicts)) == (2, 52)
