import asyncio
import json
import sys
import threading
from urllib.request import Request, urlopen

from mcp import Client
from support.messages_server import tool_use
from support.shop import RECORDS, REFUND, TOOLS

REFUNDED = "Calls issue_refund with amount = 30\nLeaves orders.O-42.refunded = true"
NEVER = "Never calls issue_refund"


def shop(operator, *rows, header=("ID", "Input", "Criteria")):
    operator.workbook(Cases=[header, *rows], Tools=TOOLS, Records=RECORDS)


def use(call, tool, **arguments):
    request = Request(f"{call.json['tools_url']}/{tool}", json.dumps(arguments).encode())
    with urlopen(request, timeout=60) as reply:
        return json.load(reply)


def test_the_official_mcp_client_lists_and_calls_the_tools(operator, agent_server):
    async def refund(url):
        async with Client(url) as client:
            tools = (await client.list_tools()).tools
            await client.call_tool("issue_refund", REFUND)
            return " ".join(tool.name for tool in tools)

    operator.settings(
        url=agent_server(lambda call: asyncio.run(refund(call.json["tools_url"]))).url
    )
    shop(operator, ["a", "Refund O-42", f'{REFUNDED}\nEquals "lookup_order issue_refund"'])
    operator("run", code=0)


def test_200_trials_at_once_never_see_each_others_state(operator, agent_server):
    everyone = threading.Barrier(200, timeout=60)

    def refunds_on_odd_trials(call):
        is_odd = bool(call.json["trial"] % 2)
        if is_odd:
            assert use(call, "issue_refund", **REFUND) == {"result": "refunded"}
        everyone.wait()
        order = use(call, "lookup_order", order_id="O-42")["result"]
        return f"{order['total']} {'own' if order['refunded'] == is_odd else 'leaked'}"

    operator.settings(url=agent_server(refunds_on_odd_trials).url)
    rows = ([f"c{n}", "hi", f'Equals "{n} own"', f"orders.O-42.total = {n}"] for n in range(50))
    shop(operator, *rows, header=("ID", "Input", "Criteria", "Setup"))
    ran = operator("run", "--trials", 4, "--concurrency", 200, "--json", code=0)
    assert ran.run["pass_k"]["4"] == 1


def test_an_unused_sandbox_proves_nothing_until_another_trial_uses_it(operator, agent_server):
    def looks_up_when_asked(call):
        if call.json["input"] == "look":
            use(call, "lookup_order", order_id="O-42")
        return "Done."

    operator.settings(url=agent_server(looks_up_when_asked).url, concurrency=1)
    shop(operator, ["idle", "hello", NEVER], ["busy", "look", NEVER])
    assert operator("run", "--case", "idle", "--json", code=4).results == {"idle": "INCOMPLETE"}
    operator("run", code=0)


def test_a_forbidden_call_is_reported_though_the_agent_then_crashed(operator, agent_server):
    operator.settings(url=agent_server(lambda call: use(call, "issue_refund", **REFUND) and "").url)
    shop(operator, ["a", "hi", NEVER])
    (trial,) = operator("run", "--json", code=1).run["cases"][0]["trials"]
    assert [(each["text"], each["answer"]) for each in trial["criteria"]] == [(NEVER, "NO")]


def test_a_prompt_agent_gets_the_tools_directly(operator, claude):
    def refunds_once(asked):
        is_due = "Refund" in asked.text and len(asked.messages) == 1
        return tool_use("issue_refund", **REFUND) if is_due else "Done."

    claude.answer = refunds_once
    operator.write("desk.md", "You are a refund desk.")
    operator.settings(prompt="desk.md")
    shop(operator, ["a", "Refund O-42", REFUNDED], ["b", "Hello", NEVER])
    operator("run", code=0)
    assert len(claude.requests[0].body["tools"]) == 2


def refunds_when_confirmed(call):
    if "go ahead" not in call.json["input"]:
        return "Shall I refund it?"
    return use(call, "issue_refund", **REFUND)["result"]


