"""Results in the JUnit XML that CI systems show."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lxml import etree

from operator_evals.domain.outcome import Outcome
from operator_evals.domain.verdicts import Result

Test = tuple[str, Result, str]
"""A name, its result and the reason."""

_ELEMENTS = {Result.FAIL: "failure", Result.ERROR: "error"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, outcomes: Iterable[Outcome]) -> None:
    suites = []
    for outcome in outcomes:
        tests = [(case.id, case.result, case.why) for run in outcome.runs for case in run.cases]
        tests += (("set-up", Result.ERROR, error) for error in outcome.errors)
        suites.append((outcome.agent, tests))
    write_suites(path, suites)


def write_suites(path: Path, suites: Iterable[tuple[str, Sequence[Test]]]) -> None:
    """What waits for a person or for evidence is shown as skipped, never as passed."""
    root = etree.Element("testsuites", name="operator-evals")
    for title, tests in suites:
        suite = etree.SubElement(root, "testsuite", name=_text(title), tests=str(len(tests)))
        for name, result, why in tests:
            test = etree.SubElement(suite, "testcase", classname=_text(title), name=_text(name))
            if result is not Result.PASS:
                element = _ELEMENTS.get(result, "skipped")
                etree.SubElement(test, element, message=_text(f"{result}: {why}")).text = _text(why)
        for total, element in (
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            suite.set(total, str(len(suite.findall(f"testcase/{element}"))))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)
    )


def _text(text: str) -> str:
    return _NOT_XML.sub("", text)
