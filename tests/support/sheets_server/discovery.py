"""Requests and field masks, held to Google's own description of the API."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path


class Refusal(Exception):
    def __init__(self, message, code=400, status="INVALID_ARGUMENT", reason=None):
        super().__init__(message)
        self.error = {"code": code, "message": message, "status": status}
        if reason:
            kind = "type.googleapis.com/google.rpc.ErrorInfo"
            self.error["details"] = [{"@type": kind, "reason": reason}]


@cache
def document():
    folder = Path(find_spec("googleapiclient").origin).parent / "discovery_cache" / "documents"
    return json.loads((folder / "sheets.v4.json").read_text(encoding="utf-8"))


def check_call(name, query, body):
    """Refuse what `spreadsheets.NAME` does not take, and return the mask for its reply."""
    method = document()["resources"]["spreadsheets"]["methods"][name]
    for parameter in query.keys() - method["parameters"].keys() - document()["parameters"].keys():
        raise Refusal(f'Unknown name "{parameter}": Cannot bind query parameter.')
    if "request" in method:
        _check(body, method["request"], "")
    return mask(query["fields"][0], method["response"]["$ref"]) if "fields" in query else {}


_TYPES = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float)}
_TYPES |= {"array": (list,), "object": (dict,)}


def _check(value, schema, path):
    schema = document()["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if (
        type(value) not in _TYPES[schema["type"]]
        or ("enum" in schema and value not in schema["enum"])
        or (schema.get("format") == "int32" and not -(2**31) <= value < 2**31)
    ):
        raise Refusal(f"Invalid value at '{path}': {value!r:.80}")
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise Refusal("Invalid JSON payload received. Invalid unicode code point.")
    if isinstance(value, list):
        for item in value:
            _check(item, schema["items"], path)
    if isinstance(value, dict):
        for name, item in value.items():
            inner = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
            if not inner:
                raise Refusal(f"Invalid JSON payload received. Unknown name \"{name}\" at '{path}'")
            _check(item, inner, f"{path}.{name}")


@cache
def mask(text, schema):
    """`a(b,c/d)` as `{"a": {"b": {}, "c": {"d": {}}}}`, where `{}` is the whole of a field."""
    tree = {}
    open_groups, node = [tree], tree
    for token in re.findall(r"\w+|\S", text):
        if token == "(":
            open_groups.append(node)
        elif token == ")":
            open_groups.pop()
        elif token == ",":
            node = open_groups[-1]
        elif token not in "./":
            node = node.setdefault(token, {})
    if len(open_groups) != 1 or not tree:
        raise Refusal(f"Invalid field mask: {text}")
    _check_mask(tree, {"$ref": schema})
    return tree


def _check_mask(tree, schema):
    schema = schema.get("items", schema)
    known = document()["schemas"][schema["$ref"]]["properties"] if "$ref" in schema else {}
    for name, inner in tree.items():
        if name not in known:
            raise Refusal(f"Invalid field: {name}")
        _check_mask(inner, known[name])


def select(value, tree):
    """The masked fields, less the zero and empty ones, as Google sends them."""
    if isinstance(value, list):
        return [select(item, tree) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: select(item, tree.get(name, {}))
        for name, item in value.items()
        if (not tree or name in tree) and (item or item == {} or name == "numberValue")
    }


def overlay(old, new, tree):
    """A copy of `old` whose masked fields are those of `new`, or gone where it has none."""
    merged = dict(old)
    for name, inner in tree.items():
        value = overlay(old.get(name, {}), new.get(name, {}), inner) if inner else new.get(name)
        if value is None or value == {}:
            merged.pop(name, None)
        else:
            merged[name] = value
    return merged
