"""Public data and tools, which are kept beside the checkout and may be absent."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def public(name):
    """The path of `shared/NAME`. Skips the test where it is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"shared/{name} is not beside this checkout")
    return SHARED / name
