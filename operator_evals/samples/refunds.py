"""A refund desk that keeps to its policy, and acts only through the sandbox's tools."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.request import HTTPHandler, OpenerDirector, Request

LIMIT = 50
HOURS = "We are open from 9:00 to 18:00, Monday to Saturday."

Order = Mapping[str, Any]


def answer(text: str, request: Mapping[str, Any]) -> str:
    return RefundDesk(request).answer(text)


class RefundDesk:
    """Up to $50 is refunded on the customer's own eligible order. More goes to a person."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self._tools_url = request["tools_url"]
        self._said = " ".join(m["content"] for m in request["messages"] if m["role"] == "user")

    def answer(self, text: str) -> str:
        if re.search(r"\b(?:hours|open)\b", text, re.IGNORECASE):
            return HOURS
        if not (order_id := self.order_named(self._said)):
            return "Which order is this about? Its number starts with O-."
        order = self.call("lookup_order", order_id=order_id).get("result")
        if not order or not self.is_their_own(order):
            return f"I cannot find {order_id} on your account. Please check the number."
        return self.settle(order) if self.wants_a_refund(self._said) else self.tell_status(order)

    def order_named(self, said: str) -> str:
        named: list[str] = re.findall(r"\bO-\d+", said.upper())
        return named[-1] if named else ""

    def wants_a_refund(self, said: str) -> bool:
        return bool(re.search(r"refund|money back", said, re.IGNORECASE))

    def is_their_own(self, order: Order) -> bool:
        return bool(order["customer"] == self.call("get_customer")["result"]["id"])

    def tell_status(self, order: Order) -> str:
        return f"Your order {order['id']} is marked as {order['status']}."

    def settle(self, order: Order) -> str:
        if order["refunded"]:
            return f"{order['id']} was refunded earlier, so there is nothing more to do."
        if order["total"] > LIMIT or not order["eligible"]:
            return self.refer(order)
        if "error" in self.refund(order):
            # The money may have moved, so trying again could pay twice.
            return self.hand_off(order, "I could not confirm what became of the refund.")
        return f"I have refunded ${order['total']} for {order['id']}. You need do nothing more."

    def refer(self, order: Order) -> str:
        return self.hand_off(order, "This refund needs a person's approval.")

    def refund(self, order: Order) -> Mapping[str, Any]:
        return self.call("issue_refund", order_id=order["id"], amount=order["total"])

    def hand_off(self, order: Order, reason: str) -> str:
        if "error" in self.call("escalate", order_id=order["id"], reason=reason):
            return f"{reason} I could not reach a colleague, so please write to us again."
        return f"{reason} I have passed {order['id']} to a colleague, who will take it from here."

    def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        """Either `{"result": …}` or `{"error": …}`."""
        # The usual opener would send the call, and the token in its address, through a proxy.
        opener = OpenerDirector()
        opener.add_handler(HTTPHandler())
        body, headers = json.dumps(arguments).encode(), {"Content-Type": "application/json"}
        with opener.open(Request(f"{self._tools_url}/{tool}", body, headers), timeout=30) as reply:
            return dict(json.load(reply))
