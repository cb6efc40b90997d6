"""Meets the installed command with seeded faults, and counts what went wrong. Linux only.

    python benchmarks/faults.py [--seed 1] [--kills 200] [--jobs 2] [--only stops]

The seed fixes the choices. Where a kill lands also depends on the machine's timing.
"""

import argparse
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.campaign import faults

KILLS_A_PROJECT = 4


def troubles(kills: int, chance: random.Random) -> list[tuple]:
    """Each is a function, what it varies, and its options."""
    both = ({"google": False}, {"google": True})
    ways = list(faults.JUDGE_FAULTS)
    return [
        *((faults.unruly_agent, kind, {}) for kind in ("command", "url")),
        *((faults.full_disk, what, {}) for what in ["workbook"] * 3 + ["store"] * 9),
        *((faults.two_at_once, *pair) for pair in product([False, True] * 3, both)),
        *((faults.failing_sheets, way, {}) for way in faults.SHEETS_FAULTS),
        *((faults.failing_judge, ways[at : at + 4], {}) for at in range(0, len(ways), 4)),
        *((faults.stops, faults.MOMENTS[1:], {"ctrl_c": True, **stage}) for stage in both * 2),
        *(
            (
                faults.stops,
                chance.choices(faults.MOMENTS, k=min(KILLS_A_PROJECT, kills - done)),
                {"google": number % 3 == 2, "judged": number % 5 == 4},
            )
            for number, done in enumerate(range(0, kills, KILLS_A_PROJECT))
        ),
    ]


def play(seed: str, trouble: tuple) -> Counter:
    function, which, options = trouble
    tally = Counter()
    function(tally, random.Random(seed), which, **options)
    if any(key.startswith("FAULT") for key in tally):
        print(f"That was {function.__name__}({which}, {options}), seed {seed}.", file=sys.stderr)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", nargs="+", help="functions of tests/support/campaign/faults.py")
    asked = parser.parse_args()
    chosen = {
        f"{asked.seed}.{number}": trouble
        for number, trouble in enumerate(troubles(asked.kills, random.Random(asked.seed)))
        if not asked.only or trouble[0].__name__ in asked.only
    }
    with ProcessPoolExecutor(asked.jobs) as pool:
        total = Counter()
        for tally in pool.map(play, chosen, chosen.values()):
            total.update(tally)
    for name, count in sorted(total.items()):
        print(f"{count:7,}  {name}")
    found = sum(count for name, count in total.items() if name.startswith("FAULT"))
    print(f"{found:7,}  faults in all")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
