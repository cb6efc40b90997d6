from support.reviewer import Reviewer


def test_todays_criteria_meet_the_stored_outputs_and_answers_are_reused(
    operator, book, claude, agent_server
):
    agent = agent_server()
    book.fill(
        {
            "Cases": [["ID", "Input"], ["a", "Hello there"], ["b", "Goodbye"]],
            "Checklist": [["Criterion"], ["Is polite"]],
        }
    )
    operator.settings(book.settings, sheet=book.sheet, url=agent.url, pause_after=1)
    operator("run", code=0)
    reviewer = Reviewer(book)
    (spot_check,) = reviewer.rows()
    reviewer.answer("YES")
    reviewer.add("Checklist", ["Is cheerful"])
    claude.requests.clear()
    claude.answer = lambda asked: asked.verdicts("NO")

    ran = operator("regrade", "--json", code=1)

    assert [asked.criteria for asked in claude.requests] == [["Is cheerful"]] * 2
    assert (ran.results, ran.run["streak"]) == ({"a": "FAIL", "b": "FAIL"}, 0)
    assert [row["Eval result"] for row in reviewer.rows("Cases")] == ["FAIL", "FAIL"]
    claude.requests.clear()

    ran = operator("regrade", "--fresh", "--json", code=1)

    assert [asked.criteria for asked in claude.requests] == [["Is polite", "Is cheerful"]] * 2
    polite = {case["id"]: case["trials"][0]["criteria"][0] for case in ran.run["cases"]}
    ticked = polite.pop(spot_check["Case"])
    assert (ticked["answer"], ticked["by"], ticked["overruled"]["answer"]) == (
        "YES",
        "person",
        "NO",
    )
    assert [(each["answer"], each["by"]) for each in polite.values()] == [("NO", "judge")]
    assert len(agent.requests) == 2


def test_todays_severity_pass_mark_and_trials_rule_apply(operator, agent_server):
    agent = agent_server(lambda call: "no" if call.json["trial"] == 2 else "yes")
    both = 'Equals "yes"\nIncludes "maybe"'
    cases = [
        ["ID", "Input", "Criteria", "Trials", "Severity"],
        ["trials", "1", 'Equals "yes"', "3 of 3", None],
        ["mark", "2", both, None, None],
        ["reworded", "3", 'Equals "yes"', None, None],
        ["raised", "4", 'Equals "yes"', None, None],
    ]
    operator.workbook(Cases=cases)
    operator.settings(url=agent.url)
    assert "Run it first" in operator("regrade", code=2).err
    operator("run", code=1)

    def change(book):
        today = {"D2": "2 of 3", "C3": f"{both}\nPass mark: 1 of 2", "B4": "33", "E5": "critical"}
        for cell, value in today.items():
            book["Cases"][cell] = value

    operator.edit(change)
    ran = operator("regrade", "--json", code=0)

    assert ran.results == {"trials": "PASS", "mark": "PASS", "raised": "PASS"}
    assert (ran.run["cases"][-1]["severity"], ran.run["streak"]) == ("critical", 1)
    assert "1 case left out" in ran.err
    assert "1 case had fewer trials" in ran.err
    assert len(agent.requests) == 6
