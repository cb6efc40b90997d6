"""What a run does to a sheet that people keep using, in Excel and in Google Sheets alike."""

import shutil
import subprocess
import sys

import pytest
from support.libreoffice import convert
from support.public_data import public

from operator_evals.domain.workbook import Column, EditTable
from operator_evals.sheets.excel.workbook import ExcelWorkbook

CHECKLIST = [["Criterion"], ['Includes "good"']]
OURS = ["Eval result", "Eval why", "Eval output", "Eval checked"]


@pytest.fixture
def agent(agent_server):
    """Repeats its input. `agent.meanwhile` is what a person does during its first call."""

    def answer(call):
        meanwhile, agent.meanwhile = agent.meanwhile, None
        if meanwhile:
            meanwhile()
        return call.json["input"]

    agent = agent_server(answer)
    agent.meanwhile = None
    return agent


def start(operator, book, agent, cases, more="", **settings):
    book.fill({"Cases": cases, "Checklist": CHECKLIST})
    operator.settings(book.settings + more, sheet=book.sheet, url=agent.url, **settings)


def beside(book, tab="Cases", header=0, suffix=""):
    """Each input with the result and the output that stand beside it."""
    names, *rows = book.rows(tab)[header:]
    cells = [dict(zip(names, row, strict=False)) for row in rows if row]
    return {
        row.get("Input"): (row.get("Eval result" + suffix, ""), row.get("Eval output" + suffix, ""))
        for row in cells
    }


def right_for(*inputs):
    return {text: ("PASS" if "good" in text else "FAIL", text) for text in inputs}


def test_ours_are_added_at_the_right_and_the_users_cells_stay(operator, book, agent):
    header = ["id", "input", "notes", "result", "e", "f", "g"]
    start(operator, book, agent, [header, ["1", "good"], ["2", "good too", "", "mine"]])
    for _ in range(3):
        operator("run", code=0)
    rows = book.rows("Cases")
    assert rows[0] == header + OURS
    assert rows[1][:8] == ["1", "good", "", "", "", "", "", "PASS"]
    assert rows[2][3] == "mine"
    assert (len(book.rows("Eval runs")), len(book.rows("Eval history"))) == (4, 7)


@pytest.mark.parametrize("has_ids", [True, False])
def test_rows_sorted_added_and_deleted_during_a_run_keep_their_own_results(
    operator, book, agent, has_ids
):
    inputs = ["a good", "b bad", "c good", "d bad"]
    rows = [[text, text[0] * has_ids] for text in inputs]
    start(operator, book, agent, [["My cases"], [], ["Input", "ID"], *rows], concurrency=1)

    def meanwhile():
        book.sort("Cases", reverse=True, first_row=3)
        book.delete("Cases", 4)
        book.insert("Cases", 3, ["e new", "e" * has_ids])

    agent.meanwhile = meanwhile
    operator("run", code=1)
    assert beside(book, header=2) == right_for("a good", "b bad", "d bad") | {"e new": ("", "")}
    assert len(book.rows("Eval history")) == 5


def test_results_left_behind_by_a_partial_sort_are_put_back(operator, book, agent):
    start(operator, book, agent, [["Input"], ["good"], ["bad"]])
    operator("run", code=1)
    book.type("Cases", 1, 0, "bad")
    book.type("Cases", 2, 0, "good")
    operator("sync", code=1)
    assert beside(book) == right_for("good", "bad")


def test_results_follow_their_inputs_when_the_ids_are_renumbered(operator, book, agent):
    start(operator, book, agent, [["Input", "ID"], ["a good", "1"], ["b bad", "2"]])
    operator("run", code=1)
    book.insert("Cases", 1, ["c new", "1"])
    book.type("Cases", 2, 1, "2")
    book.type("Cases", 3, 1, "3")
    operator("sync", code=1)
    assert beside(book) == right_for("a good", "b bad") | {"c new": ("", "")}


def test_a_row_that_was_edited_during_the_run_says_so(operator, book, agent):
    start(operator, book, agent, [["ID", "Input"], ["a", "good"]])
    agent.meanwhile = lambda: book.type("Cases", 1, 1, "other")
    operator("run", code=0)
    assert book.rows("Cases")[1][1] == "other"
    assert "changed since" in book.rows("Cases")[1][3]


