"""The judge against a Messages server that we did not write. See docs/judge.md."""

import asyncio
import os

import pytest

from operator_evals.claude.client import Claude
from operator_evals.domain.cases import Case, Criterion
from operator_evals.domain.evidence import Evidence, Turn
from operator_evals.domain.settings import JudgeSettings
from operator_evals.domain.verdicts import By, Gap
from operator_evals.judging.grader import Grader
from operator_evals.shipped import shipped

URL = os.environ.get("OPERATOR_EVALS_TEST_SERVER", "")
pytestmark = pytest.mark.skipif(not URL, reason="OPERATOR_EVALS_TEST_SERVER is not set")


def grade(output):
    async def run():
        client = Claude(JudgeSettings(model="local", base_url=URL))
        grader = Grader(client.model(), shipped("judges/default.md").read_text(encoding="utf-8"))
        questions = ("The post names Quiz Night.", "The post gives a price.")
        case = Case("1", "Promote Quiz Night.", criteria=tuple(Criterion(q, q) for q in questions))
        evidence = Evidence((Turn("user", case.input), Turn("assistant", output)), tool_calls=())
        try:
            return await grader.grade(case, evidence), client.spent
        finally:
            await client.close()

    return asyncio.run(run())


def test_the_server_takes_our_request_and_we_read_its_verdicts():
    verdicts, spent = grade("Come to Quiz Night on Friday!")
    assert [verdict.by for verdict in verdicts] == [By.JUDGE, By.JUDGE]
    assert [verdict.evidence for verdict in verdicts if verdict.gap is Gap.FAULT] == []
    assert min(spent.input_tokens, spent.output_tokens) > 0
    assert spent.cost_usd is None


def test_an_output_beyond_the_servers_context_is_a_fault():
    verdicts, _ = grade("Come to Quiz Night! " * 60_000)
    assert {verdict.gap for verdict in verdicts} == {Gap.FAULT}
    assert "too long" in verdicts[0].evidence
