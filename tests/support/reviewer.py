"""A person who works in the sheet, finding cells by their headers."""

import shutil
import subprocess
from xml.sax.saxutils import escape

from support.libreoffice import convert

REVIEW = "Eval review"


class Reviewer:
    def __init__(self, book):
        self._book = book

    def rows(self, tab=REVIEW):
        header, *rows = self._book.rows(tab)
        return [dict.fromkeys(header, "") | dict(zip(header, row, strict=False)) for row in rows]

    def column(self, header, tab=REVIEW):
        return [row[header] for row in self.rows(tab)]

    def type(self, tab, texts, **where):
        """In each row whose cells are as `where` says. There must be one."""
        rows = self.rows(tab)
        found = [at for at, row in enumerate(rows, 1) if where.items() <= row.items()]
        assert found, f"no row of {tab} has {where}"
        for at in found:
            for header, text in texts.items():
                self._book.type(tab, at, list(rows[0]).index(header), text)

    def answer(self, text, **where):
        self.type(REVIEW, {"Answer": text}, **where)

    def add(self, tab, row):
        self._book.insert(tab, len(self._book.rows(tab)), row)

    def rearrange(self, change):
        """Cut and paste the review tab. `change` gets and gives its rows, the header first."""
        before = self._book.rows(REVIEW)
        after = change(before)
        for at, row in enumerate(after):
            self._book.insert(REVIEW, at, row)
        for _ in before:
            self._book.delete(REVIEW, len(after))


_MACRO = """
Sub Main
  Dim hidden(0) As New com.sun.star.beans.PropertyValue
  hidden(0).Name = "Hidden" : hidden(0).Value = True
  book = StarDesktop.loadComponentFromURL("{url}", "_blank", 0, hidden())
  sheet = book.Sheets.getByName("Eval review")
  {typing}
  Dim keys(0) As New com.sun.star.table.TableSortField
  keys(0).Field = 1 : keys(0).IsAscending = False
  Dim how(1) As New com.sun.star.beans.PropertyValue
  how(0).Name = "SortFields" : how(0).Value = keys()
  how(1).Name = "ContainsHeader" : how(1).Value = True
  used = sheet.createCursor()
  used.gotoStartOfUsedArea(False) : used.gotoEndOfUsedArea(True)
  used.sort(how())
  book.store()
  book.close(True)
End Sub
"""


def tick_and_sort_in_libreoffice(path, texts, folder):
    """LibreOffice itself types in these cells, sorts the tab by falling `Case`, and saves."""
    convert([path], folder, "csv")  # makes a profile, or skips the test
    typing = (f'sheet.getCellRangeByName("{at}").String = "{text}"' for at, text in texts.items())
    macro = _MACRO.format(url=path.as_uri(), typing="\n".join(typing))
    (folder / ".profile/user/basic/Standard/Module1.xba").write_text(
        '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" '
        f'script:language="StarBasic">{escape(macro)}</script:module>',
        encoding="utf-8",
    )
    profile = f"-env:UserInstallation={(folder / '.profile').resolve().as_uri()}"
    command = [shutil.which("soffice"), profile, "--headless", "macro:///Standard.Module1.Main"]
    subprocess.run(command, capture_output=True, timeout=120, check=True)
