"""Renaming an agent in the settings lifts no pause."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from operator_evals.domain.errors import OperatorError
from operator_evals.domain.events import new_stamp
from operator_evals.golden.tables import find_tab
from operator_evals.pause import carried_note, standing
from operator_evals.store.journal import Journal
from operator_evals.workflows.project import Project, Target
from operator_evals.workflows.runs.versions import agent_version


def carry_pauses(project: Project, dropped: Sequence[Journal]) -> None:
    """From the agents that have left the settings, to each new one that could be the same."""
    new = []
    for name, agent in project.settings.agents.items():
        with suppress(OperatorError):  # A bad address is reported when that agent is asked for.
            if not project.store.was_configured(name):
                new.append(Target(name, agent, project.book(project.address(agent.sheet))))
    new = [target for target in new if not target.journal.events()]
    strangers = [t for t in new if not any(_is_reached_alike(t, former) for former in dropped)]
    for former in dropped:
        if not (pause := standing(former.events()).pause):
            continue
        alike = [target for target in new if _is_reached_alike(target, former)]
        heirs = [target for target in alike or strangers if _has_its_cases(target, former)] or alike
        for heir in heirs:
            note = carried_note(pause, former.name)
            carried = replace(pause, id=new_stamp(pause.id), agent=heir.name, note=note)
            heir.journal.save_event(carried.stamped())
        if heirs:
            project.store.unconfigure(former)


def _is_reached_alike(target: Target, former: Journal) -> bool:
    called = [event for event in former.events() if event.agent_version]
    with suppress(OSError):
        return bool(called) and called[-1].agent_version == agent_version(target)
    return False


def _has_its_cases(target: Target, former: Journal) -> bool:
    """The same tab, in the same workbook or in one that took the place of a file now gone."""
    if target.book.key != former.book and target.project.is_there(former.book):
        return False
    last, tab = standing(former.events()).last_run, target.settings.tab
    return not (last and tab) or bool(find_tab([last.tab], tab))
