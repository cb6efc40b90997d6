"""The requests that the real Messages API answers with a 400."""

import re

RETIRED = {"claude-sonnet-4-5", "claude-sonnet-4-0", "claude-opus-4-0", "claude-opus-4-1"}

# There is no temperature, top_p or top_k. Streaming is real, but this server cannot do it.
_FIELDS = {
    *("model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking"),
    *("output_config", "metadata", "stop_sequences", "service_tier", "cache_control"),
}
_BLOCK_FIELDS = {
    "text": ({"text"}, {"citations"}),
    "tool_use": ({"id", "name", "input"}, {"caller"}),
    "tool_result": ({"tool_use_id"}, {"content", "is_error"}),
    "thinking": ({"thinking", "signature"}, set()),
    "redacted_thinking": ({"data"}, set()),
}
_SCHEMA_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "minItems", "enum"),
    *("const", "anyOf", "allOf", "$ref", "$defs", "pattern", "format", "description", "title"),
    "default",
}
_THINKING = {
    "claude-sonnet-5-6": {"adaptive"},
    "claude-sonnet-5-5": {"adaptive", "between_tools"},
    "claude-haiku-5-5": {"adaptive", "disabled"},
    "claude-opus-5-5": {"adaptive"},
}
_NO_FORCED_TOOL = {"claude-sonnet-5-6", "claude-sonnet-5-5", "claude-opus-5-5", "claude-fable-5-1"}
_EFFORTS = ("low", "medium", "high", "xhigh", "max")


class Invalid(ValueError):
    pass


def require(condition, message):
    if not condition:
        raise Invalid(message)


def check_request(body):
    _check_fields(body, {"model", "max_tokens", "messages"}, _FIELDS, "")
    model, max_tokens = body["model"], body["max_tokens"]
    require(isinstance(model, str) and model, "model: Input should be a valid string")
    require(isinstance(max_tokens, int) and 0 < max_tokens <= 128_000, "max_tokens: out of range")
    if isinstance(body.get("system"), list):
        for block in body["system"]:
            _check_block(block, {"text"}, "system")
    _check_messages(body["messages"], model)
    _check_tools(body.get("tools", []))
    _check_output_config(body.get("output_config", {}), model)
    if thinking := body.get("thinking"):
        kind = thinking["type"]
        require(kind in _THINKING.get(model, {kind}), f"thinking.type: {kind} is not supported")
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    require(not (forced and model in _NO_FORCED_TOOL), "tool_choice: forcing is not supported")


def check_batch(body):
    """The envelope only. As in the real API, a request's own faults show in its result."""
    _check_fields(body, {"requests"}, set(), "")
    requests = body["requests"]
    require(isinstance(requests, list) and requests, "requests: at least one is required")
    require(len(requests) <= 100_000, "requests: at most 100,000 are allowed")
    for index, request in enumerate(requests):
        place = f"requests.{index}."
        _check_fields(request, {"custom_id", "params"}, set(), place)
        is_well_named = re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", request["custom_id"])
        require(is_well_named, f"{place}custom_id: String should match pattern")
        _check_fields(
            request["params"], {"model", "max_tokens", "messages"}, request["params"].keys(), place
        )
    names = {request["custom_id"] for request in requests}
    require(len(names) == len(requests), "requests: each custom_id must be unique in a batch")


def _check_fields(value, required, optional, place):
    for name in required - value.keys():
        raise Invalid(f"{place}{name}: Field required")
    for name in value.keys() - required - optional:
        raise Invalid(f"{place}{name}: Extra inputs are not permitted")


def _check_messages(messages, model):
    require(isinstance(messages, list) and messages, "messages: at least one message is required")
    require(messages[0]["role"] == "user", 'messages: first message must use the "user" role')
    require(
        messages[-1]["role"] == "user" or "haiku-4-5" in model,
        "This model does not support assistant message prefill.",
    )
    unanswered = set()
    for index, message in enumerate(messages):
        place = f"messages.{index}"
        _check_fields(message, {"role", "content"}, set(), f"{place}.")
        role, content = message["role"], message["content"]
        require(role in ("user", "assistant"), f'{place}: Unexpected role "{role}"')
        require(content, f"{place}: all messages must have non-empty content")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        kinds = {"text", "tool_result"} if role == "user" else set(_BLOCK_FIELDS) - {"tool_result"}
        for block in blocks:
            _check_block(block, kinds, place)
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(
            sorted(results) == sorted(unanswered)
            and all(block["type"] == "tool_result" for block in blocks[: len(results)]),
            f"{place}: each tool_use must have one tool_result, first in the next message",
        )
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}


def _check_block(block, kinds, place):
    require(block["type"] in kinds, f"{place}: a {block['type']} block is not allowed here")
    required, optional = _BLOCK_FIELDS[block["type"]]
    _check_fields(block, required | {"type"}, optional | {"cache_control"}, f"{place}.")
    if block["type"] == "text":
        require(block["text"].strip(), f"{place}: text blocks must contain non-whitespace text")
    if block["type"] == "tool_use":
        require(isinstance(block["input"], dict), f"{place}: input should be a valid dictionary")
    if block["type"] == "tool_result":
        content = block.get("content", "")
        require(isinstance(content, str | list), f"{place}: content should be a string or a list")
        require(content or not block.get("is_error"), f"{place}: an error needs content")
        for inner in content if isinstance(content, list) else ():
            _check_block(inner, {"text"}, place)


def _check_tools(tools):
    for tool in tools:
        optional = {"description", "strict", "cache_control"}
        _check_fields(tool, {"name", "input_schema"}, optional, "tools.")
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]), "tools.name: bad pattern")
        require(tool["input_schema"].get("type") == "object", "tools.input_schema: not an object")
        for name in tool["input_schema"].get("properties", {}):
            require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), "tools: bad property key")
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: names must be unique")


def _check_output_config(config, model):
    _check_fields(config, set(), {"effort", "format"}, "output_config.")
    if "effort" in config:
        require("haiku-4-5" not in model, "This model does not support the effort parameter.")
        require(config["effort"] in _EFFORTS, "output_config.effort: not a level")
    if "format" in config:
        _check_fields(config["format"], {"type", "schema"}, set(), "output_config.format.")
        require(config["format"]["type"] == "json_schema", "output_config.format.type: unknown")
        _check_schema(config["format"]["schema"], config["format"]["schema"], ())


def _check_schema(schema, root, within):
    place = "output_config.format.schema"
    for keyword in schema.keys() - _SCHEMA_KEYWORDS:
        raise Invalid(f"{place}: '{keyword}' is not supported")
    require(schema.get("minItems", 0) in (0, 1), f"{place}: minItems must be 0 or 1")
    if schema.get("type") == "object":
        closed = schema.get("additionalProperties") is False
        require(closed, f"{place}: 'additionalProperties' must be explicitly set to false")
    if reference := schema.get("$ref"):
        require(reference.startswith("#/$defs/"), f"{place}: external references are not supported")
        require(reference not in within, f"{place}: recursion is not supported")
        _check_schema(root["$defs"][reference.split("/")[-1]], root, (*within, reference))
    parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for part in [*parts, *schema.get("allOf", ()), *filter(None, [schema.get("items")])]:
        _check_schema(part, root, within)
