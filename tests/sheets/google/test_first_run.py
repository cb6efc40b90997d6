"""The steps of docs/google-sheets.md."""

import pytest


@pytest.mark.parametrize("by_option", [True, False])
def test_from_an_empty_sheet_to_results(operator, google_book, by_option):
    google_book.fill({"Sheet1": []})
    key = google_book.server.key_file(operator.folder).name
    operator.write("operator-evals.toml", f'[google]\nendpoint = "{google_book.server.endpoint}"\n')
    operator.env = {} if by_option else {"GOOGLE_APPLICATION_CREDENTIALS": key}
    # The address bar points at the empty first tab, which is not where the cases go.
    link = f"{google_book.sheet}?gid=0#gid=0"
    operator("init", "--sheet", link, *(["--credentials", key] if by_option else []), code=0)
    operator("validate", code=0)
    ran = operator("run", "--json")
    names, *rows = google_book.rows("Cases")
    assert rows
    assert {row[0]: row[names.index("Eval result")] for row in rows} == ran.results
