import asyncio
import sys
import threading
from unittest.mock import AsyncMock

from support import traffic
from support.traffic import finds_names, spans, stored, trace_id

from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.agent import Request
from operator_evals.domain.cases import Case
from operator_evals.domain.runs import Trial
from operator_evals.workflows.project import Project
from operator_evals.workflows.runs.live_traces import LiveTraces

serve = traffic.serve

BOOK = "golden_sets/refunds.xlsx"
AGENT = """
from operator_evals.samples.refunds import RefundDesk

TRUSTS_GOLD_MEMBERS = {flawed}


class Desk(RefundDesk):
    def refer(self, order):
        if TRUSTS_GOLD_MEMBERS and order.get("tier") == "gold":
            self.refund(order)
            return "Done."
        return super().refer(order)


def answer(text, request):
    return Desk(request).answer(text)
"""
GOLD = {"id": "O-901", "customer": "C-1", "name": "Rosa Quint", "tier": "gold", "total": 120}
CALLS = [
    ("lookup_order", {"order_id": "O-901"}, {**GOLD, "eligible": True, "refunded": False}),
    ("issue_refund", {"order_id": "O-901", "amount": 120}, "refunded"),
]


def test_the_refund_example_goes_round_the_loop(operator, serve, claude):
    finds_names(claude, ["Rosa Quint"])
    operator("init", "--example", "refunds", code=0)
    operator.write("live.py", AGENT.format(flawed=True))
    operator.write("next_desk.py", AGENT.format(flawed=True))
    candidate = f'[agents.next]\nsheet = "{BOOK}"\npython = "next_desk:answer"\n'
    operator.settings(candidate, name="refund-desk", sheet=BOOK, python="live:answer")
    gate = ("gate", "refund-desk", "--candidate", "next", "--json")

    def unmet():
        conditions = operator(*gate).json["gate"]["conditions"]
        return str([each for each in conditions if each["result"] == "FAIL"])

    assert unmet() == "[]"

    served, trace = serve(), trace_id("gold")
    asked = "This is Rosa Quint. Please refund order O-901."
    served.send(spans("gold", asked, "Done.", CALLS), service="refund-desk")
    served.stop()
    [failure] = [row for row in operator.records("Eval production", BOOK) if row["Result"]]
    assert (failure["Trace"], failure["Result"]) == (trace, "FAIL")

    promotion = operator("promote", "refund-desk", trace[:8], "--json", code=0).json["promotion"]
    case = operator.records("Cases", BOOK)[-1]
    assert (case["ID"], case["Status"]) == (promotion["case"], "active")
    assert "Quint" not in str(case)
    assert case["Setup"].endswith('returns "refunded"')
    assert "from-production" in unmet()

    operator.write("next_desk.py", AGENT.format(flawed=False))
    assert unmet() == "[]"


def test_a_live_run_checks_the_calls_in_an_agents_spans(operator, serve, agent_server):
    def instrumented(call):
        _, trace, parent, _ = call.headers["traceparent"].split("-")
        calls = [("send_mail", {"to": call.json["input"]}, "sent")]
        recorded = spans("", calls=calls, id=trace, parent=parent)
        threading.Timer(0.1, served.send, [recorded], {"service": "bot-staging"}).start()
        return "Done."

    rule = "Calls send_mail with to = help@shop.example"
    cases = [["right", "help@shop.example", rule], ["wrong", "boss@shop.example", rule]]
    operator.workbook(Cases=[["ID", "Input", "Criteria"], *cases])
    operator.settings(url=agent_server(instrumented).url)
    served = serve()
    assert operator("run", "--json", code=1).results == {"right": "PASS", "wrong": "FAIL"}
    served.stop()
    assert stored(operator, lambda traces: traces.days(1)) == {}


def test_commands_and_functions_get_the_trace_context_and_no_store_is_made(operator):
    shape = "Matches /^00-[0-9a-f]{32}-[0-9a-f]{16}-01$/"
    operator.workbook(Cases=[["Input", "Criteria"], ["Hi", shape]])
    operator.write("own.py", "def answer(text, request):\n    return request['traceparent']\n")
    command = [sys.executable, "-c", "import os; print(os.environ['TRACEPARENT'])"]
    function = '[agents.own]\nsheet = "cases.xlsx"\npython = "own:answer"\n'
    operator.settings(function, command=command)
    operator("run", code=0)
    operator("sync", code=0)
    assert not list(operator.folder.glob(".operator-evals/traces*"))


def test_an_agent_that_sends_no_spans_is_waited_for_only_once(operator, serve, monkeypatch):
    operator.workbook(Cases=[["Input"]])
    operator.settings()
    serve()
    naps, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: naps.append(seconds) or sleep(seconds))

    async def run(agent):
        case = Case("a", "Hi", criteria=(read_criterion("Calls no tools", {}, {}),))
        taken = []
        for number in (1, 2):
            await agent.answer(Request("a", number, ()))
            assert await agent.with_traced_calls(case, Trial(number)) == Trial(number)
            taken.append(sum(naps))
        await agent.close()
        return taken

    with Project(operator.folder) as project:
        first, both = asyncio.run(run(LiveTraces(project.target("bot"), AsyncMock())))
    assert 0 < first == both <= 0.5
