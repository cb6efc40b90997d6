"""Google's refusals, each turned into what the operator should do about it."""

from collections.abc import Mapping
from typing import Any

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.text import excerpt
from operator_evals.sheets.google.link import COPY_THE_LINK
from operator_evals.sheets.google.sign_in import NEW_KEY, Account

_API_PAGE = "https://console.cloud.google.com/apis/library/sheets.googleapis.com"


class PassingFault(WorkbookBusy):
    """A quota, an outage or a lost connection. A write that ends so may or may not have landed."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}. Try again in a few minutes.")


class Rejected(WorkbookError):
    """A request did not fit the workbook, perhaps because that changed after it was read."""


class Protected(WorkbookError):
    """The account may not change that part of the workbook."""


def refusal(
    place: str, account: Account, status: int, error: Mapping[str, Any], writing: bool
) -> WorkbookError:
    """What an HTTP status and the `error` object that came with it mean."""
    if status == 429:
        return PassingFault(place, "Google's limit on requests a minute is used up")
    if status == 408 or status >= 500:
        return PassingFault(place, f"Google Sheets is failing (HTTP {status})")
    reasons = {detail.get("reason") for detail in error.get("details", ())}
    said = str(error.get("message", ""))
    if status == 401 or "ACCESS_TOKEN_SCOPE_INSUFFICIENT" in reasons:
        return sign_in_refused(account)
    if "SERVICE_DISABLED" in reasons:
        page = f"{_API_PAGE}?project={account.project}" if account.project else _API_PAGE
        return WorkbookError(
            f"{place}: the Google Sheets API is switched off for your key's project. "
            f"Open {page}, press Enable, wait a minute and try again."
        )
    if "Office file" in said:
        return WorkbookError(
            f"{place}: this is an Excel file kept in Drive, not a Google Sheet. Open it, choose "
            "File > Save as Google Sheets, and use the new link; or download it and use its path."
        )
    if "protected cell or object" in said:
        return protected(place, account, "a tab or range that we write in")
    if status == 400 and "above the limit of" in said:
        return WorkbookError(
            f"{place}: the workbook is full: it has as many cells as Google allows, and empty "
            'ones count. Delete unused rows and columns, or old rows of the "Eval history" tab.'
        )
    if status == 403 and error.get("status") == "PERMISSION_DENIED":
        return _not_shared(place, account, writing)
    if status == 404:
        return WorkbookError(
            f"{place}: the link is wrong, or the spreadsheet has been deleted. {COPY_THE_LINK}"
        )
    return Rejected(
        f"{place}: Google refused a request (HTTP {status}: {excerpt(said, 200)}). "
        "If someone was changing the tabs just then, try again."
    )


def protected(place: str, account: Account, what: str) -> WorkbookError:
    return Protected(
        f"{place}: {what} is protected. Open Data > Protect sheets and ranges, and let "
        f"{account.address or 'your account'} edit it, or remove the protection."
    )


def sign_in_refused(account: Account) -> WorkbookError:
    """A person's dead sign-in is also forgotten, so that the next command asks for a new one."""
    if account.address:
        return WorkbookError(
            f"{account.key_file}: Google does not accept this key. Check that this computer's "
            f"clock is right. If it is, the key or its account has been removed. {NEW_KEY}"
        )
    account.forget_sign_in()
    return WorkbookError(
        f"{account.key_file}: your sign-in to Google has expired or was withdrawn. "
        "Run `operator-evals validate` in a terminal, and sign in again."
    )


def _not_shared(place: str, account: Account, writing: bool) -> WorkbookError:
    problem = "we may not edit this sheet" if writing else "we may not open this sheet"
    if account.address:
        fix = f"Open it, press Share, and share it with {account.address} as Editor."
    else:
        fix = (
            "Ask its owner to share it with your Google account as Editor. "
            f"To sign in as someone else, delete {account.token_file}."
        )
    return WorkbookError(f"{place}: {problem}. {fix}")