def test_what_looks_like_a_formula_stays_text(operator, book, agent_server):
    agent = agent_server(lambda call: {"a": "=1+1", "b": "+39 02 555"}[call.json["input"]])
    start(operator, book, agent, [["Input"], ["a"], ["b"]])
    operator("run", code=1)
    assert beside(book) == {"a": ("FAIL", "=1+1"), "b": ("FAIL", "+39 02 555")}


def test_several_agents_share_a_workbook_and_a_tab(operator, book, agent, agent_server):
    other = agent_server(lambda call: "bad")
    book.fill(
        {"Cases": [["Input"], ["good"]], "Blog": [["Input"], ["good post"]], "Checklist": CHECKLIST}
    )
    more = "".join(
        f'[agents.{name}]\nsheet = "{book.sheet}"\nurl = "{url}"\n{tab}\n'
        for name, url, tab in (("next", other.url, ""), ("blog", agent.url, 'tab = "Blog"'))
    )
    operator.settings(book.settings + more, sheet=book.sheet, url=agent.url, pause_after=1)
    operator("run", code=1)
    assert beside(book) == right_for("good")
    assert beside(book, suffix=" (next)") == {"good": ("FAIL", "bad")}
    assert beside(book, "Blog") == right_for("good post")
    operator("status", "bot", code=0)
    summary = [row[0] for row in book.rows("Eval summary") if row]
    assert {"bot", "next", "blog"} <= set(summary)


def test_two_runs_at_once_from_two_folders_lose_nothing(operator, book, agent, tmp_path):
    start(operator, book, agent, [["Input"], *([f"good {n}"] for n in range(20))])
    elsewhere = type(operator)(shutil.copytree(operator.folder, tmp_path / "elsewhere"))
    processes = [machine.start("run") for machine in (operator, elsewhere, operator)]
    assert [(each.communicate(timeout=120), each.returncode)[1] for each in processes] == [0] * 3
    assert (len(book.rows("Eval runs")), len(book.rows("Eval history"))) == (4, 61)
    assert book.rows("Cases")[0] == ["Input", *OURS]


def test_a_sync_with_nothing_to_do_writes_nothing(operator, excel_book, agent):
    start(operator, excel_book, agent, [["Input"], ["good"], ["two\r\nlines "]])
    operator("run", code=1)
    before = excel_book.path.read_bytes()
    operator("sync", code=1)
    operator.wipe()
    operator("sync", code=1)
    assert excel_book.path.read_bytes() == before


@pytest.mark.parametrize("cases", [10, 1000])
def test_a_run_makes_at_most_ten_requests_to_google(operator, google_book, agent, cases):
    rows = [[f"c{n}", f"bad {n} " + "word " * 300] for n in range(cases)]
    start(operator, google_book, agent, [["ID", "Input"], *rows])
    for code in (1, 3, 3):
        if code == 3 and cases == 10:
            operator.wipe()
        google_book.server.calls.clear()
        operator("run", code=code)
        assert len(google_book.server.calls) <= 10
    assert len(google_book.rows("Eval history")) == 3 * cases + 1


def test_quota_errors_and_a_lost_reply_lose_and_double_nothing(operator, google_book, agent):
    inputs = [f"good {n}" for n in range(200)]
    start(operator, google_book, agent, [["Input"], *([text] for text in inputs)])
    google_book.server.fail("read", None, 429)
    google_book.server.fail("write", None, 429, "lost reply")
    operator("run", code=0)
    assert beside(google_book) == right_for(*inputs)
    assert (len(google_book.rows("Eval runs")), len(google_book.rows("Eval history"))) == (2, 201)


def test_a_sort_between_our_read_and_our_write_is_mended(operator, google_book, agent):
    start(operator, google_book, agent, [["Input"], ["a good"], ["b bad"], ["c bad"]])
    operator("run", code=1)
    operator.wipe()
    google_book.server.before("write", None, lambda: google_book.sort("Cases", reverse=True))
    operator("run", "--case", "a good", code=0)
    assert beside(google_book) == right_for("a good", "b bad", "c bad")


def test_the_tab_in_the_link_is_used(operator, google_book, agent):
    first = [["Input"], ["not these"]]
    google_book.fill({"Cases": first, "Second": [["Input"], ["good"]], "Checklist": CHECKLIST})
    operator.write("operator-evals.toml", google_book.settings)
    link = f"{google_book.sheet}#gid={google_book['Second'].id}"
    operator("run", link, "--url", agent.url, code=0)
    assert google_book.rows("Cases") == first
    assert beside(google_book, "Second") == right_for("good")


@pytest.mark.parametrize(
    ("access", "said"),
    [("viewer", "Editor"), ("not shared", "@"), ("api off", "API"), ("excel file", "Excel")],
)
def test_a_sheet_that_we_cannot_write_costs_nothing(operator, google_book, agent, access, said):
    start(operator, google_book, agent, [["Input"], ["good"]])
    google_book.server.access = access
    assert said in operator("run", code=2).err
    assert not agent.requests


def test_every_public_workbook_takes_five_runs_and_loses_nothing(operator, agent, tmp_path):
    originals, differ = sorted(public("data/workbooks").glob("*.xls?")), public("tools")
    cases = [{0: "good", 1: 'Includes "good"'}, {0: "hello", 1: "Sounds friendly"}]
    typed = EditTable("Cases", {0: Column("Input"), 1: Column("Criteria")}, append=cases)
    for original in originals:
        shutil.copyfile(original, operator.folder / original.name)
        ExcelWorkbook(operator.folder / original.name, tmp_path).update(lambda _: [typed])
    agents = (
        f'[agents.a{n}]\nsheet = "{original.name}"\nurl = "{agent.url}"\n'
        for n, original in enumerate(originals)
    )
    operator.write("operator-evals.toml", "".join(agents))
    for _ in range(5):
        assert len(operator("run", "--json", code=4).json["runs"]) == len(originals) == 28
    for original in originals:
        compare = [sys.executable, differ / "workbook_diff.py", original, original.name]
        done = subprocess.run(compare, cwd=operator.folder, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, ""), original.name
    # This one crashes LibreOffice as it comes.
    opened = [operator.folder / o.name for o in originals if "SampleSparklines" not in o.name]
    for saved in convert(opened, tmp_path / "saved"):
        assert len(operator.rows("Eval history", saved)) == 1 + 5 * 2, saved.name


def test_a_persons_own_summary_tab_is_never_replaced(operator, agent):
    mine = [["My own figures"]]
    operator.workbook(Cases=[["Input"], ["good"]], Checklist=CHECKLIST, Eval_Summary=mine)
    operator("run", "cases.xlsx", "--url", agent.url, code=0)
    assert operator.rows("Eval_Summary") == mine
    tabs = {"Cases": [["Input"], ["good"]], "Checklist": CHECKLIST, "Eval summary": mine}
    operator.workbook("other.xlsx", **tabs)
    assert "Rename it" in operator("run", "other.xlsx", "--url", agent.url, code=2).err
    assert operator.rows("Eval summary", "other.xlsx") == mine


def test_agents_on_one_tab_keep_their_columns_wherever_it_is_synced(
    operator, agent_server, tmp_path
):
    bad, good = agent_server(lambda _: "bad"), agent_server(lambda _: "good")
    path = operator.workbook(Sheet1=[["Input"], ["Hi"]], Checklist=CHECKLIST)
    other = f'[agents.next]\nsheet = "cases.xlsx"\ntab = "Sheet1"\nurl = "{good.url}"'
    operator.settings(other, url=bad.url)
    operator("run", code=1)
    type(operator)(tmp_path)("sync", path, code=1)
    (row,) = operator.records("Sheet1")
    assert (row["Eval result"], row["Eval result (next)"]) == ("FAIL", "PASS")


def test_the_cases_tab_may_be_renamed_between_runs(operator, agent):
    operator.workbook(Sheet1=[["Input"], ["good"]], Checklist=CHECKLIST)
    operator("run", "cases.xlsx", "--url", agent.url, code=0)
    operator.edit(lambda book: setattr(book["Sheet1"], "title", "Cases"))
    operator("run", "cases.xlsx", "--url", agent.url, code=0)
