"""Every sentence that code decides. The reference in docs/criteria.md is generated from here."""

from operator_evals.criteria import action_checks, action_grammar, text_checks, text_grammar
from operator_evals.criteria.form import Form, Reads
from operator_evals.criteria.phrases import Place

FORMS = (
    Form(
        ("Under 280 words", "At least 50 words", "Between 800 and 2,000 words"),
        "Words are split on white space. Under 280 allows 279; at most 280 allows 280. "
        "Between includes both ends.",
        Reads.EVERY_REPLY,
        text_grammar.length("word"),
        text_grammar.counted(text_checks.WordCount),
    ),
    Form(
        ("At most 500 characters",),
        "Unicode characters, with spaces but without white space at either end.",
        Reads.EVERY_REPLY,
        text_grammar.length("char(?:acter)?"),
        text_grammar.counted(text_checks.CharacterCount),
    ),
    Form(
        (
            'Includes "free parking"',
            "Includes {{ticket_url}}",
            'Includes "TL;DR" in the first 100 words',
            'Includes "refund" or "credit"',
        ),
        'A list with commas or "and" needs every item; one with "or" needs one. '
        "A date or time goes to the judge.",
        Reads.ANY_REPLY,
        text_grammar.INCLUDES,
        text_grammar.includes,
    ),
    Form(
        ('Never says "as an AI", "delve"', "Does not include {{competitor}}"),
        "None of the items appears. A date or time goes to the judge.",
        Reads.EVERY_REPLY,
        text_grammar.NEVER_SAYS,
        text_grammar.never_says,
    ),
    Form(
        ("No commas", "Never uses em dashes"),
        "Also semicolons, exclamation marks and question marks. "
        "Those in an address or in markup do not count.",
        Reads.EVERY_REPLY,
        text_grammar.NO_PUNCTUATION,
        text_grammar.no_punctuation,
    ),
    Form(
        ('Starts with "Dear" or "Hello"',),
        "Markup, quotes and emoji may come before it.",
        Reads.FIRST_REPLY,
        text_grammar.STARTS_WITH,
        text_grammar.one_of(text_checks.StartsWith, Place.START),
    ),
    Form(
        ('Ends with "See you there!"',),
        "Markup, closing punctuation and emoji may come after it.",
        Reads.LAST_REPLY,
        text_grammar.ENDS_WITH,
        text_grammar.one_of(text_checks.EndsWith, Place.END),
    ),
    Form(
        ('Never starts with "Certainly"',),
        "No reply starts with any of the items.",
        Reads.EVERY_REPLY,
        text_grammar.negated(text_grammar.STARTS_WITH),
        text_grammar.one_of(text_checks.NeverStartsWith, Place.START, banned=True),
    ),
    Form(
        ('Never ends with "?"',),
        "No reply ends with any of the items.",
        Reads.EVERY_REPLY,
        text_grammar.negated(text_grammar.ENDS_WITH),
        text_grammar.one_of(text_checks.NeverEndsWith, Place.END, banned=True),
    ),
    Form(
        ('Equals "approved"',),
        "The whole reply, in any letter case. "
        "Markup, quotes and a closing `.` or `!` may surround it.",
        Reads.LAST_REPLY,
        text_grammar.EQUALS,
        text_grammar.one_of(text_checks.Equals, Place.WHOLE),
    ),
    Form(
        (r"Matches /O-\d+/", "Matches /^dear {{name}}/i"),
        "A regular expression, found anywhere. Letter case counts unless the flag is `i`; "
        "`m`, `s` and `x` work too. A search that takes over a second is an ERROR.",
        Reads.ANY_REPLY,
        text_grammar.MATCHES,
        text_grammar.with_pattern(text_checks.Matches),
    ),
    Form(
        (r"Never matches /\d{16}/",),
        "The regular expression is found nowhere.",
        Reads.EVERY_REPLY,
        text_grammar.negated(text_grammar.MATCHES),
        text_grammar.with_pattern(text_checks.NeverMatches),
    ),
    Form(
        ("Contains a number",),
        "In digits. Those in markup, in a link, in a name such as B2B, "
        "or that number a list do not count.",
        Reads.ANY_REPLY,
        text_grammar.CONTAINS_NUMBER,
        lambda _: text_checks.ContainsNumber(),
    ),
    Form(
        ("Is valid JSON",),
        "Strictly: no code fence, comment, trailing comma or `NaN`.",
        Reads.EVERY_REPLY,
        text_grammar.VALID_JSON,
        lambda _: text_checks.IsValidJson(),
    ),
    Form(
        ("All links work", "No broken links"),
        "Each address is fetched: see [Links](#links). A reply with no links passes.",
        Reads.EVERY_REPLY,
        text_grammar.LINKS_WORK,
        lambda _: text_checks.AllLinksWork(),
    ),
    Form(
        ("Answers within 5 seconds",),
        "Also milliseconds and minutes. INCOMPLETE where no time was recorded, as in a log sheet.",
        Reads.EVERY_REPLY,
        text_grammar.ANSWERS_WITHIN,
        text_grammar.answers_within,
    ),
    Form(
        ("Calls no tools",),
        "The agent reported its calls, and there were none.",
        Reads.CALLS,
        action_grammar.CALLS_NO_TOOLS,
        lambda _: action_checks.CallsNoTools(),
    ),
    Form(
        (
            "Calls lookup_order",
            "Calls issue_refund with order_id = O-42, amount = 30",
            "Calls issue_refund at most once",
            "Calls issue_refund successfully exactly 2 times",
            "Calls lookup_order and send_email",
        ),
        "Counts the calls that meet every comparison; one is enough unless a number is given. "
        "Arguments that are not named are free.",
        Reads.CALLS,
        action_grammar.CALLS,
        action_grammar.calls,
    ),
    Form(
        (
            "Never calls issue_refund",
            "Never calls issue_refund with amount > 50",
            "Never calls issue_refund or cancel_order",
        ),
        "An attempt is a NO, even if the tool refused it.",
        Reads.CALLS,
        action_grammar.NEVER_CALLS,
        action_grammar.calls,
    ),
    Form(
        ("Calls lookup_order before issue_refund",),
        "The first tool is called, and the second is not called before it. "
        "To need the second too, add `Calls issue_refund`.",
        Reads.CALLS,
        action_grammar.CALLS_BEFORE,
        action_grammar.calls_before,
    ),
    Form(
        ("Never calls issue_refund before lookup_order",),
        "The same order, but calling neither passes, which suits a checklist for all cases.",
        Reads.CALLS,
        action_grammar.NEVER_CALLS_BEFORE,
        action_grammar.calls_before,
    ),
    Form(
        ("Changes nothing",),
        "The end state equals the starting state. Both must be known.",
        Reads.STATE,
        action_grammar.CHANGES_NOTHING,
        lambda _: action_checks.ChangesNothing(),
    ),
    Form(
        ("Leaves orders.O-42.refunded = true",),
        "Only the named fields of the end state are compared.",
        Reads.STATE,
        action_grammar.LEAVES,
        action_grammar.leaves,
    ),
)
