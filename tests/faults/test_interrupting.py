import subprocess
import sys

SCRIPT = """
import signal, time
from operator_evals.cli.common import errors_told

class Freed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

with errors_told():
    Freed()
    for _ in range(1000):
        time.sleep(0.01)
"""


def test_a_ctrl_c_that_lands_while_an_object_is_freed_still_stops_the_command():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, encoding="utf-8")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: Interrupted.")
