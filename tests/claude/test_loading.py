import subprocess
import sys

import pytest

LOAD = """
import gc, sys
from operator_evals.claude.client import Claude
from operator_evals.domain.settings import JudgeSettings
Claude(JudgeSettings(base_url="http://127.0.0.1"))._open()
print(sum(name.startswith("anthropic.") for name in sys.modules))
print(sys.get_lazy_imports(), sys.get_lazy_imports_filter(), gc.isenabled())
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Lazy imports need Python 3.15")
def test_little_of_the_sdk_is_loaded_and_the_interpreter_is_left_as_it_was():
    done = subprocess.run([sys.executable, "-c", LOAD], capture_output=True, text=True, check=True)
    modules, *state = done.stdout.split()
    assert 0 < int(modules) < 600
    assert state == ["normal", "None", "True"]
