"""Finding web addresses in prose, Markdown and HTML."""

import re

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_NEVER = r"\s<>\"`“”„‘’«»‹›|\\^{}()\[\]–—…\u200b\u3000-\u303f\uff00-\uff65"
_EMOJI = "\u2190-\u2bff\U0001f000-\U0001faff"
# Round brackets belong to an address only in pairs, and square ones only in a query's names.
# Chinese, Japanese and Korean prose runs on after an address with no space.
_REST = (
    rf"(?:(?![,;]https?://|(?<=[a-z0-9])[{_CJK}])[^{_NEVER}{_EMOJI}]"
    rf"|\([^{_NEVER}]*+\)|\[\w*+\](?:\[\w*+\]){{0,5}}=)"
)
_URL = rf"(?i:https?://(?:\[[0-9a-f:.]{{2,45}}\]|(?=[^\W_])){_REST}*+)"
_WITHOUT_SCHEME = (
    rf"(?i:(?<![a-z0-9.@/-])(?:[a-z0-9-]++\.)++[a-z]{{2,24}}(?::\d{{1,5}})?/{_REST}*+)"
)
_SITE = r"(?i:(?<![\w.@/=-])(?:[a-z0-9-]++\.(?=[a-z0-9]))++[a-z]{2,24}+(?![\w@/-]))"
_CLOSING_PUNCTUATION = ".,;:!?'*~"


def urls_in(text: str) -> list[str]:
    """Each http(s) address, once, in order. A Markdown link gives its target, not its label."""
    return _found(_URL, text)


def addresses_in(text: str) -> list[str]:
    """As `urls_in`, and also pages written with no scheme, such as `example.com/tickets`."""
    return _found(f"{_URL}|{_WITHOUT_SCHEME}", text) if "/" in text else []


def sites_in(text: str) -> list[str]:
    """Each site that is named with no scheme and no page, such as `example.com`."""
    return _found(_SITE, text)


def without_addresses(text: str) -> str:
    """The text with a word for each address. The punctuation that follows one stays."""

    def word(address: re.Match[str]) -> str:
        return "link" + address[0][len(address[0].rstrip(_CLOSING_PUNCTUATION)) :]

    return re.sub(f"{_URL}|{_WITHOUT_SCHEME}", word, text) if "/" in text else text


def is_address(text: str) -> bool:
    return "/" in text and re.fullmatch(f"{_URL}|{_WITHOUT_SCHEME}", text) is not None


def same_address(wanted: str, found: str) -> bool:
    """Scheme and host may differ in case, but the path may not. No scheme stands for either.

    A slash at the end of the path makes no difference.
    """
    scheme, host, path = _parts(wanted)
    found_scheme, found_host, found_path = _parts(found)
    hosts = (host,) if scheme else (host, f"www.{host}")
    return scheme in ("", found_scheme) and found_host in hosts and found_path == path


def is_under(wanted: str, found: str) -> bool:
    """Whether `found` is that page or one below it, with or without `www.`."""
    scheme, host, _ = _parts(wanted)
    found_scheme, found_host, _ = _parts(found)
    is_same_site = host.removeprefix("www.") in _names(found_host.removeprefix("www."))
    # To ban `http://` may be to ask for `https://`.
    is_secured = (scheme, found_scheme) == ("http://", "https://")
    return is_same_site and not is_secured and _is_path_under(wanted, found)


def may_be_under(wanted: str, found: str) -> bool:
    """As `is_under`, but with any scheme, and on a subdomain too."""
    site = "." + _parts(wanted)[1].removeprefix("www.")
    is_within = any(f".{name}".endswith(site) for name in _names(_parts(found)[1]))
    return is_within and _is_path_under(wanted, found)


def _names(host: str) -> tuple[str, str]:
    return host, re.sub(r":\d+$", "", host)


def _is_path_under(wanted: str, found: str) -> bool:
    path, found_path = _parts(wanted)[2], _parts(found)[2]
    return not path or (found_path.startswith(path) and found_path[len(path) :][:1] in "/?#&")


def _found(pattern: str, text: str) -> list[str]:
    addresses = []
    for match in re.finditer(pattern, text):
        if text.startswith("](", match.end()):
            continue
        # An address may end in an underscore, unless one also opened it as emphasis.
        emphasis = "_" if text[match.start() - 1 : match.start()] == "_" else ""
        addresses.append(match[0].rstrip(_CLOSING_PUNCTUATION + emphasis).replace("&amp;", "&"))
    return list(dict.fromkeys(addresses))


def _parts(address: str) -> tuple[str, str, str]:
    trimmed = address.rstrip(_CLOSING_PUNCTUATION)
    scheme, host, path = re.findall(r"(?is)^(https?://)?([^/?#]*)/?(.*)", trimmed)[0]
    return scheme.lower(), host.lower(), re.sub(r"^([^?#]*?)/(?=[?#]|$)", r"\1", path)
