import pytest

from operator_evals.domain.errors import OperatorError
from operator_evals.settings import load_settings, ready_to_call

AGENT = '[agents.bot]\nsheet = "cases.xlsx"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "operator-evals.toml").write_text(text, encoding=encoding)
        return load_settings(tmp_path)

    return load


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (AGENT + "pause_afer = 3", 'Did you mean "pause_after"?'),
        ('[agent.bot]\nsheet = "x"', 'Did you mean "agents"?'),
        ("[judge]\nmodle = 'x'", 'Did you mean "model"?'),
        (AGENT + 'pause_after = "two"', "pause_after must be a whole number"),
        (AGENT + "concurrency = 0", "concurrency must be at least 1"),
        (AGENT + "timeout = nan", "timeout must be at least"),
        (AGENT + 'url = "http://x"\ncommand = "y"', "url and command are both set"),
        (AGENT + 'url = ""', "url is empty"),
        (AGENT + 'timezone = "Europe/Roma"', 'Did you mean "Europe/Rome"?'),
        ('[agents.bot]\nurl = "http://x"', "sheet"),
        ('[agents]\nsheet = "x"', "must be a section"),
        ('[agents.bot]\nsheet = "C:\\Users\\cases.xlsx"', "Windows path"),
        ("[agents.bot]\nsheet = “cases.xlsx”", "straight quotes"),
    ],
)
def test_a_mistake_is_named_with_its_fix(load, text, said):
    with pytest.raises(OperatorError) as raised:
        load(text)
    assert "operator-evals.toml" in str(raised.value)
    assert said in str(raised.value)


def test_a_file_saved_by_notepad_is_read(load):
    assert load(AGENT.replace("\n", "\r\n"), "utf-8-sig").agents["bot"].sheet == "cases.xlsx"


def test_a_file_saved_as_utf_16_is_refused_with_the_fix(load):
    with pytest.raises(OperatorError, match="as UTF-8"):
        load(AGENT, "utf-16")


def test_paths_are_relative_to_the_settings_file(load, tmp_path):
    settings = load(AGENT)
    assert settings.path(settings.agents["bot"].sheet) == tmp_path / "cases.xlsx"


def test_a_token_is_needed_only_to_call_the_agent(load, monkeypatch):
    settings = load(AGENT + 'url = "http://x"\nheaders = { Authorization = "Bearer ${BOT_TOKEN}" }')
    with pytest.raises(OperatorError, match="BOT_TOKEN"):
        ready_to_call(settings, settings.agents["bot"])
    monkeypatch.setenv("BOT_TOKEN", "abc")
    assert ready_to_call(settings, settings.agents["bot"]).headers["Authorization"] == "Bearer abc"
