"""Measures masking: recall on labelled texts, false alarms on clean ones, and speed.

Usage: python benchmarks/masking.py DATA_FOLDER [--presidio]
"""

import asyncio
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

from operator_evals.privacy.details import PLACEHOLDER
from operator_evals.privacy.names import PresidioNames
from operator_evals.privacy.patterns import Masker

MASKER = Masker(b"benchmark")


def recall(folder, mask):
    """A detail counts as masked when none of its words of two or more characters is left."""
    hidden, total = Counter(), Counter()
    for row in json.loads((folder / "pii-presidio/texts.json").read_text(encoding="utf-8")):
        left = words(PLACEHOLDER.sub(" ", mask(row["full_text"])))
        for span in row["spans"]:
            own = words(span["entity_value"])
            elsewhere = words(row["full_text"]) - own
            total[span["entity_type"]] += 1
            hidden[span["entity_type"]] += not any(left[word] > elsewhere[word] for word in own)
    for kind, number in total.most_common():
        print(f"{kind:18} {hidden[kind]:4} of {number:4}  {hidden[kind] / number:.0%}")


def words(text):
    return Counter(re.findall(r"\w{2,}", text))


def airline_texts(folder):
    texts = {}
    for path in sorted((folder / "tau-bench").glob("gpt-*.json")):
        for run in json.loads(path.read_text(encoding="utf-8")):
            for message in run["traj"]:
                calls = [call["function"]["arguments"] for call in message.get("tool_calls") or ()]
                texts.update(dict.fromkeys(filter(None, [message.get("content"), *calls])))
    return list(texts)


def false_alarms(texts):
    """The airline's records hold emails and dates of birth, and nothing else with a pattern."""
    kinds = Counter(
        found[1:].partition("-")[0]
        for text in texts
        for found in PLACEHOLDER.findall(MASKER.text(text))
    )
    print(f"{len(texts):,} airline texts, {sum(map(len, texts)):,} characters: {dict(kinds)}")


def speed(texts):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    from operator_evals.traces.otlp import PROTOBUF, decode_request

    prose = " ".join(text for text in texts if text[0] not in "[{")
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in range(min(500, len(prose) // 2000)):
        span = spans.add(trace_id=b"t" * 16, span_id=(number + 1).to_bytes(8), name="chat")
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.response.id": f"msg_{number:020x}"}
        for half, (side, role) in enumerate((("input", "user"), ("output", "assistant"))):
            start = number * 2000 + half * 1000
            parts = [{"type": "text", "content": prose[start : start + 1000]}]
            attributes[f"gen_ai.{side}.messages"] = json.dumps([{"role": role, "parts": parts}])
            span.attributes.add(key=f"gen_ai.usage.{side}_tokens").value.int_value = number
        for key, value in attributes.items():
            span.attributes.add(key=key).value.string_value = value
    body, times = request.SerializeToString(), []
    for _ in range(5):
        masker, started = Masker(b"benchmark"), time.process_time()
        for span in decode_request(body, PROTOBUF).spans:
            masker.span(span)
        times.append((time.process_time() - started) / len(spans))
    print(f"decode and mask: {min(times) * 1e6:.0f} µs of CPU for a span with 2 KB of text")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    if "--presidio" in sys.argv:
        names = PresidioNames(MASKER)
        recall(data, lambda text: asyncio.run(names.mask([text]))[0])
    else:
        recall(data, MASKER.text)
        airline = airline_texts(data)
        false_alarms(airline)
        speed(airline)
