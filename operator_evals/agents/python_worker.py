"""The process in which a `python` agent runs: a line of JSON in, a line of JSON out."""

import asyncio
import importlib
import importlib.util
import inspect
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from operator_evals.domain.json_values import plain
from operator_evals.domain.text import excerpt

Call = Callable[[dict[str, Any]], Any]


def serve(source: str, name: str) -> None:
    requests, replies = _take_pipes()

    def send(**message: Any) -> None:
        replies.write(json.dumps(plain(message), ensure_ascii=False).encode() + b"\n")
        replies.flush()

    sys.argv = [source]
    # One loop for the import and all calls, since an async client belongs to its first loop.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        call = _caller(reduce(getattr, name.split("."), _module(source)))
    except BaseException as error:
        send(problem=f"{_described(error)}. Mend that, or check `python`.")
        return
    send()
    for line in requests:
        started = time.perf_counter()
        try:
            reply = _settled(call(json.loads(line)), loop)
            send(reply=reply, seconds=time.perf_counter() - started)
        except BaseException as error:
            send(problem=_described(error))


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keep the pipes for ourselves: the agent reads nothing, and prints to standard error."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _module(source: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    if not source.endswith(".py"):
        return importlib.import_module(source)
    file = Path(source).absolute()
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    return module


def _caller(function: Any) -> Call:
    """Raises `TypeError` now for a function that no request would fit."""
    signature = inspect.signature(function)
    parameters = [
        each
        for each in signature.parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    asking = [each for each in parameters if each.name == "request"]
    asking += [each for each in parameters[1:2] if each.default is each.empty]
    others = [each for each in parameters if each not in asking[:1]]

    def arguments(request: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        if not parameters:
            return [request["input"]], {}
        values = {each.name: request["input"] for each in others[:1]}
        values |= {each.name: request for each in asking[:1]}
        in_order = [each.name for each in parameters if each.kind is each.POSITIONAL_ONLY]
        return [values.pop(name) for name in in_order if name in values], values

    def call(request: dict[str, Any]) -> Any:
        in_order, by_name = arguments(request)
        return function(*in_order, **by_name)

    in_order, by_name = arguments({"input": ""})
    try:
        signature.bind(*in_order, **by_name)
    except TypeError:
        raise TypeError(f"it takes {signature}, not (text) or (text, request)") from None
    return call


def _settled(reply: Any, loop: asyncio.AbstractEventLoop) -> Any:
    """The whole reply of a function that is async, or that yields its text in pieces."""
    if inspect.isawaitable(reply):
        return _settled(loop.run_until_complete(reply), loop)
    if inspect.isasyncgen(reply):
        pieces = loop.run_until_complete(_collected(reply))
    elif inspect.isgenerator(reply):
        pieces = list(reply)
    else:
        return reply
    return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces


async def _collected(pieces: Any) -> list[Any]:
    return [piece async for piece in pieces]


def _described(error: BaseException) -> str:
    """The error, and the last line of the operator's own code that led to it."""
    said = excerpt(f"{type(error).__name__}: {error}".removesuffix(": "), 400)
    own = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(Path.cwd())
        and "site-packages" not in frame.filename
        and frame.filename != __file__
    ]
    return f"{said} ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else said


if __name__ == "__main__":
    serve(*sys.argv[1:])
