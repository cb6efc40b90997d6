"""An agent that can be broken, a webhook that takes its alerts, and a clock that can be moved."""

from datetime import UTC, datetime, timedelta

import time_machine
from click.testing import CliRunner

from operator_evals.cli.main import main
from support.command import Ran

CASES = [
    ["ID", "Input", "Criteria"],
    ["parking", "Is there parking?", 'Includes "free parking"'],
    ["greeting", "Hello", "Under 200 words"],
]
GOOD, BROKEN = "Yes, there is free parking.", "No idea, I am sorry."


class Unattended:
    """Calling it runs a command in this process, `days` after a Friday, so that time can pass."""

    def __init__(self, operator, agent_server):
        self.operator = operator
        self.reply = GOOD
        self.days = 0
        self.agent = agent_server(lambda _: self.reply)
        self.webhook = agent_server(lambda _: "ok")
        self._shift = datetime(2027, 1, 1, 10, tzinfo=UTC) - datetime.now(UTC)
        operator.workbook(Cases=CASES)
        self.settings()

    def settings(self, more="", **changes):
        usual = {
            "url": self.agent.url,
            "notify": self.webhook.url.replace("http", "json"),
            "schedule": "monday 09:00",
            "timezone": "UTC",
            "confirm_after": 0,
        }
        chosen = {key: value for key, value in (usual | changes).items() if value is not None}
        self.operator.settings(more, **chosen)

    def __call__(self, *arguments, code=None):
        words = [*arguments, "--settings", str(self.operator.folder)]
        with time_machine.travel(datetime.now(UTC) + self._shift + timedelta(self.days)):
            result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert code in (None, result.exit_code), result.output
        return Ran(result.exit_code, result.stdout, result.stderr)

    def due(self, days, code=None):
        self.days = days
        return self("run", "--due", code=code)

    @property
    def runs(self):
        """How many times the agent has been run on its cases."""
        return len(self.agent.requests) / len(CASES[1:])

    @property
    def titles(self):
        return [call.json["title"] for call in self.webhook.requests]

    @property
    def message(self):
        return self.webhook.requests[-1].json["message"]
