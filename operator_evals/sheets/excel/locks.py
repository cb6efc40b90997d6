"""Who else is using a workbook: a spreadsheet program, or another run of ours."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from operator_evals.domain.errors import WorkbookBusy
from operator_evals.domain.text import excerpt

WAIT_SECONDS = 120


def check_closed(path: Path) -> None:
    """Only Windows stops us writing to an open workbook, which would later be saved over ours."""
    for file in dict.fromkeys([path, path.resolve()]):
        for program, lock, owner_in in (
            ("Excel", file.with_name(f"~${file.name}"), _excel_owner),
            ("LibreOffice", file.with_name(f".~lock.{file.name}#"), _libreoffice_owner),
        ):
            if not lock.exists():
                continue
            owner = ""
            with suppress(OSError), lock.open("rb") as stream:
                owner = excerpt("".join(filter(str.isprintable, owner_in(stream.read(1024)))))
            raise WorkbookBusy(
                f"{path.name} is open in {program}{f' ({owner})' if owner else ''}. Close it and "
                f"try again. If nobody has it open, delete the hidden file {lock.name} beside it."
            )


@contextmanager
def our_turn(path: Path) -> Iterator[None]:
    """Keep our other processes out. The lock is beside the file, the one place they all share."""
    from filelock import FileLock, Timeout

    lock_path = path.with_name(f".{path.name}.turn")
    lock = FileLock(lock_path)
    try:
        lock.acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise WorkbookBusy(
            f"{path.name} is being saved by another run. Try again when that has finished."
        ) from None
    try:
        yield
    finally:
        # Removed while still held, so that a waiter starts again with a new file. Windows
        # refuses that, and there filelock removes the file itself.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


def _excel_owner(lock: bytes) -> str:
    """The name comes twice, each time after its length: in a code page, then in UTF-16."""
    wide = lock[56 : 56 + 2 * int.from_bytes(lock[54:56], "little")]
    if lock[54:56] == lock[:1] + b"\0" and wide:
        return wide.decode("utf-16-le", "replace")
    return lock[1 : 1 + int.from_bytes(lock[:1])].decode("cp1252", "replace")


def _libreoffice_owner(lock: bytes) -> str:
    name, user, host, *_ = [*lock.decode("utf-8", "replace").split(","), "", ""]
    return " on ".join(filter(None, [name.strip() or user, host]))
