"""Finds the golden sets, checklists and judge prompts that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the data folders inside the package; a checkout keeps them at its top level.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def shipped(name: str) -> Path:
    """The path of a file such as `judges/default.md`."""
    return _ROOT / name
