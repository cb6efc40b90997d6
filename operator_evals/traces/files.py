"""Files of traces, logs and conversations, known by their content and read as spans."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.json_values import plain
from operator_evals.domain.spans import Span
from operator_evals.domain.workbook import Grid
from operator_evals.traces import otlp
from operator_evals.traces.conversations import Conversations, records_in, table_rows
from operator_evals.traces.json_stream import JsonStream
from operator_evals.traces.records import Record, Recorder
from operator_evals.traces.repeats import Repeats
from operator_evals.traces.times import is_day_first, nanoseconds, needs_an_order
from operator_evals.traces.workers import is_worker_event, worker_record

MAX_WHOLE_BYTES = 256_000_000
"""The most that is read at once: a protobuf request, or a compressed table."""

_GZIP = b"\x1f\x8b"
_OPENS_JSON = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([{\[\]]|$))')
# A CSV cell that holds JSON has its quotes doubled.
_HAS_A_JSON_LINE = re.compile(r'^\{\s*"\w.*\}\s*$', re.MULTILINE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_HEAD = 4096

ReadTable = Callable[[Path], Grid]


def read_spans(path: Path, read_table: ReadTable) -> Iterator[Span]:
    """The file's spans, with the same ids each time. `read_table` reads a CSV file.

    Raises `UnreadableText`, which names the line, once the spans before it have been yielded.
    """
    return map(Repeats().placed, spans_as_named(path, read_table))


def spans_as_named(path: Path, read_table: ReadTable) -> Iterator[Span]:
    """As `read_spans`, but different records may still share a trace id. See `Repeats`."""
    try:
        with _opened(path) as file:
            head = file.read(_HEAD)
            file.seek(0)
            # Windows PowerShell saves a command's output as UTF-16.
            is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            encoding = "utf-16" if is_wide else "utf-8-sig"
            text = head.decode(encoding, "replace")
            if not is_wide and head[:1] in (b"\n", b"\0") and _CONTROL.search(head):
                yield from _protobuf_spans(file, path.name)
            elif _OPENS_JSON.match(text) or _HAS_A_JSON_LINE.search(text):
                stream = JsonStream(io.TextIOWrapper(file, encoding), path.name)
                yield from _spans(((f"{path.name}, line {n}", x) for n, x in stream), path.name)
            elif text.strip():
                yield from _spans(table_rows(_grid(path, file, read_table)), path.name)
    except EOFError:
        raise UnreadableText(
            f"{path.name}: the file is cut off. Copy or export it again."
        ) from None
    except gzip.BadGzipFile, zlib.error:
        raise UnreadableText(
            f"{path.name}: the file is damaged. Copy or export it again."
        ) from None
    except UnicodeError:
        raise UnreadableText(f"{path.name}: this JSON is not in UTF-8. Save it as UTF-8.") from None
    except OSError as fault:
        raise UnreadableText(
            f"{path}: cannot be read ({fault.strerror}). Check the path."
        ) from None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        is_compressed = file.read(2) == _GZIP
        file.seek(0)
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_compressed else file


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except UnreadableText as problem:
        raise UnreadableText(f"{place}: {problem}") from None


def _whole(file: IO[bytes], size: int = MAX_WHOLE_BYTES + 1) -> bytes:
    content = file.read(min(size, MAX_WHOLE_BYTES + 1))
    if len(content) > MAX_WHOLE_BYTES:
        limit = MAX_WHOLE_BYTES // 10**6
        raise UnreadableText(f"the file is past the limit of {limit} MB. Export a shorter period.")
    return content


def _grid(path: Path, file: IO[bytes], read_table: ReadTable) -> Grid:
    if not isinstance(file, gzip.GzipFile):
        return read_table(path)
    with TemporaryDirectory() as folder:
        unpacked = Path(folder, path.stem)
        with _at(path.name):
            unpacked.write_bytes(_whole(file))
        return read_table(unpacked)


def _protobuf_spans(file: IO[bytes], name: str) -> Iterator[Span]:
    """One request, or the Collector's run of requests, each after its length in four bytes."""
    is_framed = file.read(1) == b"\0"
    file.seek(0)
    with _at(name):
        if not is_framed:
            yield from _accepted(otlp.decode_request(_whole(file), otlp.PROTOBUF))
        while length := file.read(4):
            size = int.from_bytes(length)
            if len(body := _whole(file, size)) < size or len(length) < 4:
                raise EOFError
            yield from _accepted(otlp.decode_request(body, otlp.PROTOBUF))


def _accepted(decoded: otlp.Decoded) -> tuple[Span, ...]:
    if decoded.rejected:
        raise UnreadableText(decoded.reason)
    return decoded.spans


def _spans(items: Iterable[tuple[str, Any]], name: str) -> Iterator[Span]:
    recorder, conversations = Recorder(), Conversations()
    # Only the rest of the file can tell whether 1/4/2027 is in January or in April.
    waiting: list[tuple[str, Record]] = []
    for place, item in items:
        with _at(place):
            if isinstance(item, dict) and otlp.is_request(item):
                yield from _accepted(otlp.decode_object(item))
                continue
            for fields in records_in(plain(item)):
                read = worker_record if is_worker_event(fields) else conversations.read
                if not (record := read(fields)):
                    continue
                if waiting or needs_an_order(record.fields.get("time")):
                    nanoseconds(record.fields.get("time"))  # A bad one is refused at its place.
                    waiting.append((place, record))
                else:
                    yield recorder.span(record)
    times = [record.fields.get("time") for _, record in waiting]
    day_first = is_day_first([*times, *conversations.times])
    for record in conversations.gathered(day_first=day_first):
        waiting.append((f"{name}, conversation {record.fields['conversation']}", record))
    for place, record in waiting:
        with _at(place):
            yield recorder.span(record, day_first=day_first)
