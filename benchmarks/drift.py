"""How often drift is caught, and how often it is flagged in a steady week.

python benchmarks/drift.py [FIRST_SEED] [HISTORIES]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.histories import SHIFTS, rates

SETTINGS = {
    "5 to 50 cases, 3 to 11 earlier runs": {},
    "5 cases, 3 earlier runs": {"cases": 5, "runs": 3},
    "5 cases, 8 earlier runs": {"cases": 5, "runs": 8},
    "20 cases, 3 earlier runs": {"cases": 20, "runs": 3},
    "50 cases, 8 earlier runs": {"cases": 50, "runs": 8},
    "Half as noisy again": {"noise": 1.5},
    "A log: 5 to 50 new outputs a run": {"is_log": True},
}

if __name__ == "__main__":
    first, histories = map(int, [*sys.argv[1:], *["100000", "2000"][len(sys.argv) - 1 :]])
    print("| Histories | Steady weeks flagged |", " | ".join(SHIFTS), "|")
    print("|---" * (len(SHIFTS) + 2) + "|")
    for name, setting in SETTINGS.items():
        steady, caught = rates(range(first, first + histories), **setting)
        print(f"| {name} |", " | ".join(f"{s:.1%}" for s in (steady, *caught.values())), "|")
