from dataclasses import replace
from datetime import timedelta

import pytest
from support.reviewer import Reviewer

from operator_evals.domain.verdicts import Result
from operator_evals.store.journal import RunRecord
from operator_evals.workflows.books.intake import totalled
from operator_evals.workflows.project import Project


@pytest.fixture
def reviewer(operator, book, agent_server):
    """Of 21 weekly runs, the first has a case that waits for review. The machine is then wiped."""
    cases = [["ID", "Input", "Criteria"], ["a", "Hi", "Under 9 words"], ["b", "Ho", "Is polite"]]
    book.fill({"Cases": cases})
    operator.settings(book.settings, sheet=book.sheet, url=agent_server(lambda _: "Hello").url)
    operator("run", code=4)
    with Project(operator.folder / "operator-evals.toml") as project:
        journal = project.target("bot").journal
        (first,) = journal.events()
        passed = journal.results(first.id)[:1]
        for week in range(1, 21):
            stamp = f"{first.at + timedelta(weeks=week):%Y%m%d-%H%M%S-%f}-0000"
            journal.save_run(RunRecord(stamp, first.scope, finished=True))
            journal.replace_results(stamp, passed)
            journal.save_event(replace(totalled(first, passed), id=stamp, marks="P").stamped())
    operator("sync")
    operator.wipe()
    return Reviewer(book)


def outcomes(operator):
    with Project(operator.folder / "operator-evals.toml") as project:
        journal = project.target("bot").journal
        return [journal.outcomes(run.id) for run in journal.events()], journal.latest_ids()


def test_an_old_run_is_copied_in_whole_only_once_a_late_tick_settles_it(operator, reviewer):
    operator("sync", code=0)
    copied = [{"b": Result.REVIEW}, *[{}] * 4, *[{"a": Result.PASS}] * 16]
    assert outcomes(operator) == (copied, {"a"})

    reviewer.answer("NO", Case="b")
    operator("sync")
    operator("sync")

    assert outcomes(operator) == ([{"a": Result.PASS, "b": Result.FAIL}, *copied[1:]], {"a"})
    assert reviewer.column("Result", "Eval history") == ["PASS", "FAIL", *["PASS"] * 20]
    first = reviewer.rows("Eval runs")[0]
    assert (first["Result"], first["Cases"], first["Passed"]) == ("FAIL", "2", "1")


def test_a_tick_does_not_settle_an_old_run_from_part_of_its_rows(operator, book, reviewer):
    book.delete("Eval history", 1)
    reviewer.answer("YES", Case="b")
    operator("sync")
    assert reviewer.column("Result", "Eval runs")[0] == "REVIEW"
