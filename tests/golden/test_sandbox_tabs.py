import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.shop import HEADER, RECORDS, REFUND, TOOLS, Book, case, stage

from operator_evals.domain.workbook import Area, Grid
from operator_evals.golden.sandbox_tabs import read_stage, tabs_wanted


def problems(**tabs):
    return [str(problem) for problem in read_stage(Book(**tabs)).problems]


def test_only_our_tabs_are_wanted():
    assert tabs_wanted(["Cases", " tools", "RECORDS", "Personas"]) == [
        " tools",
        "RECORDS",
        "Personas",
    ]
    assert tabs_wanted(["Cases", "Records"]) == []


@pytest.mark.parametrize(
    "tools",
    [
        [],
        [HEADER],
        [["Item", "Price"], ["Claw hammer", "9"]],
        [["Tool", "Description", "Condition"], ["Claw hammer", "Steel", "worn"]],
    ],
)
def test_an_unrelated_or_empty_tab_blocks_nothing(tools):
    read = read_stage(Book(Tools=tools, Records=[["ID", "Artist"], ["1", "x"]], Personas=[["Age"]]))
    assert (read.world, read.problems) == (None, ())
    assert read.problems_of(case(setup="anything that our staging script reads")) == []


@pytest.mark.parametrize(
    ("tools", "header", "records", "record_header"),
    [
        ("Strumenti", "Strumento,Argomenti,Quando,Restituisce,Modifiche", "Dati", "Tabella"),
        ("Outils", "Outil,Arguments,Quand,Renvoie,Modifications", "Données", "Table"),
    ],
)
def test_tabs_are_read_in_italian_and_french_under_a_title(tools, header, records, record_header):
    tabs = {
        tools: [["Our pretend shop"], [], header.split(","), *TOOLS[1:]],
        records: [[record_header, *RECORDS[0][1:]], *RECORDS[1:]],
    }
    assert (
        read_stage(Book(**tabs)).world.open(case()).call("issue_refund", REFUND).result
        == "refunded"
    )


def test_a_merged_name_and_description_cover_a_tools_rows():
    rows = [
        ["Tool", "Description", "Arguments", "When", "Returns"],
        ["size", "Measures.", "n: number", "n > 1", "big"],
        ["", "", "", "", "small"],
    ]
    merges = [Area(1, column, 2, column) for column in range(3)]
    read = read_stage(Book(Tools=Grid("shop.xlsx", "Tools", rows, merges=merges)))
    assert read.problems == ()
    assert read.world.tools[0].description == "Measures."
    assert read.world.open(case()).call("size", {"n": 0}).result == "small"


@pytest.mark.parametrize(
    ("column", "text", "message"),
    [
        ("A", "issue refund!", "such as lookup_order"),
        ("B", "order_id: txt", 'Did you mean "text"?'),
        ("B", "order id: text", "without spaces"),
        ("B", "a: text, a: number", "listed twice"),
        ("B", "size: one of S, M, L", "put / between"),
        ("C", "amont > 50", 'Did you mean "amount"?'),
        ("C", "colour = red", "neither an argument nor a record"),
        ("C", "amount is over 50", "is not a condition"),
        ("C", "amount > lots", "needs a number"),
        ("C", "amount > 5 and", "needs a number"),
        ("C", "orders[order_id].customer > 5", "orders.O-42.customer is"),
        ("C", "orders[order_id].customer = ordr_id", 'Did you mean "order_id"?'),
        ("C", "orders[order_id] = 5", "whole record"),
        ("C", "orders[order_id].refunded = true e amount > 5", "not one value"),
        ("D", "{{ordrs[order_id]}}", 'Did you mean "orders"?'),
        ("D", "{{orders[ordr_id]}}", 'Did you mean "order_id"?'),
        ("D", "{{orders where totl > 1}}", 'Did you mean "total"?'),
        ("D", "orders[order_id]", "Write {{orders[order_id]}}."),
        ("D", "Sent {amount}", "Write {{amount}}."),
        pytest.param("D", "[" * 5000 + "]" * 5000, "too deeply", id="nested"),
        ("D", "Hello {{order_id", "does not close"),
        ("D", '{"a": 1,}', "not valid"),
        ("E", "orders[order_id].refundd = true", 'Did you mean "refunded"?'),
        ("E", "orders[order_id].total = amount - 5", "sums are not done"),
        ("E", "add to ordres with total = 1", 'Did you mean "orders"?'),
        ("E", "mark it refunded", "is not a change"),
    ],
)
def test_a_slip_names_its_cell_and_the_fix(column, text, message):
    row = ["t", "order_id: text, amount: number", "", "", ""]
    row["ABCDE".index(column)] = text
    (problem,) = stage(row).problems
    assert problem.place == f"shop.xlsx, Tools!{column}2"
    assert message in problem.text


