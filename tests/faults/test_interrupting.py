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


HALF_MADE = """
from operator_evals.cli.common import errors_told

class Response:
    def __init__(self):
        raise KeyboardInterrupt

    def __del__(self):
        self.file.close()

with errors_told():
    Response()
"""


def test_a_ctrl_c_that_lands_while_an_object_is_made_leaves_no_traceback():
    done = subprocess.run([sys.executable, "-c", HALF_MADE], capture_output=True, encoding="utf-8")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
