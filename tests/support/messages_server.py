"""A loopback Messages API that rejects what the real one rejects, and answers as it is told.

The `claude` fixture starts one and points ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL at it, for this
process and its children. Left alone, it fills any schema, with YES for every verdict.

    claude.answer = lambda asked: asked.verdicts({"tone": "NO"})     # by words in the criterion
    claude.answer = lambda asked: asked.verdicts("NO" if "oops" in asked.output else "YES")
    claude.answer = lambda asked: {"any": "JSON"}                    # or a string, for plain text
    claude.answer = lambda asked: tool_use("lookup_order", order_id="O-42")
    claude.queue(overloaded(), rate_limited(), "prose")              # served first, one a request
    claude.requests[0].criteria

An answer of None is the default one. Faults ask for no wait, so that retries take no time.

A batch stays in progress until `claude.end_batches()`, which answers each of its requests as above,
or with EXPIRED or CANCELED. `claude.on_create` is given each new batch, and may return a `Raw` to
send in place of the reply; `claude.refusals` are served to attempts at a batch, and make none.
"""

import itertools
import json
import random
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.messages_rules import RETIRED, Invalid, check_batch, check_request, require

KEY = "sk-ant-test-0123456789"
_VERSIONS = ("2023-06-01", "2026-10-21")
_LARGEST_REQUEST = 32_000_000
_LARGEST_BATCH = 256_000_000
_BATCHES = "/v1/messages/batches"
_ids = itertools.count(1)


@dataclass
class Reply:
    """A 200. `usage` replaces the counts that the server would work out."""

    content: list
    stop_reason: str = "end_turn"
    usage: dict | None = None


@dataclass
class Raw:
    """Any response at all. A status of 0 drops the connection."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


EXPIRED = Raw(-1, {"type": "expired"})
CANCELED = Raw(-1, {"type": "canceled"})


@dataclass
class Batch:
    """`results` is None until it has ended."""

    requests: list
    headers: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"msgbatch_{next(_ids):024}")
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    results: list | None = None

    def described(self, base_url):
        kinds = [line["result"]["type"] for line in self.results or ()]
        counts = {
            kind: kinds.count(kind) for kind in ("succeeded", "errored", "canceled", "expired")
        }
        return {
            "id": self.id,
            "type": "message_batch",
            "processing_status": "ended" if self.results else "in_progress",
            "request_counts": {"processing": len(self.requests) - len(kinds), **counts},
            "created_at": self.created_at.isoformat(),
            "expires_at": (self.created_at + timedelta(days=1)).isoformat(),
            "results_url": self.results and f"{base_url}{_BATCHES}/{self.id}/results",
        }


def text(words, stop_reason="end_turn", usage=None):
    return Reply([{"type": "text", "text": words}], stop_reason, usage)


def tool_use(name, /, **arguments):
    block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": arguments}
    return Reply([block], "tool_use")


def error(status, kind, message, *, code=None, retry_after=None):
    details = {"details": {"error_code": code}} if code else {}
    body = {"type": "error", "error": {"type": kind, "message": message, **details}}
    return Raw(status, body, {} if retry_after is None else {"retry-after": str(retry_after)})


def overloaded(retry_after=0):
    return error(529, "overloaded_error", "Overloaded", retry_after=retry_after)


def rate_limited(retry_after=0):
    return error(429, "rate_limit_error", "Too many requests", retry_after=retry_after)


def spend_limit():
    return error(429, "rate_limit_error", "Monthly cap", code="enforced_spend_limit_reached")


def bad_key():
    return error(401, "authentication_error", "invalid bearer token")


def invalid(message):
    return error(400, "invalid_request_error", message)


def dropped():
    return Raw(0)


@dataclass
class Asked:
    """One request. `criteria`, `output` and `shown` read the judge's prompt."""

    body: dict
    headers: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return _text_of(self.body.get("system", ""))

    @property
    def text(self):
        """All the words of the messages, tool results included."""
        return _text_of(self.messages)

    @property
    def schema(self):
        return self.body.get("output_config", {}).get("format", {}).get("schema")

    @property
    def criteria(self):
        """The questions put to the judge, in order. Empty for any other kind of request."""
        listed = "".join(self.shown("criteria"))
        return [entry.rstrip("\n") for entry in re.split(r"(?m)^c\d+: ", listed)[1:]]

    @property
    def output(self):
        """The agent's last reply. Empty where the judge is asked about `Applies when`."""
        return "".join(self.shown("agent")[-1:])

    def shown(self, tag):
        """The text in each of the judge's tags of one kind: user, agent, tool-call, facts…"""
        if not (mark := re.match(r"Mark: (\w+)\n", self.text)):
            return []
        name = f"{tag}-{mark[1]}"
        return re.findall(rf"(?s)<{name}(?: [^>]*)?>\n(.*?)\n</{name}>", self.text)

    def verdicts(self, answers="YES"):
        """A judge's reply: one verdict for all, a list in order, or {words in criterion: verdict}.

        A criterion that the dictionary does not mention is YES.
        """
        criteria = self.criteria
        if isinstance(answers, str):
            answers = [answers] * len(criteria)
        elif isinstance(answers, dict):
            answers = [
                next((v for words, v in answers.items() if words.lower() in c.lower()), "YES")
                for c in criteria
            ]
        return {
            f"c{number}": {"evidence": f"The judge found {verdict}.", "verdict": verdict}
            for number, (_, verdict) in enumerate(zip(criteria, answers, strict=True), 1)
        }


