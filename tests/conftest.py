import os

import pytest
from hypothesis import settings

pytest_plugins = [
    "support.agent_server",
    "support.books",
    "support.command",
    "support.messages_server",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch):
    """A developer's own keys and proxies never reach a test."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GOOGLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
