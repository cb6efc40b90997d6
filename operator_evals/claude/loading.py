"""Imports the SDK, which is most of a short run's time and memory."""

import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_CONNECTION = "operator_evals.claude.connection"
_IMPORTING = threading.RLock()


def import_libraries() -> None:
    """Safe to call from any thread, and any number of times."""
    # The modules live for ever. Searching them for garbage takes a fifth of the import's time,
    # and each search stalls the event loop in the other thread.
    with _IMPORTING:
        if _CONNECTION in sys.modules:
            return
        gc.disable()
        try:
            with only_what_is_used():
                importlib.import_module(_CONNECTION)
            importlib.import_module("genai_prices.data")
            gc.freeze()
        finally:
            gc.enable()


if sys.version_info >= (3, 15):

    @contextmanager
    def only_what_is_used() -> Iterator[None]:
        """Nine in ten of the SDK's 3,800 modules describe requests that we never make."""
        with _IMPORTING:
            mode, allowed = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
            sys.set_lazy_imports_filter(_may_wait)
            sys.set_lazy_imports("all")
            try:
                yield
            finally:
                sys.set_lazy_imports(mode)
                sys.set_lazy_imports_filter(allowed)

    def _may_wait(importer: str | None, *_: object) -> bool:
        # A refusal here would also undo the standard library's own `lazy import`s.
        package = (importer or "").partition(".")[0]
        return package == "anthropic" or package in sys.stdlib_module_names

else:

    @contextmanager
    def only_what_is_used() -> Iterator[None]:
        yield
