import asyncio
import time

from operator_evals.claude.traffic import Traffic


async def admitted_at_once(traffic):
    inside = []

    async def stay(ticket):
        async with traffic.turn(ticket):
            inside.append(ticket)
            await asyncio.Event().wait()

    tasks = [asyncio.create_task(stay(ticket)) for ticket in range(20)]
    while not inside:
        await asyncio.sleep(0)
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    return len(inside)


def test_the_limit_halves_once_for_a_burst_of_rate_limits_and_grows_back():
    async def run():
        traffic = Traffic(8)
        seen = [await admitted_at_once(traffic)]
        sent_at = time.perf_counter()
        for _ in range(8):
            traffic.slow_down(sent_at, 0)
        seen.append(await admitted_at_once(traffic))
        for _ in range(5):
            traffic.slow_down(time.perf_counter(), 0)
        seen.append(await admitted_at_once(traffic))
        for _ in range(100):
            traffic.speed_up()
        return [*seen, await admitted_at_once(traffic)]

    assert asyncio.run(run()) == [8, 4, 1, 8]


def test_after_a_rate_limit_the_oldest_call_goes_first():
    async def run():
        traffic, order = Traffic(1), []

        async def call(ticket):
            async with traffic.turn(ticket):
                order.append(ticket)

        traffic.slow_down(time.perf_counter(), 0.05)
        await asyncio.gather(call(5), call(9), call(2))
        return order

    assert asyncio.run(run()) == [2, 5, 9]