class MessagesServer:
    """`requests` holds those that were valid, and `rejected` the message for each of the rest.

    `answer` runs in the request's own thread, so it may block. With `key` None, any key will do.
    """

    def __init__(self):
        self.key = KEY
        self.answer = lambda asked: None
        self.context_tokens = 1_000_000
        self.requests = []
        self.rejected = []
        self.peak_in_flight = 0
        self.batches = []
        self.has_batches = True
        self.on_create = lambda batch: None
        self.refusals = []
        self._in_flight = 0
        self._queued = deque()
        self._cached = set()
        self._crashes = []
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.respond = self._route
        self.base_url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        if self._crashes:
            raise self._crashes[0]

    @property
    def env(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.base_url}

    def queue(self, *answers):
        self._queued.extend(answers)

    def end_batches(self):
        for batch in (batch for batch in self.batches if batch.results is None):
            lines = [
                {"custom_id": each["custom_id"], "result": self._result(batch, each["params"])}
                for each in batch.requests
            ]
            batch.results = random.Random(batch.id).sample(lines, len(lines))

    def _result(self, batch, params):
        response = self._respond("/v1/messages", batch.headers, json.dumps(params).encode("utf-8"))
        if response in (EXPIRED, CANCELED):
            return response.body
        if response.status == 200:
            return {"type": "succeeded", "message": response.body}
        return {"type": "errored", "error": response.body}

    def _route(self, method, path, headers, content):
        address = urlsplit(path)
        if not (self.has_batches and address.path.startswith(_BATCHES)):
            return self._respond(path, headers, content)
        if rejection := self._bad_headers(headers):
            return rejection
        match method, address.path.removeprefix(_BATCHES).split("/")[1:]:
            case "POST", []:
                return self._create(headers, content)
            case "GET", []:
                return self._list(**dict(parse_qsl(address.query)))
            case "GET", [name, *rest] if batch := self._batch(name):
                if not rest:
                    return Raw(200, batch.described(self.base_url))
                if rest == ["results"] and batch.results:
                    return Raw(200, "".join(f"{json.dumps(line)}\n" for line in batch.results))
        return error(404, "not_found_error", "Not found")

    def _batch(self, name):
        return next((batch for batch in self.batches if batch.id == name), None)

    def _create(self, headers, content):
        if self.refusals:
            return self.refusals.pop(0)
        if len(content) > _LARGEST_BATCH:
            return error(413, "request_too_large", "Request exceeds the maximum size")
        if rejection := _bad_body(headers, content, check_batch):
            self.rejected.append(rejection.body["error"]["message"])
            return rejection
        batch = Batch(json.loads(content)["requests"], headers)
        self.batches.append(batch)
        return self.on_create(batch) or Raw(200, batch.described(self.base_url))

    def _list(self, limit="20", after_id=None):
        if not 1 <= int(limit) <= 1000:
            return invalid("limit: out of range")
        rest = self.batches[::-1]
        if after_id:
            rest = rest[rest.index(self._batch(after_id)) + 1 :]
        page = [batch.described(self.base_url) for batch in rest[: int(limit)]]
        first, last = (page[0]["id"], page[-1]["id"]) if page else (None, None)
        more = len(rest) > len(page)
        return Raw(200, {"data": page, "has_more": more, "first_id": first, "last_id": last})

    def _bad_headers(self, headers):
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            return bad_key()
        if headers.get("anthropic-version") not in _VERSIONS:
            return invalid("anthropic-version: header is required")
        return None

    def _respond(self, path, headers, content):
        if rejection := self._rejection(path, headers, content):
            self.rejected.append(rejection.body["error"]["message"])
            return rejection
        asked = Asked(json.loads(content), headers)
        with self._lock:
            self.requests.append(asked)
            answer = self._queued.popleft() if self._queued else self.answer
            self._in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            usage = self._input_usage(asked)
            answer = answer(asked) if callable(answer) else answer
            return answer if isinstance(answer, Raw) else self._message(asked, answer, usage)
        except Exception as crash:  # a fault in the test's own script, raised when the test ends
            self._crashes.append(crash)
            return invalid(f"the test's answer raised {crash!r}")
        finally:
            with self._lock:
                self._in_flight -= 1

    def _rejection(self, path, headers, content):
        if path != "/v1/messages":
            return error(404, "not_found_error", "Not found")
        if rejection := self._bad_headers(headers):
            return rejection
        if len(content) > _LARGEST_REQUEST:
            return error(413, "request_too_large", "Request exceeds the maximum size")
        if rejection := _bad_body(headers, content, check_request):
            return rejection
        body = json.loads(content)
        if body["model"] in RETIRED:
            return error(404, "not_found_error", f"model: {body['model']}")
        if (tokens := len(content) // 4) > self.context_tokens:
            return invalid(f"prompt is too long: {tokens} tokens > {self.context_tokens} maximum")
        return None

    def _input_usage(self, asked):
        """As in the real API, a marked prefix can be read only once a reply has written it."""
        system, rest = len(asked.system) // 4, len(asked.text) // 4
        if "cache_control" not in json.dumps(asked.body.get("system")) or system < 512:
            return {"input_tokens": system + rest}
        kind = "read" if _prefix(asked) in self._cached else "creation"
        return {"input_tokens": rest, f"cache_{kind}_input_tokens": system}

    def _message(self, asked, answer, usage):
        if answer is None:
            answer = _default_answer(asked)
        if not isinstance(answer, Reply):
            answer = text(answer if isinstance(answer, str) else json.dumps(answer))
        if "cache_creation_input_tokens" in usage:
            self._cached.add(_prefix(asked))
        message = {
            "id": f"msg_{next(_ids)}",
            "type": "message",
            "role": "assistant",
            "model": asked.model,
            "content": answer.content,
            "stop_reason": answer.stop_reason,
            "stop_sequence": None,
            "usage": answer.usage or {**usage, "output_tokens": len(str(answer.content)) // 4},
        }
        return Raw(200, message)


class _Http(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Clients hang up in mid-reply whenever a test cancels or kills them."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        content = self.rfile.read(int(headers.get("content-length", 0)))
        response = self.server.respond(self.command, self.path, headers, content)
        if not response.status:
            self.close_connection = True
            return
        is_text = isinstance(response.body, str)
        body = (response.body if is_text else json.dumps(response.body)).encode("utf-8")
        self.send_response(response.status)
        self.send_header("content-type", "text/html" if is_text else "application/json")
        self.send_header("content-length", str(len(body)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def _bad_body(headers, content, check):
    try:
        require(headers.get("content-type") == "application/json", "content-type: not JSON")
        body = json.loads(content.decode("utf-8"))
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode("utf-8")
        check(body)
    except (ValueError, TypeError, KeyError, AttributeError) as problem:
        return invalid(str(problem) if isinstance(problem, Invalid) else repr(problem))
    return None


def _prefix(asked):
    return asked.model, asked.system, json.dumps(asked.schema)


def _text_of(content):
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text_of, content)))
    if isinstance(content, dict):
        return _text_of(content.get("text") or content.get("content", ""))
    return content


def _default_answer(asked):
    if asked.criteria:
        return asked.verdicts()
    return _fill(asked.schema, asked.schema) if asked.schema else "Hello."


def _fill(schema, root):
    if "$ref" in schema:
        _, section, name = schema["$ref"].split("/")
        return _fill(root[section][name], root)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return "YES" if "YES" in schema["enum"] else schema["enum"][0]
    if "anyOf" in schema:
        return _fill(schema["anyOf"][0], root)
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "object":
        return {name: _fill(part, root) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [_fill(schema["items"], root)]
    return {"string": "Some text.", "boolean": True, "null": None}.get(kind, 1)


@pytest.fixture
def claude(monkeypatch):
    with MessagesServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
    # The client asks again without a schema that is rejected, which would hide a faulty one.
    assert not [why for why in server.rejected if why.startswith("output_config.format.schema")]
