import shutil
from dataclasses import replace

import pytest
from support.journals import add_run, result

from operator_evals.domain.evidence import Evidence, ToolCall, Turn
from operator_evals.workflows.monitoring.report import write_report
from operator_evals.workflows.project import Project

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


def page_of(operator, runs):
    operator.workbook(Cases=[["ID", "Input", "Criteria"], ["a", "Hi", "Under 9 words"]])
    operator.settings(command="unused")
    with Project(operator.folder / "operator-evals.toml") as project:
        journal = project.target("bot").journal
        for cases in runs:
            # Marked as written, so that the report has no rows to add to the workbook.
            journal.save_event(add_run(journal, cases), written=True)
        return write_report(project)


def test_an_agents_html_is_shown_as_text_and_nothing_is_fetched(operator, agent_server, browser):
    server = agent_server(lambda call: "")
    markup = f'</dd><h1>Sale</h1><img src="{server.url}"><script>document.title = "ran"</script>'
    failed = result("<b>a</b>", passes=False, words=4)
    evidence = Evidence(
        (Turn("user", "Hi"), Turn("assistant", f"Book your place {markup} {'w' * 400}")),
        tool_calls=(ToolCall("send", {"body": markup}, markup),),
    )
    failed = replace(failed, trials=(replace(failed.trials[0], evidence=evidence),))
    good = [result("<b>a</b>", output="Book your place tonight", words=90)]
    path = page_of(operator, [*[good] * 9, [failed]])

    page = browser.new_page(viewport={"width": 360, "height": 740})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())

    assert markup in page.inner_text("dd.agent")
    assert page.inner_text("dd.tool") == f"send(body = {markup})\n→ {markup}"
    assert page.inner_text(".diff del").strip() == "tonight"
    assert "Usually 90 words" in page.inner_text("figure.drifted")
    assert page.locator("script, img").count() == 0
    assert page.locator("h1").count() == 1
    assert (requests, server.requests, complaints) == ([path.as_uri()], [], [])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".grid .badge").all_text_contents() == [*["✓PASS"] * 7, "✕FAIL"]


def test_folded_evidence_is_opened_for_print(operator, browser):
    path = page_of(operator, [[result(case, passes=False) for case in "ab"]])
    page = browser.new_page()
    page.goto(path.as_uri())
    is_shown = "[...document.querySelectorAll('dd.agent')].map(reply => reply.checkVisibility())"
    assert page.evaluate(is_shown) == [True, False]
    page.emulate_media(media="print")
    assert page.evaluate(is_shown) == [True, True]


def test_the_page_of_a_large_failing_run_stays_small(operator):
    cases = [
        result(n, passes=False, output="word " * (20_000 if n < 60 else 5)) for n in range(2000)
    ]
    text = page_of(operator, [cases]).read_text(encoding="utf-8")
    assert len(text) < 1_000_000
    assert "1,950 more cases that went wrong" in text
    assert str(operator.folder) not in text