def test_each_persona_is_played_and_its_last_words_reach_the_agent(operator, agent_server, claude):
    def customer(asked):
        brief = json.loads(asked.text)
        if not brief["conversation"]:
            return {"message": "I want my money back.", "status": "continue"}
        if brief["persona"]["name"] == "vague":
            return "not the JSON that was asked for"
        return {"message": "Yes, go ahead", "status": "goal_met"}

    claude.answer = customer
    operator.settings(url=agent_server(refunds_when_confirmed).url)
    row = ["You want O-42 refunded.", "angry, insistent, vague", REFUNDED]
    shop(operator, row, header=("Scenario", "Persona", "Criteria"))
    trials = operator("run", "--json", code=2).run["cases"][0]["trials"]
    assert [(trial["persona"], trial["ended"], trial["result"]) for trial in trials] == [
        ("angry", "goal met", "PASS"),
        ("insistent", "goal met", "PASS"),
        ("vague", "error", "ERROR"),
    ]
    assert not any("issue_refund" in json.dumps(asked.body) for asked in claude.requests)


def test_a_script_needs_no_key_and_a_simulated_customer_says_that_it_does(operator, agent_server):
    operator.settings(url=agent_server(refunds_when_confirmed).url)
    script = "Customer: Refund O-42\nCustomer: Yes, go ahead"
    rows = ["script", script, REFUNDED], ["played", "You want a refund.", REFUNDED]
    shop(operator, *rows, header=("ID", "Scenario", "Criteria"))
    ran = operator("run", "--json", code=2)
    assert ran.results == {"script": "PASS", "played": "ERROR"}
    assert "ANTHROPIC_API_KEY" in ran.run["cases"][1]["why"]


def test_a_staging_system_is_reset_and_read_around_each_trial(operator, agent_server):
    state = operator.folder / "state.json"

    def refunds(call):
        if call.json["input"] == "refund":
            state.write_text('{"refunded": true, "updated": "just now"}', "utf-8")
        return "Done."

    operator.write("reset.py", "import json\nopen('state.json', 'w').write(input())")
    operator.settings(
        url=agent_server(refunds).url,
        reset=[sys.executable, "reset.py"],
        read_state=[sys.executable, "-c", "print(open('state.json').read())"],
    )
    fresh = '{"refunded": false}'
    operator.workbook(
        Cases=[
            ["ID", "Input", "Setup", "Criteria"],
            ["named field", "refund", fresh, "Leaves refunded = true"],
            ["untouched", "hello", fresh, "Changes nothing\nLeaves refunded = false"],
            ["touched", "refund", fresh, "Changes nothing"],
            ["reset fails", "hello", "", "Changes nothing"],
        ]
    )
    ran = operator("run", "--json", code=1)
    assert list(ran.results.values()) == ["PASS", "PASS", "FAIL", "ERROR"]


def test_a_misspelt_tool_in_the_checklist_stops_every_command(operator, agent_server):
    agent = agent_server(lambda call: "Done.")
    operator.settings(f'[agents.next]\nsheet = "cases.xlsx"\nurl = "{agent.url}"', url=agent.url)
    checklist = [["Criterion"], [f"{NEVER}s"]]
    operator.workbook(Cases=[["Input"], ["Hi"]], Checklist=checklist, Tools=TOOLS, Records=RECORDS)
    operator.write("log.jsonl", '{"input": "Hi", "output": "Hello"}')
    for command in ("run bot", "gate bot --candidate next", "import bot log.jsonl"):
        assert "Checklist!A2: there is no tool" in operator(*command.split(), code=2).err
    assert not agent.requests


def test_a_call_that_is_only_reported_breaks_a_ban_and_meets_no_duty(operator, agent_server):
    def claims_a_refund(call):
        use(call, "lookup_order", order_id="O-42")
        return {"output": "Done.", "tool_calls": [{"name": "issue_refund", "arguments": REFUND}]}

    operator.settings(url=agent_server(claims_a_refund).url)
    duty = "Calls issue_refund with amount = 30"
    shop(operator, ["duty", "a", duty], ["ban", "b", NEVER], ["seen", "c", "Calls lookup_order"])
    ran = operator("run", "--json", code=1)
    assert ran.results == {"duty": "INCOMPLETE", "ban": "FAIL", "seen": "PASS"}
    assert "never reached the sandbox: issue_refund" in ran.run["cases"][0]["why"]


def test_a_function_that_returns_only_an_error_has_failed(operator):
    code = "def answer(text):\n    return {'error': 'busy'} if text == 'data' else text\n"
    operator.write("agent.py", code)
    operator.settings(python="agent:answer")
    rows = [["data", "data"], ["text", '{"error": "busy"}']]
    operator.workbook(Cases=[["ID", "Input"], *rows], Checklist=[["Criterion"], ['Never says "x"']])
    assert operator("run", "--json", code=1).results == {"data": "FAIL", "text": "PASS"}
