import json
import os
import sys
import threading
import webbrowser
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from support import books
from support.sheets_server.accounts import ADDRESS, SCOPE
from support.sheets_server.server import SPREADSHEET_ID, URL

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.settings import GoogleSettings
from operator_evals.sheets.google.link import gid, spreadsheet_id
from operator_evals.sheets.google.workbook import GoogleWorkbook

book = books.google_book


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


def test_the_linked_tab_must_exist(book):
    book.fill({"One": [], "Two": []})
    book.sheet = f"{URL}#gid={book['Two'].id}"
    assert book.open().read().linked_tab == "Two"
    book.fill({"One": []})
    assert "not there" in refused(lambda: book.open().read().linked_tab)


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
def test_each_refusal_has_its_instruction(book, access, words):
    book.server.access = access
    assert words in refused(book.open().check_writable, "Sheet1")
    assert len(book.server.calls) == 1


def test_an_unknown_spreadsheet_is_a_wrong_link(book):
    book.sheet = URL.replace("1Test", "2Test")
    assert "the link is wrong" in refused(book.open().read)


def test_a_bad_key_is_named(book):
    book.server.accounts.revoked = True
    assert "does not accept this key" in refused(book.open().read)
    for content in ("", "[]", "3", '{"type": "service_account"}'):
        book.key_file.write_text(content, encoding="utf-8")
        assert "not a Google key" in refused(book.open().read)
    book.key_file.unlink()
    assert "cannot be opened" in refused(book.open().read)


def test_the_key_may_come_from_the_environment(book, monkeypatch):
    workbook = GoogleWorkbook(URL, GoogleSettings(endpoint=book.server.endpoint), book.state)
    assert "needs a key" in refused(workbook.read)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(book.key_file))
    assert workbook.read().tabs == ["Sheet1"]


def test_protection_matters_only_where_results_go(book):
    book.fill({"Cases": [["ID", "Input"], ["a", "first"]]})
    workbook = book.open()
    workbook.read().grid("Cases")
    book["Cases"].protect(endColumnIndex=2)
    workbook.check_writable("Cases")
    book["Cases"].protect()
    assert "is protected" in refused(workbook.check_writable, "Cases")
    assert "is protected" in refused(book.open().check_writable, "Cases")


def test_a_person_signs_in_once_and_only_on_a_terminal(book, monkeypatch):
    accounts = book.server.accounts
    book.key_file.write_text(json.dumps(accounts.oauth_client()), encoding="utf-8")
    assert "no terminal" in refused(book.open().read)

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
        book.open().read()
    assert book.open().read().tabs == ["Sheet1"]
    (token,) = book.state.iterdir()
    assert os.name == "nt" or token.stat().st_mode & 0o777 == 0o600
    accounts.revoked = True
    assert "sign in again" in refused(book.open().read)
    assert not token.exists()
