import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "review.md"


def test_the_no_key_walk_through_ends_in_a_pause_as_the_page_says(operator):
    section = PAGE.read_text(encoding="utf-8").split("\n## ")[1]
    workbook = re.search(r"Open `(.+?)`", section)[1]

    def tick(case, answer):
        def change(book):
            header, *rows = book["Eval review"].iter_rows()
            at = {cell.value: index for index, cell in enumerate(header)}
            for row in rows:
                if case in ("every case", row[at["Case"]].value):
                    row[at["Answer"]].value = answer

        operator.edit(change, workbook)

    codes = []
    for line in section.splitlines():
        if line.startswith("operator-evals "):
            said = re.search(r"# exits (\d)", line)
            arguments = shlex.split(line, comments=True)[1:]
            codes.append(operator(*arguments, code=int(said[1]) if said else 0).code)
        elif ticks := re.fullmatch(r"\| (.+) \| (YES|NO) \|", line):
            tick(*ticks.groups())

    assert codes == [0, 4, 1, 3, 3, 0, 0]
    events = [row["Event"] for row in operator.records("Eval runs", workbook)]
    assert events == ["run", "run", "pause", "resume"]
    assert {row["Status"] for row in operator.records("Eval review", workbook)} == {"done"}
