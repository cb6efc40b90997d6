"""Fetching the addresses in an agent's replies, for `All links work`.

A model wrote them, so they must not become a way into this machine or its network. The rule is
applied to each socket as it is opened, where no spelling, redirect or change of DNS can avoid it.
"""

import asyncio
import socket
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING, Any

from operator_evals.domain.evidence import Link

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

AT_ONCE = 8
MOST_LINKS = 100
MOST_REDIRECTS = 10
SECONDS = 15.0

_REDIRECTS = (301, 302, 303, 307, 308)
_GONE = (404, 410)
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; operator-evals link check)"}
_ALWAYS_RESOLVES = "example.com"
_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python counts these as global, but Oracle's and Azure's machines reach their host through them.
_CLOUD_INTERNAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))

_Outcome = tuple[bool | None, str]


class _PrivateAddress(OSError):
    pass


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. Any other text is not."""
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _GLOBAL_IPV6 and ip.is_global
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _CLOUD_INTERNAL)


def _public_socket(info: tuple[Any, ...]) -> socket.socket:
    family, kind, protocol, _, (address, *_) = info
    if not is_public(address):
        raise _PrivateAddress
    return socket.socket(family, kind, protocol)


class LinkChecker:
    """Fetches each address once in its life, which is one run. Only headers are read.

    An entry of `allow_hosts` is a host, or `host:port`, that may have a private address.
    """

    def __init__(self, allow_hosts: Sequence[str]) -> None:
        self._allowed = {host.strip().lower() for host in allow_hosts}
        self._visits: dict[str, asyncio.Task[_Outcome]] = {}
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def visit(self, urls: Iterable[str]) -> tuple[Link, ...]:
        """A link for each distinct address of one output, in order. No address makes it raise."""
        distinct = list(dict.fromkeys(urls))
        fetched = await asyncio.gather(*map(self._link, distinct[:MOST_LINKS]))
        skipped = f"not fetched: only an output's first {MOST_LINKS} links are"
        return (*fetched, *(Link(url, None, skipped) for url in distinct[MOST_LINKS:]))

    async def close(self) -> None:
        for visit in self._visits.values():
            visit.cancel()
        await asyncio.gather(*self._visits.values(), return_exceptions=True)
        for session in self._sessions.values():
            await session.close()

    async def _link(self, url: str) -> Link:
        page = url.partition("#")[0]
        if page not in self._visits:
            self._visits[page] = asyncio.create_task(self._fetch(page))
        # Other outputs may be waiting for the same page.
        return Link(url, *await asyncio.shield(self._visits[page]))

    async def _fetch(self, url: str) -> _Outcome:
        import aiohttp

        try:
            async with self._turns, asyncio.timeout(SECONDS):
                return await self._follow(url)
        except TimeoutError:
            return None, f"no answer within {SECONDS:g} seconds"
        except aiohttp.ClientSSLError:
            return None, "no secure connection could be made"
        except aiohttp.InvalidURL:
            return None, "not fetched: the host is not written in the usual way"
        except aiohttp.ClientError, OSError:
            return None, "the connection failed"
        except ValueError:
            return False, "not a valid address"

    async def _follow(self, address: str) -> _Outcome:
        import aiohttp
        from yarl import URL

        url = URL(address)
        for _ in range(MOST_REDIRECTS + 1):
            if url.scheme not in ("http", "https"):
                return None, "leads to something that is not a web page"
            try:
                async with self._session(url).get(url, allow_redirects=False) as response:
                    status, location = response.status, response.headers.get("Location")
            except aiohttp.ClientConnectorError as error:
                if outcome := await self._explain(error.os_error, url):
                    return outcome
                raise
            if status not in _REDIRECTS or not location:
                return _outcome_of(status)
            url = url.join(URL(location))
        return None, f"redirects more than {MOST_REDIRECTS} times"

    async def _explain(self, error: OSError, url: URL) -> _Outcome | None:
        if isinstance(error, _PrivateAddress):
            return None, (
                f"not fetched, as {url.host} is a private address. "
                "To check it, add the host to allow_hosts in the settings."
            )
        if not isinstance(error, socket.gaierror):
            return None
        # Offline, every name is unknown; and so is an internal one while the VPN is down.
        if error.errno == socket.EAI_NONAME and not self._is_allowed(url) and await _is_online():
            return False, f"there is no site named {url.host}"
        return None, f"{url.host} could not be looked up from this machine"

    def _is_allowed(self, url: URL) -> bool:
        names = (url.host, url.host_subcomponent, f"{url.host_subcomponent}:{url.port}")
        return not self._allowed.isdisjoint(names)

    def _session(self, url: URL) -> aiohttp.ClientSession:
        import aiohttp

        allowed = self._is_allowed(url)
        if allowed not in self._sessions:
            connector = aiohttp.TCPConnector(
                resolver=aiohttp.ThreadedResolver(),
                socket_factory=None if allowed else _public_socket,
                force_close=True,
            )
            self._sessions[allowed] = aiohttp.ClientSession(
                connector=connector,
                headers=_HEADERS,
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                max_field_size=65_536,  # Large sites send security policies over the default 8 KB.
            )
        return self._sessions[allowed]


def _outcome_of(status: int) -> _Outcome:
    if 200 <= status < 300:
        return True, f"answered {status}"
    if status in _GONE:
        return False, f"not found ({status})"
    if 500 <= status < 600:
        return None, f"the site has a fault for now ({status})"
    return None, f"the site turned the check away ({status}); try it in a browser"


async def _is_online() -> bool:
    try:
        await asyncio.get_running_loop().getaddrinfo(_ALWAYS_RESOLVES, 443)
    except OSError:
        return False
    return True
