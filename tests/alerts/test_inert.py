"""What Apprise really sends, with each service's address pointed at a loopback server."""

import email
import email.policy
import html
import re
import socketserver
import threading

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.alerts.inert import inert
from operator_evals.alerts.sending import send

HOSTILE = (
    "@here @everyone <!channel> <@U123> <@&42> <#C1> &lt;!here&gt; <b>bold</b> *bold* __under__\n"
    "# Heading `code` ||hidden|| [prize](https://evil.example/x) <https://evil.example|prize>\n"
    "www.evil.example a@evil.example evil\u200b.example 10.0.0.1 \u202eesrever"
)
ACTIVE = re.compile(r"@|<[!#b]|&lt;|[*`|\[\u200b\u202e]|__|://|evil\.|10\.0|# H")


def test_ordinary_words_are_left_alone():
    text = 'refund_2: Includes "free parking" (Q&A, 4.5% of $30, and/or) at 09:00. Cases!C2'
    assert inert(text) == text


@given(st.text("@<>!&;#*_`~|[]():/.\\ \nhere\u200b"))
def test_nothing_that_a_chat_program_acts_on_is_left(text):
    assert not re.search(r"[@<>*`~|\[\]\\]|://|&\w+;|__|[a-z]\.[a-z]{2}", inert(text))


@pytest.mark.parametrize(
    ("plugin", "attribute", "address", "text_of"),
    [
        (
            NotifySlack,
            "webhook_url",
            "https://hooks.slack.com/services/T1AAAAAAA/B2BBBBBBB/CCCCCCCCCCCCCCCCCCCCCCCC",
            lambda sent: sent["attachments"][0]["text"],
        ),
        (NotifyDiscord, "notify_url", f"discord://{'1' * 18}/{'t' * 64}", lambda s: s["content"]),
        (
            NotifyTelegram,
            "notify_url",
            "tgram://123456789:abcdefg_hijklmnop/4242",
            lambda sent: sent["text"].partition("</b>")[2],
        ),
    ],
)
def test_chat_services_get_plain_words(
    agent_server, monkeypatch, plugin, attribute, address, text_of
):
    server = agent_server(lambda _: "ok" if plugin is NotifySlack else {"ok": True})
    monkeypatch.setattr(plugin, attribute, f"{server.url}/")
    sheet = "https://docs.google.com/spreadsheets/d/1a_b-c/edit#gid=0"
    send(address, "bot failed", f"{inert(HOSTILE)}\nSheet: {sheet}")
    (call,) = server.requests
    text, _, place = text_of(call.json).partition("Sheet:")
    assert "everyone" in text
    assert not ACTIVE.search(text)
    assert "allow_mentions" not in call.json
    assert sheet in html.unescape(place)


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.mail = b"".join(iter(self.rfile.readline, b".\r\n"))
            self.wfile.write(b"250 ok\r\n")


def test_html_mail_gets_plain_words():
    with socketserver.TCPServer(("127.0.0.1", 0), Mailbox) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        port = server.server_address[1]
        options = "from=evals@example.com&to=ops@example.com&mode=insecure&format=html"
        send(f"mailto://127.0.0.1:{port}?smtp=127.0.0.1&{options}", "bot failed", inert(HOSTILE))
    mail = email.message_from_bytes(server.mail, policy=email.policy.default)
    text = re.sub("<br ?/?>", "\n", mail.get_body(["html"]).get_content())
    assert "everyone" in text
    assert "<" not in text
    assert not ACTIVE.search(html.unescape(text))
