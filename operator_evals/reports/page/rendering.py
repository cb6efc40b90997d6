"""Fills in the page's template. Whatever it is given stays text."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from operator_evals.domain.overview import Failure, Report
from operator_evals.domain.text import count, excerpt, fit
from operator_evals.reports import monday
from operator_evals.reports.page import diff
from operator_evals.reports.page.charts import charts
from operator_evals.reports.page.conversation import steps
from operator_evals.reports.terminal import plain
from operator_evals.tabs.transcript import transcript

_PACKAGE = "operator_evals.reports.page"


def render(report: Report) -> str:
    templates = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": count, "excerpt": excerpt, "fit": fit}
    templates.globals |= {
        "monday": monday,
        "charts": charts,
        "steps": steps,
        "comparison": _comparison,
        "most_words": diff.MOST_WORDS,
    }
    style = (files(_PACKAGE) / "templates" / "page.css").read_text(encoding="utf-8")
    page = templates.get_template("page.html").render(
        report=report,
        made=report.made.astimezone(),
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode("utf-8")).digest()).decode("ascii"),
    )
    return plain(page)


def _comparison(failure: Failure) -> diff.Comparison | None:
    now = failure.case.telling_trial.evidence
    if not failure.passing or not (now.replies or now.tool_calls):
        return None
    return diff.compare(transcript(failure.passing.evidence), transcript(now))
