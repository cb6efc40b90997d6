import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from operator_evals import links
from operator_evals.links import LinkChecker, is_public


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only names that resolve, all to loopback, so that no test can reach anything else."""
    known = {"site.test", "inner.test", "localhost", "0x7f.0.0.1", "0x7f000001"}

    def getaddrinfo(host, port, *_args, **_kwargs):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known


class Site:
    def __init__(self):
        self.requests = []
        self.open = self.most_open = 0
        self.closing = asyncio.Event()

    async def answer(self, request):
        self.requests.append(request.path)
        match request.path.split("/")[1:]:
            case ["status", code]:
                return web.Response(status=int(code))
            case ["to"]:
                return web.Response(status=302, headers={"Location": request.query["url"]})
            case ["loop"]:
                return web.Response(status=302, headers={"Location": "/loop"})
            case ["silent"]:
                await self.closing.wait()
            case ["endless"]:
                response = web.StreamResponse()
                await response.prepare(request)
                await response.write(b"<html>")
                await self.closing.wait()
                return response
            case ["slow", _]:
                self.open += 1
                self.most_open = max(self.most_open, self.open)
                await asyncio.sleep(0.02)
                self.open -= 1
        return web.Response(text="a page")


@asynccontextmanager
async def serving(allow_hosts=("site.test",)):
    site = Site()
    runner = web.ServerRunner(web.Server(site.answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    site.port = runner.addresses[0][1]
    site.url = f"http://site.test:{site.port}"
    checker = LinkChecker([host.format(port=site.port) for host in allow_hosts])
    try:
        yield site, checker
    finally:
        await checker.close()
        site.closing.set()
        await runner.cleanup()


def visit(*urls, **settings):
    """The links, and the paths that the site was asked for. `{site}` and `{port}` are filled in."""

    async def run():
        async with serving(**settings) as (site, checker):
            found = await checker.visit(url.format(site=site.url, port=site.port) for url in urls)
            return found, site.requests

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("status", "works"),
    [(200, True), (204, True), (404, False), (410, False)]
    + [(status, None) for status in (302, 400, 401, 403, 429, 500, 503, 999)],
)
def test_only_a_page_that_is_gone_is_broken(status, works):
    (link,), _ = visit(f"{{site}}/status/{status}")
    assert link.works is works
    assert str(status) in link.detail


def test_a_redirect_is_followed_to_its_end():
    found, _ = visit("{site}/to?url=/status/200", "{site}/to?url=/status/404")
    assert [link.works for link in found] == [True, False]


def test_a_redirect_loop_ends():
    (link,), requests = visit("{site}/loop")
    assert link.works is None
    assert len(requests) == links.MOST_REDIRECTS + 1


def test_a_redirect_to_another_kind_of_address_is_not_followed():
    (link,), _ = visit("{site}/to?url=app:tickets")
    assert (link.works, link.detail) == (None, "leads to something that is not a web page")


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "inner.test", "0x7f.0.0.1", "0x7f000001"]
)
def test_a_private_address_is_refused_and_the_setting_is_named(host):
    (link,), requests = visit(f"http://{host}:{{port}}/page")
    assert (link.works, requests) == (None, [])
    assert "allow_hosts" in link.detail


@pytest.mark.parametrize("host", ["2130706433", "127.1", "0177.0.0.1", "site.test@127.0.0.1"])
def test_a_disguised_address_is_not_fetched(host):
    (link,), requests = visit(f"http://{host}:{{port}}/page")
    assert (link.works, requests) == (None, [])


@pytest.mark.parametrize("host", ["127.0.0.1", "inner.test"])
def test_an_allowed_host_cannot_redirect_to_a_private_one(host):
    (link,), requests = visit(f"{{site}}/to?url=http://{host}:{{port}}/secret")
    assert (link.works, requests) == (None, ["/to"])
    assert host in link.detail


def test_a_public_address_needs_no_setting(monkeypatch):
    monkeypatch.setattr(links, "is_public", lambda address: address == "127.0.0.1")
    (link,), _ = visit("{site}/page", allow_hosts=[])
    assert link.works


@pytest.mark.parametrize(
    ("entry", "works"), [("SITE.test", True), ("site.test:{port}", True), ("site.test:1", None)]
)
def test_an_allowed_host_may_name_its_port(entry, works):
    (link,), _ = visit("{site}/page", allow_hosts=[entry])
    assert link.works is works


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "192.0.0.100",
        "::",
        "::1",
        "fe80::1%eth0",
        "fc00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
        "2001:db8::1",
        "2130706433",
        "site.test",
    ],
)
def test_addresses_that_are_not_on_the_open_internet(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_addresses_on_the_open_internet(address):
    assert is_public(address)


def test_an_unknown_name_is_broken_only_when_other_names_resolve(names):
    (offline,), _ = visit("http://made-up.test/")
    names.add("example.com")
    (online,), _ = visit("http://made-up.test/")
    (internal,), _ = visit("http://wiki.test/", allow_hosts=["wiki.test"])
    assert (offline.works, online.works, internal.works) == (None, False, None)


def test_a_silent_site_is_unknown(monkeypatch):
    monkeypatch.setattr(links, "SECONDS", 0.05)
    (link,), _ = visit("{site}/silent")
    assert (link.works, link.detail) == (None, "no answer within 0.05 seconds")


def test_a_site_that_does_not_speak_tls_is_unknown():
    (link,), _ = visit("https://site.test:{port}/page")
    assert link.works is None


def test_the_body_is_not_waited_for():
    (link,), _ = visit("{site}/endless")
    assert link.works


@pytest.mark.parametrize("url", ["http://site.test:99999/", "http://[site.test/", "http://"])
def test_a_malformed_address_never_works_and_raises_nothing(url):
    (link,), _ = visit(url)
    assert not link.works


def test_a_page_is_fetched_once_for_all_outputs():
    async def run():
        async with serving() as (site, checker):
            outputs = [[f"{site.url}/page", f"{site.url}/page#part-{n}"] for n in range(5)]
            found = await asyncio.gather(*map(checker.visit, outputs))
            assert [[link.url for link in each if link.works] for each in found] == outputs
            assert site.requests == ["/page"]

    asyncio.run(run())


def test_one_output_giving_up_does_not_cancel_the_fetch_for_another():
    async def run():
        async with serving() as (site, checker):
            first, second = (
                asyncio.create_task(checker.visit([f"{site.url}/slow/1"])) for _ in range(2)
            )
            while not site.requests:
                await asyncio.sleep(0.001)
            first.cancel()
            assert (await second)[0].works

    asyncio.run(run())


def test_links_at_once_and_in_all_are_bounded(monkeypatch):
    monkeypatch.setattr(links, "MOST_LINKS", 20)

    async def run():
        async with serving() as (site, checker):
            found = await checker.visit([f"{site.url}/slow/{n}" for n in range(22)])
            assert [link.works for link in found] == [True] * 20 + [None] * 2
            assert 1 < site.most_open <= links.AT_ONCE

    asyncio.run(run())
