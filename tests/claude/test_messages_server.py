"""Other tests are worth only as much as this server is strict."""

import json
from http.client import HTTPConnection

import pytest
from support.messages_server import KEY, MessagesServer

USER = {"role": "user", "content": "Hi"}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "1"}]}


@pytest.fixture(scope="module")
def post():
    def status(changes, headers=None):
        body = {"model": "claude-sonnet-5-6", "max_tokens": 9, "messages": [USER], **changes}
        usual = {
            "authorization": f"Bearer {KEY}",
            "anthropic-version": "2026-10-21",
            "content-type": "application/json",
        }
        link = HTTPConnection(server.base_url.removeprefix("http://"))
        link.request("POST", "/v1/messages", json.dumps(body), usual | (headers or {}))
        found = link.getresponse().status
        link.close()
        return found

    with MessagesServer() as server:
        yield status


def with_schema(schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def test_a_sound_conversation_is_accepted(post):
    assert post({"messages": [USER, CALL, RESULT]}) == 200


def test_the_key_and_the_version_are_needed(post):
    assert post({}, {"authorization": "", "x-api-key": KEY}) == 401
    assert post({}, {"anthropic-version": ""}) == 400


@pytest.mark.parametrize(
    "changes",
    [
        {"temperature": 0},
        {"thinking": {"type": "disabled"}},
        {"tool_choice": {"type": "any"}},
        {"model": "claude-haiku-4-5", "output_config": {"effort": "low"}},
        {"messages": [USER, {"role": "assistant", "content": "{"}]},
        {"messages": [{"role": "assistant", "content": "Hi"}, USER]},
        {"messages": [{"role": "user", "content": " "}]},
        {"messages": [{"role": "user", "content": "\ud83d"}]},
        {"messages": [USER, CALL, USER]},
        {"messages": [RESULT]},
        {"system": [{"type": "text", "text": ""}]},
        {"tools": [{"name": "look up", "input_schema": {"type": "object"}}]},
        with_schema({"type": "object", "properties": {}}),
        with_schema({"type": "string", "maxLength": 9}),
        with_schema({"$ref": "#/$defs/a", "$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}),
    ],
)
def test_what_the_real_api_rejects_is_rejected(post, changes):
    assert post(changes) == 400
