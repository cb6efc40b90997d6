from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.events import Event, Kind, Scope
from operator_evals.drift import baseline, called_the_agent
from operator_evals.tabs.summary import RECENT_RUNS
from operator_evals.workflows.books.intake import runs_in_use

SCOPES = st.sampled_from([Scope.ALL] * 6 + [Scope.SOME, Scope.REGRADE, Scope.GATE])


@given(st.lists(st.tuples(st.integers(1, 200), SCOPES), min_size=30, max_size=90))
def test_every_run_that_drift_or_the_summary_looks_at_is_in_use(steps):
    at, runs = datetime(2027, 1, 1, tzinfo=UTC), []
    for hours, scope in steps:
        at += timedelta(hours=hours)
        stamp = f"{at:%Y%m%d-%H%M%S-%f}-0000"
        runs.append(Event(stamp, Kind.RUN, "bot", scope=scope, agent_version="1"))
    *known, upcoming = runs
    live = list(filter(called_the_agent, known))
    looked_at = [run for run in known if run.scope is not Scope.GATE][-RECENT_RUNS:]
    looked_at += baseline(upcoming, live) + (baseline(live[-1], live[:-1]) if live else [])
    assert {run.id for run in looked_at} <= runs_in_use(known)
