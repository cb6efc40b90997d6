"""What the address of a Google Sheet says. Nothing here loads Google's libraries."""

import re

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.text import excerpt

COPY_THE_LINK = (
    "Open the spreadsheet and copy the whole link from the browser's address bar. "
    "It starts with https://docs.google.com/spreadsheets/d/."
)
_GOOGLE = r"(?:https?://)?docs\.google\.com/(?:a/[^/]+/)?"
_SPREADSHEET = _GOOGLE + r"spreadsheets/(?:u/\d+/)?d/"
_MISTAKES = {
    _SPREADSHEET + "e/": "is to a published copy, which cannot be written to",
    _GOOGLE + "document/": "is to a Google Doc",
    _GOOGLE + "forms/": "is to a Google Form",
    _GOOGLE + "presentation/": "is to Google Slides",
    r"(?:https?://)?drive\.google\.com/": "is to a file or folder in Google Drive",
}


def spreadsheet_id(url: str) -> str:
    """The ID in a spreadsheet's link. Any other link is a `WorkbookError` that says what it is."""
    link = url.strip()
    if found := re.match(_SPREADSHEET + r"([\w-]{20,})(?:[/?#]|$)", link, re.ASCII | re.IGNORECASE):
        return found[1]
    mistake = next(
        (words for start, words in _MISTAKES.items() if re.match(start, link)),
        "is not the whole link to a Google Sheet",
    )
    raise WorkbookError(f"{excerpt(link, 120)}: the link is wrong: it {mistake}. {COPY_THE_LINK}")


def gid(url: str) -> int | None:
    """The ID of the tab that the link opens. As in a browser, the one after `#` wins."""
    found = re.findall(r"[?#&]gid=(\d{1,10})", url)
    return int(found[-1]) if found else None
