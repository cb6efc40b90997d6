import asyncio
import json
import sys

import pytest

from operator_evals.agents.command_line import WINDOWS, CannotStart, needs_shell, split
from operator_evals.agents.processes import run_command
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError

posix_only = pytest.mark.skipif(WINDOWS, reason="uses sh")
PYTHON = f'"{sys.executable}"'
SPAWN = """
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(30)"], {})
open("pid.tmp", "w").write(str(child.pid)); os.rename("pid.tmp", "pid")
"""


@pytest.fixture
def script(tmp_path):
    def write(code):
        (tmp_path / "my agent.py").write_text(f"import os, subprocess, sys, time\n{code}", "utf-8")
        return f'{PYTHON} "my agent.py"'

    return write


def test_the_input_is_on_stdin_and_the_request_in_the_environment(reach, script):
    command = script("import json; print(json.dumps([sys.stdin.read(), dict(os.environ)]))")
    text = 'é 🎉 "$HOME" \0'
    got, env = json.loads(reach(command=command)(text, case_id="a\0b", trial=3).output)
    assert got == json.loads(env["OPERATOR_EVALS_REQUEST"])["input"] == text
    names = ("TEST", "CASE_ID", "TRIAL", "TOOLS_URL")
    assert [env[f"OPERATOR_EVALS_{name}"] for name in names] == ["1", "ab", "3", ""]


def test_a_request_too_long_for_the_environment_is_in_a_file(reach, script):
    code = "print(len(sys.stdin.read()), os.stat(os.environ['OPERATOR_EVALS_REQUEST_FILE'])[6])"
    read, size = reach(command=script(code))("x" * 500_000).output.split()
    assert int(read) == 500_000 and int(size) > 1_000_000


def test_an_agent_is_not_failed_for_a_request_that_did_not_fit(reach, script):
    code = "import json; json.loads(os.environ['OPERATOR_EVALS_REQUEST'])['messages']"
    with pytest.raises(AgentUnreachable, match="OPERATOR_EVALS_REQUEST_FILE"):
        reach(command=script(code))("x" * 500_000)


def test_an_agent_need_not_read_its_input_or_write_clean_text(reach, script):
    command = script(r"sys.stdout.buffer.write(b'\xef\xbb\xbfa\r\n\xff\r\n')")
    assert reach(command=command)("x" * 500_000).output == "a\n\ufffd"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print('x' * 99999, file=sys.stderr); {}['id']", "code 1: ….*KeyError: 'id'$"),
        ("print()", "empty"),
        ("while True: print('x' * 99999)", "over 10 MB"),
    ],
)
def test_a_program_that_breaks_fails(reach, script, code, words):
    with pytest.raises(AgentFailed, match=words):
        reach(command=script(code))()


@pytest.mark.parametrize("options", ["", "start_new_session=True"])
def test_an_overrun_is_stopped_with_its_children(reach, script, tmp_path, ends, options):
    with pytest.raises(AgentFailed, match="within 1 s"):
        reach(command=script(SPAWN.format(options) + "time.sleep(30)"), timeout=1)()
    assert ends(tmp_path / "pid")


def test_an_interruption_stops_the_children_too(reach, script, tmp_path, ends):
    ask = reach(command=script(SPAWN.format("") + "time.sleep(30)"))
    ask.interrupt("hi", when=(tmp_path / "pid").exists)
    assert ends(tmp_path / "pid")


def test_a_child_that_holds_the_pipe_does_not_hold_up_the_reply(reach, script, tmp_path):
    lingers = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)"
    command = script(f"subprocess.Popen([sys.executable, '-c', {lingers!r}]); print('done')")
    try:
        assert reach(command=command, timeout=10)().output == "done"
    finally:
        (tmp_path / "go").touch()


@posix_only
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat | tr a-z A-Z", "$(TOUCH X)"),
        ('true && echo "$OPERATOR_EVALS_CASE_ID"', "$(touch x)"),
        ("MOOD='a b' printenv MOOD", "a b"),
        ("echo 'a | b' \"c; d\"", "a | b c; d"),
        (("echo", "$HOME", "|"), "$HOME |"),
    ],
)
def test_shell_syntax_works_and_cells_stay_text(reach, tmp_path, command, output):
    assert reach(command=command)("$(touch x)", case_id="$(touch x)").output == output
    assert not (tmp_path / "x").exists()


@posix_only
def test_a_program_that_cannot_start_is_an_error(reach, tmp_path):
    with pytest.raises(AgentUnreachable, match="not found"):
        reach(command="true && no-such-agent")()
    (tmp_path / "agent").write_text("#!/no/such/interpreter\n", "utf-8")
    (tmp_path / "agent").chmod(0o755)
    with pytest.raises(AgentUnreachable, match="could not be started"):
        reach(command="./agent")()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-agent --key sesame", "not on the PATH"),
        (f"{PYTHON} missing.py", r"no file .*missing\.py"),
        ("notes.txt", "cannot be run by itself"),
        (f'{PYTHON} "sesame', "not closed"),
        (f"{PYTHON} a.py {{{{input}}}}", "standard input"),
        (" ", "empty"),
    ],
)
def test_a_bad_command_is_refused_before_any_call(reach, tmp_path, command, words):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(OperatorError, match=words) as caught:
        reach(command=command)
    assert "sesame" not in str(caught.value)


def test_windows_paths_survive():
    command = r'"C:\Program Files (x86)\a&b.exe" C:\Users\O' + "'" + r"Neil\new.py \\host\share"
    assert not needs_shell(command, windows=True)
    assert needs_shell(f"{command} > %TEMP%", windows=True)
    assert split(command, windows=True) == [
        r"C:\Program Files (x86)\a&b.exe",
        r"C:\Users\O'Neil\new.py",
        r"\\host\share",
    ]


def test_any_command_can_be_run_with_extra_variables(script, tmp_path):
    def run(command):
        return asyncio.run(run_command(command, folder=tmp_path, env={"WHY": "no"}, timeout=20))

    assert run(script("print('paused')")).problem == ""
    assert run(script("sys.exit(os.environ['WHY'])")).problem == "exited with code 1: no"
    with pytest.raises(CannotStart):
        run("no-such-hook")
