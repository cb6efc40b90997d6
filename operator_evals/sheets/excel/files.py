"""Reading a workbook's file, and replacing it wholly or not at all."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.text import fingerprint
from operator_evals.sheets.excel.book import Book

MAX_FILE_BYTES = 100_000_000
BACKUPS_KEPT = 5
_PIECE_BYTES = 1 << 16


@contextmanager
def reporting_file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        denied = error.filename2 or error.filename or path
        raise WorkbookBusy(
            f"{path.name} is open in another program, or you have no permission to use "
            f"{denied}. Close it, or check the permission, and try again."
        ) from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "Free some space" if is_full else f"Check {error.filename or path}"
        raise WorkbookError(
            f"{path.name}: {error.strerror or error}. The file is as it was. {fix}, and try again."
        ) from error


def read_file(path: Path) -> bytes:
    with reporting_file_errors(path):
        if not path.is_file():
            raise WorkbookError(f"{path}: there is no such file. Check the name and the folder.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise WorkbookError(
                f"{path.name}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. "
                "Move old or unrelated rows to another file."
            )
        return path.read_bytes()


def still_holds(path: Path, content: bytes) -> bool:
    """Compared a piece at a time, so that a large workbook is not in memory twice."""
    with reporting_file_errors(path), path.open("rb") as stream:
        pieces = (content[at : at + _PIECE_BYTES] for at in range(0, len(content), _PIECE_BYTES))
        return all(stream.read(len(piece)) == piece for piece in pieces) and not stream.read(1)


def check_replaceable(path: Path) -> None:
    """The path need not exist yet."""
    file = path.resolve()
    if file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222):
        raise WorkbookError(
            f"{path.name}: the file is read-only, so results cannot be written. "
            "Allow changes to it, or use a copy."
        )
    if not os.access(file.parent, os.W_OK):
        raise WorkbookError(
            f"{path.name}: results cannot be saved in the folder {file.parent}. "
            "Allow changes to the folder, or move the file."
        )


@contextmanager
def draft_path(file: Path) -> Iterator[Path]:
    """A free name beside the file, which is free again afterwards. Needs `our_turn`."""
    # The name is always the same, so what a killed process left is cleared by the next.
    draft = file.with_name(f".{file.name}.saving")
    draft.unlink(missing_ok=True)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_draft(draft: Path, book: Book, file: Path) -> None:
    """The changed workbook, checked and safely on disk, ready to take the file's place."""
    with _durable(draft, mode=0o600) as stream:
        book.package.write(stream)
    _verify(draft, book)
    _copy_access(file, draft)


def back_up(file: Path, content: bytes, backups: Path) -> Path:
    """Backups are numbered, not dated, so that a wrong clock never drops the newest."""
    folder = backups / f"{file.stem}-{fingerprint(os.path.normcase(file))}"
    folder.mkdir(parents=True, exist_ok=True)
    backup = folder / f"{max(_numbered(folder), default=0) + 1:06}-{file.name}"
    with _durable(backup, mode=stat.S_IMODE(file.stat().st_mode) | stat.S_IWUSR) as stream:
        stream.write(content)
    return backup


def drop_old_backups(newest: Path) -> None:
    for _, old in sorted(_numbered(newest.parent).items())[:-BACKUPS_KEPT]:
        with suppress(OSError):
            old.unlink()


@contextmanager
def _durable(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """A new file that ends up whole on the disk, or not there at all."""
    path.touch(mode, exist_ok=False)
    try:
        with path.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _numbered(folder: Path) -> dict[int, Path]:
    found = ((file.name.partition("-")[0], file) for file in folder.iterdir())
    return {int(number): file for number, file in found if number.isdecimal()}


def _verify(draft: Path, book: Book) -> None:
    """Every part must unpack, and a reader that is not ours must find the tabs."""
    from python_calamine import CalamineError, CalamineWorkbook

    with ZipFile(draft) as archive:
        is_sound = archive.testzip() is None
    try:
        with CalamineWorkbook.from_path(draft) as reread:
            is_sound &= len(reread.sheet_names) == len(book.tabs)
    except CalamineError:
        is_sound = False
    if not is_sound:
        raise WorkbookError(
            f"{book.name}: the changed workbook could not be read back, so the file was left as "
            "it was. Open it in Excel, save it, and try again."
        )


def _copy_access(file: Path, draft: Path) -> None:
    if sys.platform != "win32":
        # A cron job that runs as someone else must not take the file from its owner or group.
        for owner in (-1, file.stat().st_uid):
            with suppress(OSError):
                os.chown(draft, owner, file.stat().st_gid)
    with suppress(PermissionError):  # Some network drives have no modes.
        shutil.copymode(file, draft)
