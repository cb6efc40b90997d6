import asyncio
import json

import pytest
from support import messages_server as api

from operator_evals.claude.client import Claude
from operator_evals.domain.errors import ModelError, OperatorError
from operator_evals.domain.settings import JudgeSettings
from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.names import ClaudeNames, PresidioNames, presidio_is_installed
from operator_evals.privacy.patterns import Masker

MASKER = Masker(b"key")


class Lister:
    """Lists those of its names and addresses that it is shown, and its inventions regardless."""

    def __init__(self, names=(), addresses=(), invented=()):
        self.known = {"names": names, "addresses": addresses}
        self.invented = invented
        self.shown = []

    async def fill_in(self, prompt, schema, read):
        text = " ".join(json.loads(prompt.messages[0]["content"])["texts"])
        self.shown.append(text)
        reply = {
            key: [entry for entry in each if entry in text] for key, each in self.known.items()
        }
        reply["names"] += self.invented
        try:
            return read(reply)
        except ValueError as fault:
            raise ModelError(str(fault)) from None


def masked(model, *texts):
    return asyncio.run(ClaudeNames(model, MASKER).mask(texts))


def kinds(text):
    return PLACEHOLDER.sub(lambda found: f"<{found[0][1:-8]}>", text)


def test_each_part_of_a_name_is_masked_in_every_text():
    texts = ("I am Will Baker, order O-42.", "BAKER will call Will at the bakery: will_baker_12")
    first, second = masked(Lister(["Will Baker"]), *texts)
    assert kinds(first) == "I am <name> <name>, order O-42."
    assert kinds(second) == "<name> will call <name> at the bakery: <name>_<name>_12"
    assert PLACEHOLDER.findall(first) == PLACEHOLDER.findall(second)[1::-1]


def test_an_address_is_masked_whole_and_in_parts_but_its_number_stays_an_amount():
    model = Lister(addresses=["30 High Street, Leeds"])
    texts = masked(model, "Send it to 30 High Street, Leeds.", "Refund 30 to 30 high  street")
    assert list(map(kinds, texts)) == ["Send it to <address>.", "Refund 30 to <address>"]


def test_names_behind_json_escapes_are_found():
    (text,) = masked(Lister(["Zoë"]), json.dumps({"note": "Hi\nZoë", "amount": 30}))
    assert json.loads(kinds(text)) == {"note": "Hi\n<name>", "amount": 30}


def test_claude_never_sees_a_detail_that_has_a_pattern():
    model = Lister()
    assert kinds(masked(model, "buyer@example.com")[0]) == "<email>"
    assert "buyer" not in model.shown[0]


def test_a_long_text_is_searched_to_its_end():
    model = Lister(["Baker"])
    assert "Baker" not in masked(model, "word " * 5000 + "Baker")[0]
    assert len(model.shown) == 3


def test_a_respelled_name_is_a_fault_and_no_text_is_passed_on():
    with pytest.raises(ModelError):
        masked(Lister(invented=["Zoe"]), "I am Zoë")


def test_the_real_client_asks_again_for_a_list_that_does_not_match(claude, monkeypatch):
    for name, value in claude.env.items():
        monkeypatch.setenv(name, value)
    claude.queue(*(api.text(json.dumps({"names": [n], "addresses": []})) for n in ("Zoe", "Zoë")))

    async def mask():
        client = Claude(JudgeSettings())
        try:
            return await ClaudeNames(client.model(), MASKER).mask(["I am Zoë"])
        finally:
            await client.close()

    assert kinds(asyncio.run(mask())[0]) == "I am <name>"


@pytest.mark.skipif(presidio_is_installed(), reason="Presidio is installed")
def test_a_missing_presidio_names_the_install_command():
    with pytest.raises(OperatorError, match="pip install presidio-analyzer"):
        PresidioNames(MASKER)


@pytest.mark.skipif(not presidio_is_installed(), reason="Presidio is not installed")
def test_presidio_masks_names_and_streets_without_the_network(monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    text = "My name is John Smith. Send order O-42 to 12 Elm Street, or to buyer@example.com."
    (result,) = asyncio.run(PresidioNames(MASKER).mask([text]))
    assert kinds(result) == "My name is <name> <name>. Send order O-42 to <address>, or to <email>."
