"""A little of each fault. `benchmarks/faults.py` runs the same code in full."""

import random
import sys
from collections import Counter

import pytest
from support.campaign import faults

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")

TROUBLES = {
    "kills, Excel": (faults.stops, ["calls", "saving", "hook"], {}),
    "kills, Google": (faults.stops, ["write-back", "saving"], {"google": True}),
    "Ctrl-C": (faults.stops, ["calls"], {"ctrl_c": True}),
    "no room for the workbook": (faults.full_disk, "workbook", {}),
    "no room for the store": (faults.full_disk, "store", {}),
    "two runs": (faults.two_at_once, False, {"google": True}),
    "two continuing": (faults.two_at_once, True, {}),
    "judge": (faults.failing_judge, ["max_tokens", "401"], {}),
    "Sheets": (faults.failing_sheets, "lost reply", {}),
    "unruly command": (faults.unruly_agent, "command", {}),
}


@pytest.mark.parametrize("name", TROUBLES)
def test_nothing_is_damaged_lost_doubled_or_leaked(name):
    trouble, which, stage = TROUBLES[name]
    tally = Counter()
    trouble(tally, random.Random(name), which, **stage)
    assert tally["results checked"]
    assert not [key for key in tally if key.startswith("FAULT")]
