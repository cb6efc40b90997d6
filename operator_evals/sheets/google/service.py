"""The three calls that we make to the Sheets API, with timeouts and patience."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import msgspec
import requests
import tenacity
from google.auth.exceptions import GoogleAuthError, TransportError
from gspread.exceptions import APIError
from gspread.http_client import HTTPClient, ParamsType

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.settings import GoogleSettings
from operator_evals.sheets.google.link import spreadsheet_id
from operator_evals.sheets.google.refusals import PassingFault, refusal, sign_in_refused
from operator_evals.sheets.google.replies import CELL_FIELDS, LAYOUT_FIELDS, Spreadsheet, Updated
from operator_evals.sheets.google.sign_in import Account, sign_in

_GOOGLE = "https://sheets.googleapis.com"
# Google compresses a reply only for a client whose name says "gzip".
_HEADERS = {"Content-Type": "application/json", "User-Agent": "operator-evals (gzip)"}
# Seconds to connect, and to wait for a reply. Google itself gives up on a request after 180.
_TIMEOUT, _HURRIED_TIMEOUT = (10, 190), (2, 3)


class Service:
    """One spreadsheet at Google. Nobody signs in before the first call."""

    def __init__(
        self,
        url: str,
        settings: GoogleSettings,
        state: Path,
        patient: bool,
        sleep: Callable[[float], None],
    ) -> None:
        endpoint = settings.endpoint.rstrip("/") or _GOOGLE
        if not endpoint.startswith(("http://", "https://")):
            raise WorkbookError("[google] endpoint: this must start with https:// or http://.")
        self._address = f"{endpoint}/v4/spreadsheets/{spreadsheet_id(url)}"
        self._place = url
        self._key_setting = settings.credentials
        self._state = state
        self._patient = patient
        self._sleep = sleep

    @cached_property
    def account(self) -> Account:
        return sign_in(self._key_setting, self._state)

    def layout(self) -> Spreadsheet:
        """Every tab's name, size, merges and rules, with no cells."""
        return self.patiently(lambda: self._call(Spreadsheet, {"fields": LAYOUT_FIELDS}))

    def cells(self, ranges: list[str]) -> Spreadsheet:
        query: ParamsType = {"fields": CELL_FIELDS, "ranges": ranges}
        return self.patiently(lambda: self._call(Spreadsheet, query))

    def write(self, batch: Sequence[object]) -> Spreadsheet:
        """Send one all-or-nothing batch, once, and return the layout that it leaves."""
        body = msgspec.json.encode({"requests": batch, "includeSpreadsheetInResponse": True})
        query: ParamsType = {"fields": f"updatedSpreadsheet({LAYOUT_FIELDS})"}
        return self._call(Updated, query, body).updated_spreadsheet

    def patiently[T](self, work: Callable[[], T]) -> T:
        """Begin the work again after each passing fault, or at last raise `WorkbookBusy`."""
        # Quotas are by the minute and a 429 names no delay, so the waits add up to over 90 s.
        stop = (
            tenacity.stop_after_attempt(8) | tenacity.stop_after_delay(400)
            if self._patient
            else tenacity.stop_after_attempt(2) | tenacity.stop_after_delay(1)
        )
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingFault),
            wait=tenacity.wait_exponential(max=32) + tenacity.wait_random(0, 1),
            stop=stop,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(work)
        except PassingFault as fault:
            # No longer a PassingFault, so that work which encloses this does not wait again.
            raise WorkbookBusy(str(fault)) from None

    @cached_property
    def _client(self) -> HTTPClient:
        client = HTTPClient(self.account.credentials)
        client.set_timeout(_TIMEOUT if self._patient else _HURRIED_TIMEOUT)
        return client

    def _call[T](self, shape: type[T], query: ParamsType, body: bytes | None = None) -> T:
        method, action = ("post", ":batchUpdate") if body else ("get", "")
        try:
            response = self._client.request(
                method,
                self._address + action,
                params={**query, "prettyPrint": "false"},
                data=body,
                headers=dict(_HEADERS),
            )
            return msgspec.json.decode(response.content, type=shape)
        except APIError as error:
            status = error.response.status_code
            raise refusal(self._place, self.account, status, error.error, bool(body)) from None
        except requests.RequestException, TransportError:
            cause = "Google cannot be reached, or did not answer in time; check the connection"
        except GoogleAuthError as error:
            # The token service refuses in JSON. Anything else is an outage, not a bad key.
            if not error.retryable and any(isinstance(part, dict) for part in error.args):
                raise sign_in_refused(self.account) from None
            cause = "Google's sign-in service is failing"
        except msgspec.DecodeError:
            cause = "something other than Google Sheets answered; check the connection"
        raise PassingFault(self._place, cause)
