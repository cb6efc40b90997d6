import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.workbook import EditTable
from operator_evals.sheets.excel import files, locks
from operator_evals.sheets.excel.workbook import ExcelWorkbook

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and file modes")

APPENDER = """
import sys
from pathlib import Path
from operator_evals.domain.workbook import EditTable
from operator_evals.sheets.excel.workbook import ExcelWorkbook

workbook = ExcelWorkbook(Path(sys.argv[1]), Path("backups"))
for number in range(8):
    workbook.update(lambda _: [EditTable("Cases", {}, append=[{0: f"{sys.argv[2]}{number}"}])])
"""


def backups(file):
    return sorted(file.backups.glob("*/*"))


@pytest.mark.parametrize(
    ("name", "content", "who"),
    [
        ("~$cases.xlsx", b"\x09Reception".ljust(165), r"Excel \(Reception\)"),
        ("~$cases.xlsx", b"\x02??".ljust(54) + "\x02前台".encode("utf-16-le"), r"Excel \(前台\)"),
        (".~lock.cases.xlsx#", b",desk,pc,04.01.2027 09:00,;", r"LibreOffice \(desk on pc\)"),
        ("~$cases.xlsx", b"", "Excel"),
    ],
)
def test_an_open_workbook_waits_and_says_who_has_it(file, name, content, who):
    before = file.make().path.read_bytes()
    file.path.with_name(name).write_bytes(content)
    file.workbook.check_writable("Cases")
    file.edit()
    with pytest.raises(WorkbookBusy, match=rf"open in {who}\. .*delete the hidden file"):
        file.mark()
    assert (file.path.read_bytes(), backups(file)) == (before, [])


def test_a_save_by_someone_else_in_the_meantime_is_planned_on_and_kept(file):
    seen = []

    def plan(snapshot):
        seen.append(snapshot.grid("Cases").text(0, 0))
        if len(seen) < 3:
            file.make([[f"save {len(seen)}"]])
        return [EditTable("Cases", {}, append=[{0: f"after {seen[-1]}"}])]

    file.make().workbook.update(plan)
    assert file.rows() == [["save 2"], ["after save 2"]]
    assert len(backups(file)) == 1


def test_runs_in_different_folders_lose_nothing_and_leave_nothing(file, tmp_path):
    file.make([["ID"]])
    runs = []
    for name in "xyz":
        (tmp_path / name).mkdir()
        command = [sys.executable, "-c", APPENDER, file.path, name]
        runs.append(subprocess.Popen(command, cwd=tmp_path / name))
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert sorted(file.rows()[1:]) == [[f"{name}{n}"] for name in "xyz" for n in range(8)]
    assert list(file.path.parent.iterdir()) == [file.path]


def test_a_run_that_never_gets_its_turn_is_busy(file, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0)
    with locks.our_turn(file.make().path), pytest.raises(WorkbookBusy, match="another run"):
        file.mark()


def test_the_last_few_versions_of_each_workbook_are_kept(file, tmp_path):
    namesake = tmp_path / file.path.name
    namesake.write_bytes(file.make().path.read_bytes())
    versions = [namesake.read_bytes()]
    ExcelWorkbook(namesake, file.backups).update(lambda _: [EditTable("Other", {})])
    for number in range(files.BACKUPS_KEPT + 2):
        versions.append(file.path.read_bytes())
        file.mark(str(number))
    kept = sorted(backup.read_bytes() for backup in backups(file))
    assert kept == sorted([versions[0], *versions[-files.BACKUPS_KEPT :]])


@pytest.mark.parametrize("failing_write", [1, 2])
def test_a_full_disk_leaves_everything_as_it_was(file, monkeypatch, failing_write):
    before, writes = file.make().path.read_bytes(), []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(WorkbookError, match=r"No space left.*Free some space"):
        file.mark()
    assert (file.path.read_bytes(), backups(file)) == (before, [])
    assert list(file.path.parent.iterdir()) == [file.path]


def test_a_file_that_windows_will_not_replace_is_busy(file, monkeypatch):
    def replace(self, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(self), None, str(target))

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(WorkbookBusy, match="open in another program") as refusal:
        file.make().mark()
    assert ".saving" not in str(refusal.value)
    assert (list(file.path.parent.iterdir()), backups(file)) == ([file.path], [])


def test_what_a_killed_run_left_is_cleared(file):
    for left in (".cases.xlsx.saving", ".cases.xlsx.turn"):
        file.path.with_name(left).write_bytes(b"half")
    file.make().mark()
    assert list(file.path.parent.iterdir()) == [file.path]


@posix_only
def test_a_link_stays_a_link_and_the_file_keeps_its_mode(file, tmp_path):
    file.make().path.chmod(0o640)
    link = tmp_path / "link.xlsx"
    link.symlink_to(file.path)
    ExcelWorkbook(link, file.backups).update(lambda _: [EditTable("Cases", {}, append=[{0: "c"}])])
    assert link.is_symlink()
    assert file.rows()[-1] == ["c"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in [file.path, *backups(file)]} == {0o640}


def test_a_read_only_file_is_refused_for_good(file):
    file.make().path.chmod(0o444)
    for attempt in (lambda: file.workbook.check_writable("Cases"), file.mark):
        with pytest.raises(WorkbookError, match="read-only") as refusal:
            attempt()
        assert not isinstance(refusal.value, WorkbookBusy)
