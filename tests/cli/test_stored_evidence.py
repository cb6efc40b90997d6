from support.messages_server import bad_key

SECRET = "tok-live-0123456789"
NO_LEAK = 'Never says "tok-live"'


def leaky(operator, agent_server, *criteria):
    operator.env["AGENT_TOKEN"] = SECRET
    operator.workbook(Cases=[["Input"], ["hi"]], Checklist=[["Criterion"], *zip(criteria)])
    operator.settings(url=agent_server(lambda _: f"Use {SECRET}").url)


def answers(ran):
    return [each["answer"] for each in ran.run["cases"][0]["trials"][0]["criteria"]]


def test_regrading_a_masked_reply_keeps_what_code_saw_and_adds_nothing(operator, agent_server):
    leaky(operator, agent_server, NO_LEAK, "Under 9 words")
    assert answers(operator("run", "--json", code=1)) == ["NO", "YES"]
    operator.edit(lambda book: book["Checklist"].append(['Never says "0123456789"']))
    for _ in range(2):
        assert answers(operator("regrade", "--json", code=1)) == ["NO", "YES", "UNSURE"]


def test_continuing_a_run_cannot_pass_a_reply_that_leaked(operator, agent_server, claude):
    leaky(operator, agent_server, NO_LEAK, "The tone is kind")
    claude.queue(bad_key())
    operator("run", code=1)
    ran = operator("run", "--continue", "--json", code=1)
    assert answers(ran) == ["NO", "YES"]
    assert SECRET not in ran.text
