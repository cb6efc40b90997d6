import subprocess
import sys

import pytest

from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError
from operator_evals.domain.evidence import ToolCall

MOODY = """
import os, sys, time
async def answer(text):
    print("noise"); os.write(1, b"more noise\\n")
    if text == "spin":
        open("pid.tmp", "w").write(str(os.getpid())); os.rename("pid.tmp", "pid")
        while True: pass
    if text == "block": time.sleep(30)
    if text == "exit": sys.exit(3)
    if text == "die": os._exit(4)
    if text == "ask": input()
    if text == "raise": {}["id"]
    if text == "nothing": return None
    return text
"""


@pytest.fixture
def function(reach, tmp_path):
    def write(code, **settings):
        (tmp_path / "bot.py").write_text(code, "utf-8")
        return reach(python="bot:answer", **settings)

    return write


@pytest.mark.parametrize(
    "code",
    [
        "def answer(text, tone='c1'): return text + tone",
        "async def answer(text, info): return text + info['case_id']",
        "def answer(text, /, tone=1, *, request=None): return text + request['case_id']",
        "def answer(request): return request['input'] + request['case_id']",
        "def answer(*words): return words[0] + 'c1'",
        "async def answer(text):\n yield text\n yield 'c1'",
    ],
)
def test_the_function_gets_what_it_asks_for(function, code):
    assert function(code)("é").output == "éc1"


def test_a_file_in_a_folder_imports_its_neighbours(reach, tmp_path):
    (tmp_path / "my bots").mkdir()
    (tmp_path / "json.py").write_text("raise SystemExit", "utf-8")
    (tmp_path / "my bots/words.py").write_text("HI = 'hi'", "utf-8")
    (tmp_path / "my bots/a.py").write_text("import words\nrun = lambda text: words.HI", "utf-8")
    assert reach(python="my bots/a.py:run")().output == "hi"


def test_objects_in_the_reply_become_plain_values(function):
    reply = function("""
import dataclasses, decimal
@dataclasses.dataclass
class Call:
    name: str
    arguments: dict
def answer(text):
    return {"output": "ok", "tool_calls": [Call("refund", {"amount": decimal.Decimal("9.50")})]}
""")()
    assert reply.tool_calls == (ToolCall("refund", {"amount": "9.50"}),)


def test_a_function_that_breaks_fails_its_own_case_alone(function, capfd):
    ask = function(MOODY, timeout=1)
    problems = {
        "spin": "within 1 s",
        "block": "within 1 s",
        "exit": "SystemExit: 3",
        "die": "exited with code 4",
        "ask": "EOFError",
        "raise": "KeyError: 'id' (bot.py, line 12)",
        "nothing": "empty",
    }
    *errors, fine = ask.together(*problems, "fine")
    for error, words in zip(errors, problems.values(), strict=True):
        assert isinstance(error, AgentFailed) and words in str(error)
    assert (fine.output, ask("later").output) == ("fine", "later")
    assert capfd.readouterr().out == ""


def test_an_interruption_stops_the_function(function, tmp_path, ends):
    function(MOODY).interrupt("spin", when=(tmp_path / "pid").exists)
    assert ends(tmp_path / "pid")


def test_the_import_happens_once_and_outside_the_time_limit(function, tmp_path, ends):
    code = "import os, time\ntime.sleep(0.6)\nanswer = lambda text: str(os.getpid())"
    ask = function(code, timeout=0.5)
    (pid,) = {ask().output for _ in range(5)}
    (tmp_path / "pid").write_text(pid, "utf-8")
    ask.close()
    assert ends(tmp_path / "pid")


def test_a_conversation_stays_with_the_process_that_remembers_it(function):
    ask = function("""
import time
said = {}
def answer(text, request):
    time.sleep(0.5 if text == "slow" else 0)
    return said.setdefault(request["case_id"], text)
""")
    ask.together("slow", "Ann")
    assert ask("Ann", "Ann", "Who am I?", case_id="1").output == "Ann"


def test_a_module_that_loads_only_once_at_a_time_serves_every_case(function):
    code = "import os, time\nos.mkdir('lock')\nanswer = lambda text: time.sleep(0.2) or text"
    assert [reply.output for reply in function(code).together(*"abcd")] == [*"abcd"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import no_such_package", r"no_such_package.*bot\.py, line 1"),
        ("def answer(:", "SyntaxError"),
        ("import os; os._exit(1)", "exited with code 1"),
        ("def reply(text): pass", "no attribute 'answer'"),
        ("def answer(): pass", r"takes \(\)"),
        ("def answer(a, b, c): pass", r"takes \(a, b, c\)"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_an_error(function, code, words):
    with pytest.raises(AgentUnreachable, match=words):
        function(code)()


@pytest.mark.parametrize("target", ["bots", "no_such_bot:run", "bots.gone:run", "gone.py:run"])
def test_a_missing_module_is_refused_without_importing_anything(reach, tmp_path, target):
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/__init__.py").write_text("raise SystemExit", "utf-8")
    with pytest.raises(OperatorError, match="`python`"):
        reach(python=target)


def test_connecting_imports_no_other_kind():
    code = """
import pathlib, sys
from operator_evals.agents.connect import AgentSettings, connect
connect(AgentSettings("s", python="string:capwords"), pathlib.Path(), None)
print({"aiohttp", "anthropic", "psutil"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


def test_a_wrapper_is_taken_off_a_dict_but_not_off_text(function):
    ask = function("def answer(text): return {'response': text} if text == 'Hi' else text")
    assert ask("Hi").output == "Hi"
    assert ask('{"response": "Hi"}').output == '{"response": "Hi"}'
