"""Who we are to Google: a service account, or a person who has signed in."""

import json
import os
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.auth.credentials import Credentials
from google.oauth2 import credentials as personal
from google.oauth2 import service_account

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.text import fingerprint

SCOPES = ["https://www.googleapis.com/auth/spreadsheets"]
NEW_KEY = (
    "In the Google Cloud console, open IAM & Admin > Service Accounts, choose the account, "
    "then Keys > Add key > JSON, and save the download in place of this file."
)
_SECONDS_TO_SIGN_IN = 300


@dataclass(frozen=True, slots=True)
class Account:
    """`address` is a service account's. A person has a `token_file` instead."""

    credentials: Credentials
    key_file: Path
    project: str
    address: str = ""
    token_file: Path | None = None

    def forget_sign_in(self) -> None:
        if self.token_file:
            self.token_file.unlink(missing_ok=True)


def sign_in(setting: str, state: Path) -> Account:
    """The account that the `credentials` setting, or else the environment, names."""
    # Never google.auth.default(): with no key, it probes a cloud metadata address.
    named = setting or os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
    if not named:
        raise WorkbookError(
            "A Google Sheet needs a key. Save a service account's JSON key beside "
            'operator-evals.toml, and put credentials = "service-account.json" under [google] in '
            "that file, or name the key in GOOGLE_APPLICATION_CREDENTIALS. "
            "docs/google-sheets.md gives each step."
        )
    key_file = Path(named)
    try:
        key = json.loads(key_file.read_bytes())
        if "installed" in key:
            return _person(key, key_file, state)
        if "web" in key:
            raise WorkbookError(
                f"{key_file}: this OAuth client is for a web application. In the Google Cloud "
                'console, create one of the type "Desktop app", and save its file here instead.'
            )
        credentials = service_account.Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
            key, scopes=SCOPES
        )
        return Account(credentials, key_file, key.get("project_id", ""), key["client_email"])
    except OSError as error:
        # A key pasted where its file's name belongs must not be repeated in a message.
        place = "The Google key" if "PRIVATE KEY" in named or "{" in named else key_file
        raise WorkbookError(
            f"{place}: the key file cannot be opened ({error.strerror}). Give the path of the "
            "file that you downloaded from Google as credentials, under [google]."
        ) from None
    except ValueError, TypeError, KeyError, AttributeError:
        raise WorkbookError(
            f"{key_file}: this is not a Google key, or it is damaged. {NEW_KEY}"
        ) from None


def _person(key: dict[str, Any], key_file: Path, state: Path) -> Account:
    client = key["installed"]
    token_file = state / f"google-sign-in-{fingerprint(client['client_id'])}"
    token = ""
    with suppress(OSError, ValueError):
        token = token_file.read_text(encoding="utf-8")
    if not token:
        token = _ask_in_browser(key, key_file)
        _keep(token, token_file)
    credentials = personal.Credentials(  # type: ignore[no-untyped-call]
        None,
        refresh_token=token,
        token_uri=client["token_uri"],
        client_id=client["client_id"],
        client_secret=client["client_secret"],
    )
    return Account(credentials, key_file, client.get("project_id", ""), token_file=token_file)


def _ask_in_browser(key: dict[str, Any], key_file: Path) -> str:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise WorkbookError(
            f"{key_file}: nobody has signed in to Google here, and there is no terminal to ask "
            "in. Run `operator-evals validate` once in a terminal, in this folder. For a machine "
            "that nobody sits at, use a service account's key instead."
        )
    from google_auth_oauthlib.flow import InstalledAppFlow  # type: ignore[import-untyped]

    flow = InstalledAppFlow.from_client_config(key, SCOPES)
    try:
        # The flow prints its link, and standard output may be carrying --json.
        with redirect_stdout(sys.stderr):
            # Google hands out a lasting token only when it has asked for consent.
            signed_in = flow.run_local_server(
                "127.0.0.1", port=0, timeout_seconds=_SECONDS_TO_SIGN_IN, prompt="consent"
            )
    except Exception as error:  # The browser, OAuth and HTTP libraries share no base class.
        raise WorkbookError(
            f"{key_file}: the sign-in to Google was not finished ({type(error).__name__}). Run the "
            "command again on a computer with a browser, and allow access to your spreadsheets."
        ) from None
    return str(signed_in.refresh_token)


def _keep(token: str, token_file: Path) -> None:
    try:
        token_file.parent.mkdir(parents=True, exist_ok=True)
        token_file.touch(mode=0o600)
        token_file.write_text(token, encoding="utf-8")
    except OSError as error:
        raise WorkbookError(
            f"{token_file.parent}: your sign-in cannot be saved here ({error.strerror}). "
            "Make the folder writable, and run the command again."
        ) from None
