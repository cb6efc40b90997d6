import asyncio
import json

import anthropic
import pytest
from support.messages_server import Batch

from operator_evals.claude import batches
from operator_evals.claude.client import Claude
from operator_evals.domain.settings import JudgeSettings

BODY = {
    "model": "claude-sonnet-5-6",
    "max_tokens": 9,
    "messages": [{"role": "user", "content": "é"}],
}


def requests(number):
    return [(f"q{n}", batches.request(f"q{n}", BODY)) for n in range(number)]


def test_a_batch_holds_100_000_requests_at_most():
    many = ((f"q{n}", b"{}") for n in range(100_001))
    assert [len(names) for names, _ in batches.packed(many)] == [100_000, 1]


@pytest.mark.parametrize(("spare", "sizes"), [(0, [3, 3, 1]), (-1, [2, 2, 2, 1])])
def test_a_batch_is_filled_to_the_byte_and_no_further(monkeypatch, spare, sizes):
    [(_, three)] = batches.packed(requests(3))
    monkeypatch.setattr(batches, "MOST_BYTES", len(three) + spare)
    assert [len(json.loads(body)["requests"]) for _, body in batches.packed(requests(7))] == sizes


def test_recent_batches_are_found_across_pages(claude):
    async def made_since_the_first():
        client = Claude(JudgeSettings())
        claude.batches += [Batch([]), Batch([])]
        earlier = await client.batches().newest()
        claude.batches += [Batch([]) for _ in range(150)]
        found = await client.batches().after(earlier)
        await client.close()
        return [batch.id for batch in found]

    assert asyncio.run(made_since_the_first()) == [batch.id for batch in claude.batches[:1:-1]]


def test_the_sdks_own_batch_calls_work_against_the_test_server(claude):
    good, bad = {"custom_id": "a", "params": BODY}, {**BODY, "temperature": 0}
    with anthropic.Anthropic(max_retries=0) as sdk:
        for refused in ([], [good, good], [{**good, "custom_id": "a b"}]):
            with pytest.raises(anthropic.BadRequestError):
                sdk.messages.batches.create(requests=refused)
        batch = sdk.messages.batches.create(requests=[good, {"custom_id": "b", "params": bad}])
        claude.end_batches()
        results = {r.custom_id: r.result.type for r in sdk.messages.batches.results(batch.id)}
    assert results == {"a": "succeeded", "b": "errored"}
