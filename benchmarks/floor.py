"""The least that a tool on the SDK could do: no sheet is read, and nothing is stored.

python benchmarks/floor.py AGENT_URL CONCURRENCY BRIEFS.json
"""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp
import anthropic

QUESTION = "Does the post state the event's name, date and time, and is its tone inviting?"
ANSWER = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "passed": {"type": "boolean"}},
    "required": ["reason", "passed"],
    "additionalProperties": False,
}


async def count_passes(url: str, concurrency: int, briefs: list[str]) -> int:
    agent_calls, judge_calls = asyncio.Semaphore(concurrency), asyncio.Semaphore(concurrency)
    judge = anthropic.AsyncAnthropic(http_client=anthropic.DefaultAioHttpClient())

    async def passes(brief: str) -> bool:
        async with agent_calls, agent.post(url, json={"input": brief}) as response:
            post = (await response.json())["output"]
        async with judge_calls:
            message = await judge.messages.create(
                model="claude-sonnet-5-6",
                max_tokens=1000,
                messages=[{"role": "user", "content": f"{QUESTION}\n\n{brief}\n\n{post}"}],
                output_config={"format": {"type": "json_schema", "schema": ANSWER}},
            )
        return json.loads(message.content[0].text)["passed"]

    async with judge, aiohttp.ClientSession() as agent:
        return sum(await asyncio.gather(*map(passes, briefs)))


if __name__ == "__main__":
    briefs = json.loads(Path(sys.argv[3]).read_text(encoding="utf-8"))
    print(asyncio.run(count_passes(sys.argv[1], int(sys.argv[2]), briefs)))
