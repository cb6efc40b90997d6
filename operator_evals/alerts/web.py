"""The HTTP request of a hook or a heartbeat."""

import json
from collections.abc import Mapping
from typing import Any

from operator_evals.domain.placeholders import fill_leniently
from operator_evals.domain.settings import WebRequest


def call(request: WebRequest, facts: Mapping[str, str], seconds: float) -> str:
    """What went wrong, if anything. It quotes neither the address nor the server's answer.

    `facts` fill the `{{placeholders}}` in the body, and are the body where none is given.
    """
    import httpx2

    method = request.method.upper()
    try:
        kind, content = _content(request, facts)
        headers = httpx2.Headers({"User-Agent": "operator-evals", "Content-Type": kind})
        headers.update(request.headers)
        with httpx2.stream(
            method,
            request.url,
            headers=headers,
            content=None if method == "GET" else content,
            timeout=seconds,
        ) as response:
            status = response.status_code
    except httpx2.TimeoutException:
        return f"got no answer in {seconds:g} seconds."
    except httpx2.NetworkError:
        return "could not reach its address."
    except httpx2.HTTPError, httpx2.InvalidURL, ValueError, TypeError:
        return "could not be sent. Check its address, headers and body."
    if 300 <= status < 400:
        # Following it could hand our headers to another server, or pass a sign-in page for success.
        return f"was redirected (HTTP {status}). Use the final address."
    return "" if status < 300 else f"was answered with HTTP {status}."


def _content(request: WebRequest, facts: Mapping[str, str]) -> tuple[str, str]:
    body: Any = dict(facts) if request.body is None else request.body
    if isinstance(body, str):
        try:
            is_json = isinstance(decoded := json.loads(body), dict | list)
        except ValueError:
            is_json = False
        if not is_json:
            return "text/plain; charset=utf-8", _filled(body, facts)
        body = decoded
    return "application/json", json.dumps(body if request.body is None else _filled(body, facts))


def _filled(value: Any, facts: Mapping[str, str]) -> Any:
    """Filled after the JSON is read, so that no reason can change its structure."""
    if isinstance(value, dict):
        return {key: _filled(item, facts) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, facts) for item in value]
    if isinstance(value, str):
        return fill_leniently(value, facts)
    return value