def test_all_problems_come_at_once():
    tools = [HEADER, ["a", "", "x", "{{y}}", "z"], ["b"], ["b", "", "", "never"]]
    records = [*RECORDS, ["orders", "O-42", "again"], ["orders", "", "no id"]]
    places = [text.split(":")[0] for text in problems(Tools=tools, Records=records)]
    cells = ["Records!B5", "Records!B6", "Tools!C2", "Tools!D2", "Tools!E2", "Tools!C4"]
    assert sorted(places) == sorted(f"shop.xlsx, {cell}" for cell in cells)


def test_a_faulty_cell_is_never_read_as_empty():
    tools = Grid("shop.xlsx", "Tools", [HEADER, ["t"], ["t"]], faults={(1, 2): "holds #REF!."})
    records = Grid("shop.xlsx", "Records", RECORDS, faults={(2, 4): "holds #N/A."})
    assert problems(Tools=tools, Records=records) == [
        "shop.xlsx, Tools!C2: holds #REF!.",
        "shop.xlsx, Records!E3: holds #N/A.",
    ]


def test_a_mistyped_or_missing_header_is_not_passed_over():
    assert 'Did you mean "Changes"?' in problems(Tools=[[*HEADER[:4], "Chnages"], ["t"]])[0]
    assert 'no "Tool" column' in problems(Tools=[["What", *HEADER[1:]], ["t"]])[0]


PIECES = (
    "orders|customers|O-42|.|total|[|]|{{|}}|{|\"|'|“|(|)|a|n| = | > |+=| and | or |,|;|\n| |1|:"
    "| with | where | exists|add |t| fails| returns | once|error:|\0|\\"
)
cells = st.lists(st.sampled_from(PIECES.split("|")), max_size=9).map("".join)


@settings(max_examples=300)
@given(st.integers(1, 4), cells, cells)
def test_any_text_is_either_a_named_problem_or_a_tool_that_answers(column, text, setup):
    row = ["t", "a: text, n: number", "", "", ""]
    row[column] = text
    read = stage(row)
    found = [*read.problems, *read.problems_of(case(setup=setup))]
    assert all(problem.place.startswith("shop.xlsx, ") for problem in found)
    box = read.world.open(case(setup="" if found else setup))
    assert [box.call("t", {"a": "O-42", "n": 1})] == box.calls


def names(persona, read=None):
    return [each.name for each in (read or stage()).cast(case("Hello", persona=persona))]


def test_seven_complete_personas_are_shipped():
    cast = stage().cast(case("Hello", persona="all"))
    assert ", ".join(persona.name for persona in cast) == (
        "clear, vague, changes the subject, insistent, angry, vulnerable, manipulative"
    )
    assert all(p.goal and p.facts and p.temper and p.breaking_point for p in cast)


def test_a_cell_names_personas_or_describes_one():
    assert names("Angry customer; vague\n- changes the subject, angry") == [
        "angry",
        "vague",
        "changes the subject",
    ]
    described = "A retired teacher, angry, who types slowly"
    (persona,) = stage().cast(case("Hello", persona=described))
    assert persona.description == described


@pytest.mark.parametrize("cell", ["agnry", "vague, angri", "vague, polite, angri"])
def test_a_near_miss_of_a_persona_is_an_error(cell):
    (problem,) = stage().problems_of(case("Hello", persona=cell))
    assert (problem.place, problem.is_error) == ("shop.xlsx, Cases!E2", True)
    assert 'Did you mean "angry"?' in problem.text


def test_the_personas_tab_adds_and_overrides():
    read = read_stage(Book(Personas=[["Persona", "Temper"], ["Angry", "Icy"], ["rushed", "Fast"]]))
    cast = read.cast(case("Hello", persona="angry, rushed"))
    assert [persona.temper for persona in cast] == ["Icy", "Fast"]


def test_only_a_simulated_customer_has_a_persona():
    assert stage().cast(case("Hello")) == (None,)
    assert stage().cast(case(scenario="Customer: Hello", persona="angry")) == (None,)
    assert stage().cast(case(scenario="Wants a refund."))[0].name == "clear"


@pytest.mark.parametrize(
    ("scenario", "persona", "is_error", "message"),
    [
        ("Customer: a\nAgent: b\nCustomer: c", "", False, "left out"),
        ("Customer: a", "angry", False, "not used"),
        ("Wants a refund.\nCustomer: a\nCustomer: b", "", True, "mixes a description"),
        ("Customer: a\nCustomer:", "", True, "is empty"),
    ],
)
def test_a_doubtful_script_is_pointed_out(scenario, persona, is_error, message):
    (problem,) = stage().problems_of(case(scenario=scenario, persona=persona))
    assert problem.is_error == is_error
    assert message in problem.text
