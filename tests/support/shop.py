"""A small shop in cells, for tests of the sandbox and of conversations."""

from operator_evals.domain.cases import Case, Written
from operator_evals.domain.workbook import Grid
from operator_evals.golden.sandbox_tabs import read_stage

HEADER = ["Tool", "Arguments", "When", "Returns", "Changes"]
TOOLS = [
    HEADER,
    ["lookup_order", "order_id: text", "", "{{orders[order_id]}}", ""],
    [
        "issue_refund",
        "order_id: text, amount: number",
        "orders[order_id].refunded = true",
        "error: already refunded",
        "",
    ],
    ["issue_refund", "", "", "refunded", "orders[order_id].refunded = true"],
]
RECORDS = [
    ["Table", "ID", "Customer", "Total", "Refunded", "Tier", "Pin"],
    ["orders", "O-42", "ann@example.com", "30", "FALSE"],
    ["orders", "O-80", "bo@example.com", "80.50", ""],
    ["customers", "ann@example.com", "", "", "", "gold", "0042"],
]
REFUND = {"order_id": "O-42", "amount": 30}


class Book:
    """A snapshot of the tabs given, each as rows or as a `Grid`."""

    book = "shop.xlsx"
    linked_tab = None

    def __init__(self, **tabs):
        self._rows = tabs
        self.tabs = list(tabs)

    def grid(self, tab, first_rows=None):
        rows = self._rows[tab]
        return rows if isinstance(rows, Grid) else Grid(self.book, tab, rows)


def case(input="", *, setup="", scenario="", persona="", **others):
    return Case(
        "refund",
        input,
        setup=Written(setup, "shop.xlsx, Cases!C2"),
        scenario=Written(scenario, "shop.xlsx, Cases!D2"),
        persona=Written(persona, "shop.xlsx, Cases!E2"),
        **others,
    )


def stage(*rows):
    """The shop, with these rows in place of its tools if any are given."""
    return read_stage(Book(Tools=[HEADER, *rows] if rows else TOOLS, Records=RECORDS))


def sandbox(*rows, setup=""):
    read = stage(*rows)
    assert read.problems == ()
    return read.world.open(case(setup=setup))
