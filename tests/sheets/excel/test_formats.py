import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.sheets.excel.formats import dressed_text, number_text

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (7.0, "", "7"),
        (0.1 + 0.2, "General", "0.3"),
        (-2.5, "General", "-2.5"),
        (0.00001, "", "0.00001"),
        (4006381333931, "", "4006381333931"),
        (7, "@", "7"),
        (4, "0000", "0004"),
        (5.1, "0.00", "5.10"),
        (2.675, "0.00", "2.68"),
        (2.5, "0", "3"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (0.15, "0%", "15%"),
        (0.1234, "0.0%", "12.3%"),
        (15, '0"%"', "15%"),
        (1200, '"$"#,##0.00', "$1,200.00"),
        (-1200, '"$"#,##0.00', "-$1,200.00"),
        (1234567.891, "#,##0.00\\ [$€-40C]", "1,234,567.89 €"),
        (12, "[$CHF]\\ 0.00", "CHF 12.00"),
        (-1200, ACCOUNTING, "$(1,200.00)"),
        (0, ACCOUNTING, "$-"),
        (-5, "0;[Red]0", "5"),
        (1500000, '0.0,,"M"', "1.5M"),
        (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (42, '"O-"000', "O-042"),
        (3, 'General" days"', "3 days"),
        (1, '"yes";;"no"', "yes"),
        (5, ";;;", "5"),
        (12345, "0.00E+00", "1.23E+04"),
        (0.00012, "0.0E+0", "1.2E-4"),
        (99999, "0.0E+00", "1.0E+05"),
        (1.5, "# ?/?", "1 1/2"),
        (2 / 3, "# ?/?", "2/3"),
        (2, "# ?/?", "2"),
        (0.3, "?/8", "2/8"),
        (46428, "d-mmm", "2027-02-10"),
        (46428.77, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2027-02-10"),
        (46428 + 18.5 / 24, "m/d/yy h:mm", "2027-02-10 18:30"),
        (18.5 / 24, "h:mm AM/PM", "18:30"),
        (18.5 / 24, "hh:mm:ss", "18:30"),
        (18.5 / 24 + 5 / 86400, "hh:mm:ss", "18:30:05"),
        (1.5, "[h]:mm", "36:00"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (1e12, "yyyy-mm-dd", "1000000000000"),
    ],
)
def test_a_number_reads_as_a_person_sees_it(number, code, shown):
    assert number_text(number, code) == shown


def test_text_takes_the_words_that_its_format_adds():
    assert dressed_text("42", '"O-"@') == "O-42"
    assert dressed_text(" as typed ", ACCOUNTING) == " as typed "


@given(st.integers(-(10**14), 10**14))
def test_thousands_are_grouped(number):
    assert number_text(number, "#,##0") == f"{number:,}"


@given(st.floats(), st.text('0#?.,%/E+-;"\\[]$hms@ _*<=1', max_size=12))
def test_no_format_makes_a_number_vanish_or_fail(number, code):
    assert number_text(number, code)
