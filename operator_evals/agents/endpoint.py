"""An agent's address and headers: checked once, and kept out of every message."""

import base64
import ipaddress
import re
import urllib.request
from collections.abc import Mapping

from yarl import URL

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.placeholders import PLACEHOLDER
from operator_evals.domain.text import excerpt

TEST_HEADER = "X-Operator-Evals-Test"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SHORTEST_SECRET = 4


class Endpoint:
    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        url = _web_address(address.strip())
        if url is None:
            raise OperatorError(
                "`url` is not a web address. Write it in full, as https://agent.example/run."
            )
        if any(PLACEHOLDER.search(text) for text in (address, *headers.values())):
            raise OperatorError("`url` and `headers` take no {{placeholders}}. Put them in `body`.")
        own = {name.lower(): (name, _header_value(name, value)) for name, value in headers.items()}
        if url.user or url.password:
            if "authorization" in own:
                raise OperatorError(
                    "`url` holds a password and `headers` an Authorization. Remove one of them."
                )
            pair = f"{url.user or ''}:{url.password or ''}".encode()
            own["authorization"] = ("Authorization", f"Basic {base64.b64encode(pair).decode()}")
        usual = {"Content-Type": "application/json", "User-Agent": "operator-evals"}
        self.url = url.with_user(None)
        self.headers = {
            **{name: value for name, value in usual.items() if name.lower() not in own},
            **dict(own.values()),
            TEST_HEADER: "1",
        }
        self.proxy = _proxy_for(self.url)
        values = [value for _, value in own.values()]
        self._secrets = {
            *values,
            *(word for value in values for word in re.split(r"[\s;=]+", value)[1:]),
            *url.query.values(),
            *re.split("[&=]", url.raw_query_string)[1::2],
            url.raw_query_string,
            url.user or "",
            url.password or "",
        }

    def quoted(self, text: str) -> str:
        """The start of what a server said, without any of our secrets that it repeats."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***").replace(secret.replace("/", r"\/"), "***")
        return excerpt(text, 300)

    def may_follow(self, target: URL) -> bool:
        """Only to the same server, which may move us from http to https."""
        here = self.url
        if target.host != here.host or target.user or target.password:
            return False
        ports = (here.scheme, here.port), (target.scheme, target.port)
        return ports[0] == ports[1] or ports == (("http", 80), ("https", 443))


def shown(url: URL) -> str:
    return str(url.with_user(None).with_query(None).with_fragment(None))


def _web_address(text: str) -> URL | None:
    try:
        url = URL(text)
        is_sound = url.scheme in ("http", "https") and url.host and " " not in url.host
    except ValueError:
        return None
    return url if is_sound else None


def _header_value(name: str, value: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise OperatorError(
            "A name in `headers` has a space, a colon or the like. "
            'Write headers = { Authorization = "Bearer ${AGENT_TOKEN}" }.'
        )
    if not value.strip().replace("\t", " ").isprintable():
        raise OperatorError(
            f"The header {name} holds a line break or an invisible character. Remove it."
        )
    return value.strip()


def _proxy_for(url: URL) -> URL | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    host = url.host or ""
    if not address or _is_this_machine(host) or urllib.request.proxy_bypass(f"{host}:{url.port}"):
        return None
    proxy = _web_address(address if "://" in address else f"http://{address}")
    if proxy is None:
        raise OperatorError(
            f"The proxy for {shown(url)} is not an HTTP proxy. "
            f"Set {url.scheme.upper()}_PROXY to one, or add {host} to NO_PROXY."
        )
    return proxy


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
