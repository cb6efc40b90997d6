import json
import os
import sys
import threading
import webbrowser
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from support.sheets_server.accounts import ADDRESS, SCOPE
from support.sheets_server.server import SPREADSHEET_ID, URL

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.settings import GoogleSettings
from operator_evals.sheets.google.link import gid, spreadsheet_id
from operator_evals.sheets.google.workbook import GoogleWorkbook


def refused(call, *arguments):
    with pytest.raises(WorkbookError) as caught:
        call(*arguments)
    assert not isinstance(caught.value, WorkbookBusy)
    return str(caught.value)


def test_a_link_gives_its_spreadsheet_and_tab():
    link = URL.replace("/d/", "/u/1/d/") + "?gid=1#gid=22"
    assert (spreadsheet_id(link), gid(link), gid(URL)) == (SPREADSHEET_ID, 22, None)


@pytest.mark.parametrize(
    "link",
    [URL.replace("spreadsheets", "document"), URL.replace("/d/", "/d/e/"), URL[:45], "cases"],
)
def test_other_links_are_wrong(link):
    assert "the link is wrong" in refused(spreadsheet_id, link)


def test_the_linked_tab_must_exist(google_book):
    google_book.fill({"One": [], "Two": []})
    google_book.sheet = f"{URL}#gid={google_book['Two'].id}"
    assert google_book.open().read().linked_tab == "Two"
    google_book.fill({"One": []})
    assert "not there" in refused(lambda: google_book.open().read().linked_tab)


@pytest.mark.parametrize(
    ("access", "words"),
    [
        ("not shared", f"{ADDRESS} as Editor"),
        ("viewer", f"{ADDRESS} as Editor"),
        ("api off", "project=test-project, press Enable"),
        ("excel file", "Save as Google Sheets"),
        ("no scope", "does not accept this key"),
    ],
)
def test_each_refusal_has_its_instruction(google_book, access, words):
    google_book.server.access = access
    assert words in refused(google_book.open().check_writable, "Sheet1")
    assert len(google_book.server.calls) == 1


def test_an_unknown_spreadsheet_is_a_wrong_link(google_book):
    google_book.sheet = URL.replace("1Test", "2Test")
    assert "the link is wrong" in refused(google_book.open().read)


def test_a_bad_key_is_named(google_book):
    google_book.server.accounts.revoked = True
    assert "does not accept this key" in refused(google_book.open().read)
    for content in ("", "[]", "3", '{"type": "service_account"}'):
        google_book.key_file.write_text(content, encoding="utf-8")
        assert "not a Google key" in refused(google_book.open().read)
    google_book.key_file.unlink()
    assert "cannot be opened" in refused(google_book.open().read)


def test_the_key_may_come_from_the_environment(google_book, monkeypatch):
    workbook = GoogleWorkbook(
        URL, GoogleSettings(endpoint=google_book.server.endpoint), google_book.state
    )
    assert "needs a key" in refused(workbook.read)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(google_book.key_file))
    assert workbook.read().tabs == ["Sheet1"]


def test_protection_matters_only_where_results_go(google_book):
    google_book.fill({"Cases": [["ID", "Input"], ["a", "first"]]})
    workbook = google_book.open()
    workbook.read().grid("Cases")
    google_book["Cases"].protect(endColumnIndex=2)
    workbook.check_writable("Cases")
    google_book["Cases"].protect()
    assert "is protected" in refused(workbook.check_writable, "Cases")
    assert "is protected" in refused(google_book.open().check_writable, "Cases")


def test_a_person_signs_in_once_and_only_on_a_terminal(google_book, monkeypatch):
    accounts = google_book.server.accounts
    google_book.key_file.write_text(json.dumps(accounts.oauth_client()), encoding="utf-8")
    assert "no terminal" in refused(google_book.open().read)

    def consent(url, **_):
        asked = dict(parse_qsl(urlsplit(url).query))
        assert asked["scope"] == SCOPE
        answer = {"state": asked["state"], "code": accounts.code}
        threading.Thread(target=requests.get, args=(asked["redirect_uri"], answer)).start()

    with monkeypatch.context() as terminal:
        terminal.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
        terminal.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
        terminal.setattr(sys.stderr, "isatty", lambda: True)
        terminal.setattr(webbrowser, "get", lambda _: SimpleNamespace(open=consent))
        google_book.open().read()
    assert google_book.open().read().tabs == ["Sheet1"]
    (token,) = google_book.state.iterdir()
    assert os.name == "nt" or token.stat().st_mode & 0o777 == 0o600
    accounts.revoked = True
    assert "sign in again" in refused(google_book.open().read)
    assert not token.exists()
