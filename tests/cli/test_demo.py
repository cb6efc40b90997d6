from pathlib import Path


def test_the_demo_spends_nothing_blocks_a_release_and_ends_on_the_pause(operator, claude):
    ran = operator("demo", ".", code=0)
    assert not claude.requests
    assert "judged lines are left out" in ran.out
    assert ran.out.index("The gate blocks") < ran.out.index("event-promoter is paused")
    assert "events.xlsx" in ran.out.partition("Now open the workbook")[2]
    rows = operator.records("Eval gate", "golden_sets/refunds.xlsx")
    broke = [row["Condition or case"] for row in rows if row["Part"] == "broke"]
    assert broke == ["2-large-refund", "5-sounds-general"]
    page = Path(ran.out.partition("The Monday report: ")[2].splitlines()[0])
    assert "event-promoter" in page.read_text("utf-8")
    operator("status", "event-promoter", code=3)


def test_a_folder_that_holds_something_else_is_refused(operator):
    operator.write("notes.txt", "mine")
    assert "is not empty" in operator("demo", ".", code=2).err
    assert [path.name for path in operator.folder.iterdir()] == ["notes.txt"]
