"""The HTTP side: access, quotas, counting, and faults on demand.

    with SheetsServer() as server:
        server.spreadsheet.fill({"Cases": [["Input"], ["hello"]]})
        server.fail("write", 429, "lost reply")
        server.before("write", lambda: server.spreadsheet["Cases"].sort())

A "read" is any read, of the layout or of cells. Token requests are not counted.
"""

import json
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlsplit

from support.sheets_server.accounts import Accounts
from support.sheets_server.batch import apply
from support.sheets_server.discovery import Refusal, check_call, select
from support.sheets_server.spreadsheet import Spreadsheet

SPREADSHEET_ID = "1TestSpreadsheet_0123456789-abcdefghijklmnopq"
URL = f"https://docs.google.com/spreadsheets/d/{SPREADSHEET_ID}/edit"
_NO_PERMISSION = ("The caller does not have permission", 403, "PERMISSION_DENIED")
_OVER_QUOTA = ("Quota exceeded.", 429, "RESOURCE_EXHAUSTED", "RATE_LIMIT_EXCEEDED")
_BARRED = {
    "not shared": _NO_PERMISSION,
    "api off": ("Google Sheets API is disabled.", 403, "PERMISSION_DENIED", "SERVICE_DISABLED"),
    "no scope": (
        "Insufficient scopes.",
        403,
        "PERMISSION_DENIED",
        "ACCESS_TOKEN_SCOPE_INSUFFICIENT",
    ),
    "excel file": (
        "This operation is not supported for this document. "
        "The document must not be an Office file.",
        400,
        "FAILED_PRECONDITION",
    ),
}


@dataclass(frozen=True)
class Call:
    kind: str
    size: int
    body: dict | None


class SheetsServer:
    """`access` is "editor", "viewer", "not shared", "api off", "no scope" or "excel file"."""

    def __init__(self):
        self.spreadsheet = Spreadsheet()
        self.access = "editor"
        self.calls = []
        self.quota = 60
        self.lock = threading.RLock()
        self._skipped = 0
        self._windows = {"read": (float("-inf"), 0), "write": (float("-inf"), 0)}
        self._faults = {"read": deque(), "write": deque(), "token": deque()}
        self._actions = {"read": deque(), "write": deque()}
        self._held = []
        self._crashes = []
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.sheets = self
        self.endpoint = f"http://127.0.0.1:{self._http.server_port}"
        self.accounts = Accounts(self.endpoint)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        assert not self._crashes, self._crashes[0]

    def key_file(self, folder):
        path = folder / "service-account.json"
        path.write_text(json.dumps(self.accounts.service_account()), encoding="utf-8")
        return path

    def fail(self, kind, *faults):
        """Meet the next calls of a kind ("read", "write" or "token") with these, one each.

        A fault is a status; "html 502"; "html 200"; "lost request"; "lost reply", which applies
        the write and hangs up; "silence", which applies it and never answers; "late", which hangs
        up and keeps it for `land_late_writes`; or None, which lets the call through.
        """
        self._faults[kind] += faults

    def stop_failing(self):
        for faults in self._faults.values():
            faults.clear()

    def before(self, kind, *actions):
        """Run each of these just before one of the next calls of a kind. None skips a call."""
        self._actions[kind] += actions

    def land_late_writes(self):
        """Whether each was accepted."""
        accepted = []
        with self.lock:
            while self._held:
                try:
                    apply(self.spreadsheet, self._held.pop(0))
                    accepted.append(True)
                except Refusal:
                    accepted.append(False)
        return accepted

    def sleep(self, seconds):
        """Move the quota's clock on, at once."""
        self._skipped += seconds

    def answer(self, method, target, authorization, payload):
        """A status with a JSON value or HTML text; or None, to hang up."""
        address = urlsplit(target)
        kind = "token" if address.path == "/token" else "write" if method == "POST" else "read"
        with self.lock:
            fault = self._faults[kind].popleft() if self._faults[kind] else None
            try:
                if kind == "token":
                    return _failure(fault) or self.accounts.grant(dict(parse_qsl(payload.decode())))
                reply = self._serve(kind, address, authorization, payload, fault)
            except Refusal as refusal:
                return refusal.error["code"], {"error": refusal.error}
            except Exception:
                self._crashes.append(traceback.format_exc())
                return 400, {"error": {"code": 400, "message": self._crashes[-1][-200:]}}
        if fault == "silence":
            self._closing.wait()
        return None if fault in ("lost reply", "silence") else reply

    def _serve(self, kind, address, authorization, payload, fault):
        body = json.loads(payload) if payload else None
        self.calls.append(Call(kind, len(payload), body))
        if self._actions[kind] and (action := self._actions[kind].popleft()):
            action()
        if fault == "late":
            self._held.append(body["requests"])
        if fault in ("late", "lost request") or _failure(fault):
            return _failure(fault)
        self._admit(kind, address.path, authorization, len(payload))
        query = parse_qs(address.query)
        fields = check_call("batchUpdate" if kind == "write" else "get", query, body)
        if kind == "read":
            return 200, select(self.spreadsheet.resource(query.get("ranges", ())), fields)
        apply(self.spreadsheet, body.get("requests"))
        wanted = body.get("includeSpreadsheetInResponse")
        return 200, select({"updatedSpreadsheet": wanted and self.spreadsheet.resource()}, fields)

    def _admit(self, kind, path, authorization, size):
        if authorization.removeprefix("Bearer ") not in self.accounts.access_tokens:
            raise Refusal("Request had invalid credentials.", 401, "UNAUTHENTICATED")
        now = time.monotonic() + self._skipped
        start, used = self._windows[kind]
        self._windows[kind] = (now, 1) if now >= start + 60 else (start, used + 1)
        if self._windows[kind][1] > self.quota:
            raise Refusal(*_OVER_QUOTA)
        if size > 10 * 2**20:
            raise Refusal("Request payload size exceeds the limit: 10485760 bytes.")
        if path != f"/v4/spreadsheets/{SPREADSHEET_ID}" + (":batchUpdate" * (kind == "write")):
            raise Refusal("Requested entity was not found.", 404, "NOT_FOUND")
        if self.access in _BARRED:
            raise Refusal(*_BARRED[self.access])
        if self.access == "viewer" and kind == "write":
            raise Refusal(*_NO_PERMISSION)


def _failure(fault):
    if fault == 429:
        return 429, {"error": Refusal(*_OVER_QUOTA).error}
    if isinstance(fault, int):
        return fault, {"error": Refusal("The service is unavailable.", fault, "UNAVAILABLE").error}
    if fault in ("html 502", "html 200"):
        return int(fault[-3:]), "<html><body>That's an error.</body></html>"
    return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(payload := self.rfile.read(length)) < length:
            return
        authorization = self.headers.get("Authorization", "")
        reply = self.server.sheets.answer(self.command, self.path, authorization, payload)
        if reply:
            status, value = reply
            is_html = isinstance(value, str)
            content = (value if is_html else json.dumps(value)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if is_html else "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass
