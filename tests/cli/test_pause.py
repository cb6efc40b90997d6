import shutil
import subprocess
import sys

import pytest

import operator_evals

HOOK = """\
import os, pathlib, sys
if pathlib.Path("hook-is-broken").exists():
    sys.exit("no luck")
with open("hooks.log", "a", encoding="utf-8") as log:
    print(os.environ["OPERATOR_EVALS_EVENT"], os.environ["OPERATOR_EVALS_REASON"], file=log)
"""


@pytest.fixture
def bot(operator, agent_server):
    """An agent that fails until `bot.says` is "yes"."""
    bot = agent_server(lambda call: bot.says)
    bot.says = "no"
    operator.workbook(Cases=[["Input", "Criteria"], ["Hi", 'Equals "yes"']])
    operator.write("hook.py", HOOK)
    hook = [sys.executable, "hook.py"]
    operator.settings(url=bot.url, on_pause=hook, on_resume=hook)
    return bot


def hooks(operator):
    log = operator.folder / "hooks.log"
    return log.read_text(encoding="utf-8").splitlines() if log.exists() else []


def events(operator):
    return [row["Event"] for row in operator.records("Eval runs")]


def test_the_second_failure_pauses_in_all_four_ways_until_resume(operator, bot):
    operator("run", code=1)
    operator("status", "bot", code=0)
    assert not operator_evals.is_paused("bot", operator.folder)
    operator("run", code=3)
    assert "2 runs failed in a row" in operator("status", "bot", code=3).out
    assert operator_evals.is_paused("bot", operator.folder)
    assert any("PAUSED" in row for row in operator.rows("Eval summary"))
    bot.says = "yes"
    assert operator("run", "--json", code=3).run["result"] == "PASS"
    operator("resume", "bot", "--reason", "mended; $(touch x)", code=0)
    assert operator("status", "--json", code=0).json["agents"][0]["streak"] == 0
    assert hooks(operator) == ["pause 2 runs failed in a row.", "resume mended; $(touch x)"]
    assert events(operator) == ["run", "run", "pause", "run", "resume"]


def test_a_hook_that_fails_is_reported_and_tried_again_once(operator, bot):
    broken = operator.write("hook-is-broken", "")
    assert "no luck" in operator("pause", "bot", code=2).err
    operator("status", code=3)
    broken.unlink()
    operator.wipe()
    operator("run", code=3)
    operator.wipe()
    operator("run", code=3)
    assert hooks(operator) == ["pause Paused by hand."]


def test_a_wiped_machine_takes_the_streak_from_the_sheet_in_any_order(operator, bot):
    operator("pause", "bot", code=0)
    operator("resume", "bot", code=0)
    operator("run", code=1)

    def reverse(book):
        rows = list(book["Eval runs"].values)[1:]
        book["Eval runs"].delete_rows(2, len(rows))
        for row in reversed(rows):
            book["Eval runs"].append(row)

    operator.edit(reverse)
    operator.wipe()
    operator("status", code=0)
    operator.wipe()
    operator("run", code=3)
    operator.wipe()
    operator("status", code=3)
    assert ["Hi", "FAIL", "FAIL"] in [row[:3] for row in operator.rows("Eval summary")]


def test_a_deleted_row_lifts_no_pause_and_is_put_back(operator, bot):
    operator("pause", "bot", "--reason", "wrong prices", code=0)
    operator.edit(lambda book: book.remove(book["Eval runs"]))
    operator("status", code=3)
    operator("sync", code=3)
    assert operator.records("Eval runs")[0]["Note"] == "wrong prices"
    assert len(hooks(operator)) == 1


def test_an_unreadable_sheet_means_paused_or_cannot_tell(operator, bot):
    operator("status", code=0)
    (operator.folder / "cases.xlsx").write_bytes(b"not a workbook")
    assert "active" not in operator("status", code=2).out
    assert operator("status", "--json", code=2).json["agents"][0]["paused"] is None
    with pytest.raises(operator_evals.OperatorError, match="Cannot tell"):
        operator_evals.is_paused("bot", operator.folder)
    operator("pause", "bot", code=2)
    operator("status", code=3)
    assert len(hooks(operator)) == 1


def test_an_open_workbook_delays_the_writing_but_not_the_pause(operator, bot):
    lock = operator.write("~$cases.xlsx", "")
    before = (operator.folder / "cases.xlsx").read_bytes()
    assert "next sync or run" in operator("run", code=1).err
    operator("run", code=3)
    assert len(hooks(operator)) == 1
    assert (operator.folder / "cases.xlsx").read_bytes() == before
    lock.unlink()
    operator("sync", code=3)
    assert events(operator) == ["run", "run", "pause"]
    assert len(operator.records("Eval history")) == 2


