"""The zip archive of a workbook: its parts, the links between them, and changes not yet saved."""

import posixpath
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from typing import IO
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from lxml import etree

from operator_evals.domain.errors import WorkbookError
from operator_evals.sheets.excel.markup import Element, add, parse, serialise

MAX_UNPACKED_BYTES = 1_000_000_000
# Parsed, a chunk takes twenty times its size.
CHUNK_BYTES = 1 << 15
SAVE_AS = 'Open it, choose Save As and "Excel Workbook (.xlsx)", and use that file.'

_CONTENT_TYPES = "[Content_Types].xml"
_BAD_ARCHIVE = (BadZipFile, zlib.error, EOFError, NotImplementedError)
_COMPOUND_FILE = bytes.fromhex("D0CF11E0A1B11AE1")


@contextmanager
def reporting_damage(book: str) -> Iterator[None]:
    """Turn the many ways in which a malformed file fails into one message."""
    try:
        yield
    except (*_BAD_ARCHIVE, etree.LxmlError, LookupError, ValueError) as error:
        raise WorkbookError(
            f"{book}: the file is damaged or incomplete. If it is still being copied or synced, "
            "try again. Otherwise open it in Excel, let Excel repair it, and save it."
        ) from error


@dataclass(frozen=True, slots=True)
class Link:
    """`kind` is the last word of the relationship's type, such as `worksheet`."""

    id: str
    kind: str
    part: str


class Package:
    """Works on bytes in memory, so it never holds the file open."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self._zip = _open(name, content)
        # Part names ignore letter case, and some writers separate folders with backslashes.
        self._stored = {_key(entry.filename): entry for entry in self._zip.infolist()}
        self._changed: dict[str, Iterable[bytes]] = {}
        if sum(entry.file_size for entry in self._zip.infolist()) > MAX_UNPACKED_BYTES:
            raise WorkbookError(
                f"{name}: unpacked, the workbook is larger than the limit of "
                f"{MAX_UNPACKED_BYTES // 10**6:,} MB. Move old or unrelated tabs to another file."
            )
        if any(entry.flag_bits & 1 for entry in self._zip.infolist()):
            raise _encrypted(name)
        if _CONTENT_TYPES not in self or "xl/workbook.bin" in self:
            raise WorkbookError(
                f"{name}: this is not an .xlsx workbook, but another kind of file, "
                f"such as .xlsb, .ods or .numbers. {SAVE_AS}"
            )

    def __contains__(self, part: str) -> bool:
        return _key(part) in self._stored or part in self._changed

    def chunks(self, part: str) -> Iterator[bytes]:
        if part in self._changed:
            yield from self._changed[part]
            return
        with self._zip.open(self._stored[_key(part)]) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def xml(self, part: str) -> Element:
        return parse(b"".join(self.chunks(part)))

    def put(self, part: str, chunks: Iterable[bytes]) -> None:
        """The chunks may be gone through more than once."""
        self._changed[part] = chunks

    def put_xml(self, part: str, root: Element) -> None:
        self.put(part, [serialise(root)])

    def links(self, part: str) -> list[Link]:
        """The parts that this one points at. The package's own are those of the part ``""``."""
        if _links_part(part) not in self:
            return []
        links = []
        for link in self.xml(_links_part(part)).iterfind("{*}Relationship"):
            path = posixpath.join("/", posixpath.dirname(part), link.attrib["Target"])
            target = posixpath.normpath(path).lstrip("/")
            kind = link.attrib["Type"].rpartition("/")[2]
            links.append(
                Link(link.attrib["Id"], kind, target if target in self else unquote(target))
            )
        return links

    def linked(self, part: str, kind: str) -> list[str]:
        return [link.part for link in self.links(part) if link.kind == kind and link.part in self]

    def add_part(self, owner: str, stem: str, kind: str, vocabulary: str) -> Link:
        """Register a new, empty part. `vocabulary` is the address that relationship types share."""
        folder = posixpath.dirname(owner)
        names = (f"{stem}{number}.xml" for number in count(1))
        taken = {_key(link.part) for link in self.links(owner)} | self._stored.keys()
        name = next(name for name in names if _key(posixpath.join(folder, name)) not in taken)
        part = posixpath.join(folder, name)

        links = self.xml(_links_part(owner))
        ids = {link.get("Id") for link in links}
        new_id = next(f"rId{number}" for number in count(1) if f"rId{number}" not in ids)
        add(links, "Relationship", {"Id": new_id, "Type": f"{vocabulary}/{kind}", "Target": name})
        self.put_xml(_links_part(owner), links)

        types = self.xml(_CONTENT_TYPES)
        types[:] = [known for known in types if known.get("PartName") != f"/{part}"]
        content = f"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"
        add(types, "Override", {"PartName": f"/{part}", "ContentType": content})
        self.put_xml(_CONTENT_TYPES, types)
        self.put(part, [])
        return Link(new_id, kind, part)

    def write(self, file: IO[bytes]) -> None:
        """Write every part in its old order, and the new ones after them."""
        parts = {key: entry.filename for key, entry in self._stored.items() if not entry.is_dir()}
        parts |= {_key(part): part for part in self._changed}
        # Level 3 takes half the time of the default, for a file about a tenth larger.
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive:
            for key, part in parts.items():
                name = self._stored[key].filename if key in self._stored else part
                with archive.open(name, "w") as stream:
                    stream.writelines(self.chunks(part))


def _open(name: str, content: bytes) -> ZipFile:
    if not content:
        raise WorkbookError(
            f"{name}: the file is empty. If it is still being copied or synced, try again. "
            "Otherwise save the workbook again from Excel."
        )
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise _encrypted(name)
        raise WorkbookError(f"{name}: this is a workbook in the old .xls format. {SAVE_AS}")
    if not content.startswith(b"PK"):
        raise WorkbookError(f"{name}: this is not an Excel workbook, whatever its name. {SAVE_AS}")
    return ZipFile(BytesIO(content))


def _encrypted(name: str) -> WorkbookError:
    return WorkbookError(
        f"{name}: the workbook is encrypted. In Excel, choose File, Info, Protect Workbook, "
        "and remove the password or restriction, or use a copy that has none."
    )


def _key(part: str) -> str:
    return part.replace("\\", "/").lower()


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
