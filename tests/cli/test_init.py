import openpyxl

OWN = [["Question", "Criteria"], ["Is parking free?", 'Includes "free"']]


def files(operator):
    paths = (path for path in operator.folder.rglob("*.*") if ".operator-evals" not in path.parts)
    return {path: path.read_bytes() for path in paths}


def tabs(operator):
    return openpyxl.load_workbook(operator.folder / "cases.xlsx").sheetnames


def test_a_second_init_changes_nothing(operator):
    operator("init", "--example", "refunds", code=0)
    before = files(operator)
    for again in (["--example", "refunds"], []):
        assert "already has it, as refund-desk" in operator("init", *again, code=0).out
    assert files(operator) == before


def test_an_example_is_never_mixed_with_a_persons_cases(operator, agent_server):
    operator.workbook(Mine=OWN)
    ran = operator("init", "--sheet", "cases.xlsx", "--example", "refunds", code=0)
    assert "example was left out" in ran.out
    assert tabs(operator) == ["Mine", "Checklist"]
    assert operator.records("Checklist") == []
    assert operator.records("Mine") == [dict(zip(*OWN, strict=True))]
    assert "samples" not in (operator.folder / "operator-evals.toml").read_text("utf-8")
    operator("validate", "--url", agent_server().url, code=0)


def test_a_workbook_with_no_known_header_gets_blank_tabs_and_no_made_up_cases(operator):
    operator.workbook(Mine=[["What they wrote", "Day"], ["Is parking free?", "Monday"]])
    assert "No tab had a column named Input" in operator("init", "--sheet", "cases.xlsx").out
    assert operator.records("Cases") == []


def test_an_example_is_added_whole_or_not_at_all(operator):
    operator.workbook(Tools=[["Hammer"]])
    ran = operator("init", "--sheet", "cases.xlsx", "--example", "refunds", "--json", code=0)
    assert ran.json["example_left_out"] and not ran.json["has_sample_agent"]


def test_a_csv_file_is_left_alone_and_no_tab_is_promised(operator):
    path = operator.write("mine.csv", "Input\nIs parking free?\n")
    ran = operator("init", "--sheet", "mine.csv", code=0)
    assert "column named Criteria" in ran.out and "tab" not in ran.out.partition("Next")[2]
    assert path.read_text("utf-8") == "Input\nIs parking free?\n"


def test_an_unknown_example_suggests_the_nearest(operator):
    assert 'Did you mean "refunds"?' in operator("init", "--example", "refund", code=2).err
    assert not files(operator)


def test_an_empty_google_sheet_gets_the_example_once(operator, google_book):
    google_book.fill({"Sheet1": []})
    operator.write("operator-evals.toml", google_book.settings)
    start = ("init", "--example", "refunds", "--sheet", google_book.sheet, "--json")
    assert operator(*start, code=0).json["has_sample_agent"]
    assert google_book.tabs == ["Sheet1", "Cases", "Checklist", "Tools", "Records", "Gate"]
    assert operator(*start, code=0).json["tabs_added"] == []
    assert len(operator("validate", "--json", code=0).json["agents"][0]["cases"]) == 8


def test_a_sheet_that_was_run_before_is_taken_up_and_keys_stay_out_of_git(operator):
    operator.workbook(Cases=[["Input", "Output", "Criteria"], ["Hi", "Hello", "Under 5 words"]])
    operator.write(".gitignore", "mine")
    operator("run", "cases.xlsx", code=0)
    assert operator("init", "--json", code=0).json["agent"] == "cases"
    assert (operator.folder / ".gitignore").read_text("utf-8") == "mine\n.env\n"
