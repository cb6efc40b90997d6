"""What each release stored must open, whole, in every later one.

Each archive is a demo project, with one tick taken in and one conversation imported. Never make one
afresh: a release that changes a format adds its own, by running this file with PYTHONPATH=tests.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
from support.command import Operator

HERE = Path(__file__).parent
BLOG = "golden_sets/blog.xlsx"
CONVERSATION = (
    '{"input": "Refund order O-80", "output": "Done.", '
    '"tool_calls": [{"name": "issue_refund", "arguments": {"order_id": "O-80", "amount": 80}}]}\n'
)


@pytest.fixture(params=sorted(HERE.glob("*.zip")), ids=lambda archive: archive.stem)
def released(request, operator):
    shutil.unpack_archive(request.param, operator.folder)
    return operator


@pytest.mark.parametrize("with_store", [True, False])
def test_the_pause_the_tick_and_the_gate_still_stand(released, with_store):
    if not with_store:
        released.wipe()
    promoter = released("sync", "event-promoter", "--json", code=3).run
    assert (promoter["streak"], len(promoter["cases"])) == (2, 6)
    blog = released("sync", "blog-writer", "--json", code=4).results
    assert sorted(blog.values()) == ["PASS", "REVIEW", "REVIEW", "REVIEW", "REVIEW"]
    assert "The gate blocks" in released("sync", "refund-desk", code=1).out


def test_the_evidence_and_the_traces_are_still_there(released):
    (case, *_) = released("regrade", "refund-desk", "--json", code=0).run["cases"]
    assert "issue_refund" in [call["name"] for call in case["trials"][0]["tool_calls"]]
    assert "1 trace" in released("report", "refund-desk").out


def test_a_new_run_joins_the_old_ones(released):
    released("run", "event-promoter", code=3)
    events = [row["Event"] for row in released.records("Eval runs", "golden_sets/events.xlsx")]
    assert events == ["run", "run", "run", "pause", "run"]


def archive_this_release(folder):
    operator = Operator(folder)
    operator("demo", ".", code=0)
    with (folder / "operator-evals.toml").open("a", encoding="utf-8") as settings:
        settings.write("\n[agents.refund-desk.production]\nkeep_days = 3650\n")
    operator.edit(lambda book: book["Eval review"].cell(2, 4, "YES"), BLOG)
    operator("sync", "blog-writer", code=4)
    operator("import", "refund-desk", operator.write("talk.jsonl", CONVERSATION), code=1)
    for leftover in ("backups", "locks"):
        shutil.rmtree(folder / ".operator-evals" / leftover, ignore_errors=True)
    (folder / ".operator-evals" / "report.html").unlink()
    shutil.make_archive(str(HERE / version("operator-evals")), "zip", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        archive_this_release(Path(scratch))