def test_a_sheet_with_no_settings_keeps_its_pause_when_renamed(operator, bot):
    (operator.folder / "operator-evals.toml").unlink()
    operator("run", "cases.xlsx", "--url", bot.url, code=1)
    operator("run", "cases.xlsx", "--url", bot.url, code=3)
    operator("status", "cases", code=3)
    (operator.folder / "cases.xlsx").rename(operator.folder / "new.xlsx")
    operator("status", "new.xlsx", code=3)
    operator("resume", "new.xlsx", code=0)
    operator("status", "new.xlsx", code=0)
    operator("status", code=0)


def test_pointing_an_agent_at_a_new_sheet_keeps_its_pause(operator, bot):
    operator("pause", "bot", code=0)
    operator.workbook("new.xlsx", Cases=[["Input"], ["Hi"]])
    operator.settings(sheet="new.xlsx", url=bot.url)
    operator("status", "bot", code=3)


def test_status_cannot_tell_about_an_unknown_agent(operator, bot):
    assert 'Did you mean "bot"?' in operator("status", "bott", code=2).err


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_quick_commands_import_no_heavy_library(operator, bot, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "operator_evals", *arguments]
    done = subprocess.run(command, cwd=operator.folder, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"anthropic", "aiohttp", "openpyxl", "rich", "gspread", "apprise"}


def test_moving_to_a_copy_that_is_already_known_keeps_the_pause(operator, bot):
    operator("run", code=1)
    shutil.copy(operator.folder / "cases.xlsx", operator.folder / "v2.xlsx")
    operator("status", "v2.xlsx", code=0)
    operator("pause", "bot", code=0)
    operator.settings(sheet="v2.xlsx", url=bot.url)
    operator("status", "bot", code=3)


def test_renaming_an_agent_keeps_its_pause(operator, bot):
    operator("pause", "bot", code=0)
    operator.settings(name="bot2", url=bot.url)
    assert "then called bot" in operator("status", code=3).out
    operator("resume", "bot2", code=0)
    operator("status", code=0)
    assert "PAUSED" not in str(operator.rows("Eval summary"))


def agents_are(operator, **agents):
    tables = (
        f'[agents.{name}]\nsheet = "{sheet}"\ntab = "{tab}"\nurl = "{url}"\npause_after = 1\n'
        for name, (sheet, tab, url) in agents.items()
    )
    operator.write("operator-evals.toml", "".join(tables))


def paused(operator):
    return [each["agent"] for each in operator("status", "--json").json["agents"] if each["paused"]]


def test_of_two_agents_renamed_at_once_the_paused_one_stays_so(operator, bot, agent_server):
    sound = ("cases.xlsx", "Cases", agent_server(lambda call: "yes").url)
    broken = ("cases.xlsx", "Cases", bot.url)
    agents_are(operator, blog=sound, promo=broken)
    operator("run", code=3)
    agents_are(operator, added=("cases.xlsx", "Cases", "http://127.0.0.1/new"), b=sound, p=broken)
    assert paused(operator) == ["p"]


@pytest.mark.parametrize("url_changes", [False, True])
def test_renaming_an_agent_and_its_workbook_keeps_the_pause(operator, bot, url_changes):
    agents_are(operator, old=("cases.xlsx", "Cases", bot.url))
    operator("run", code=3)
    (operator.folder / "cases.xlsx").rename(operator.folder / "new.xlsx")
    agents_are(operator, new=("new.xlsx", "Cases", bot.url + "/v2" * url_changes))
    assert paused(operator) == ["new"]


def test_an_unrelated_agent_does_not_inherit_a_pause(operator, bot):
    agents_are(operator, old=("cases.xlsx", "Cases", bot.url))
    operator("run", code=3)
    agents_are(operator, other=("cases.xlsx", "Other", f"{bot.url}/other"))
    assert paused(operator) == []


def test_a_scheduled_pass_puts_a_pause_back_into_a_restored_workbook(operator, bot):
    operator.settings(url=bot.url, schedule="every 600 hours", pause_after=1)
    backup = (operator.folder / "cases.xlsx").read_bytes()
    operator("run", code=3)
    (operator.folder / "cases.xlsx").write_bytes(backup)
    operator("run", "--due", code=3)
    assert events(operator) == ["run", "pause"]


def test_restoring_a_backup_does_not_join_two_failures(operator, bot):
    workbook = operator.folder / "cases.xlsx"
    operator("run", code=1)
    backup = workbook.read_bytes()
    bot.says = "yes"
    operator("run", code=0)
    workbook.write_bytes(backup)
    bot.says = "no"
    operator("run", code=1)
    operator.wipe()
    operator("status", code=0)


def test_a_resume_made_elsewhere_gets_its_hook_at_home(operator, bot, tmp_path):
    operator("pause", "bot", code=0)
    type(operator)(tmp_path)("resume", operator.folder / "cases.xlsx", code=0)
    operator("sync", code=0)
    operator("sync", code=0)
    assert [line.split()[0] for line in hooks(operator)] == ["pause", "resume"]
