"""The settings, the local store, and the agents and workbooks that a command is aimed at."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from operator_evals.domain.errors import OperatorError, suggestion
from operator_evals.domain.events import Event, Kind, Scope, new_stamp
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.settings import AgentSettings
from operator_evals.domain.text import fingerprint
from operator_evals.domain.workbook import Snapshot, Workbook
from operator_evals.pause import Standing, standing
from operator_evals.settings import FILE_NAME, KINDS, filled, load_settings, zone_of
from operator_evals.sheets.opening import is_link, lasting_name, looks_like_a_sheet, open_workbook
from operator_evals.store.journal import Journal
from operator_evals.store.store import Store
from operator_evals.tabs.runs import RUNS, EventRow, read_events

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Project:
    """A `patient` project waits out Google's limits; one that must answer at once does not."""

    def __init__(self, settings_path: Path | None = None, *, patient: bool = True) -> None:
        self.settings = load_settings(settings_path)
        self.patient = patient
        self._reach: dict[str, Any] = {}
        self._books: dict[str, Book] = {}

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):
            self.store.close()

    def lock(self, *name: str) -> BaseFileLock:
        """A lock between our own processes, which the system frees if its holder dies."""
        from filelock import FileLock

        return FileLock(self.store.folder / "locks" / fingerprint(*name), is_singleton=True)

    def address(self, sheet: str) -> str:
        """A `sheet` setting as a link or an absolute path."""
        return filled(sheet) if is_link(filled(sheet)) else str(self.settings.path(sheet))

    def book(self, address: str) -> Book:
        return self._books.get(address) or self._books.setdefault(address, Book(self, address))

    def is_there(self, book: str) -> bool:
        return is_link(book) or (self.settings.folder / book).exists()

    def journals(self, name: str | None = None) -> list[Journal]:
        """Those of every agent, or of one. Looking does not create a store."""
        found = self.store.journals() if Store.exists(self.settings.folder) else []
        here = [j for j in found if self.is_there(j.book)]
        # A workbook that was renamed goes on under its new name, and one that was deleted is
        # no longer among "all agents", unless that would hide a pause.
        gone = [
            journal
            for journal in found
            if not any(journal.name == other.name for other in here)
            and (name or standing(journal.events()).paused)
        ]
        return [journal for journal in (*here, *gone) if name in (None, journal.name)]

    def names(self, asked: Sequence[str]) -> list[str]:
        """What to work on: the targets given or, with none, every agent that we know."""
        if asked:
            return list(dict.fromkeys(asked))
        names = list(self.settings.agents or dict.fromkeys(j.name for j in self.journals()))
        if not names:
            raise OperatorError(
                f"No agent is listed in {self.settings.file}. "
                "Name a sheet, or start with: operator-evals init"
            )
        return names

    def reach(self, asked: Sequence[str], *, url: str | None, command: str | None) -> None:
        """Call the one agent that was asked for in this way, whatever the settings say."""
        if url is None and command is None:
            return
        if bool(url) == bool(command):
            raise OperatorError("Give either --url or --command, with a value.")
        first, *others = self.names(asked)
        if others:
            raise OperatorError("--url and --command reach one agent. Name it, or its sheet.")
        self.target(first)
        self._reach = dict.fromkeys(KINDS, "") | {"url": url or "", "command": command or ""}

    @property
    def is_redirected(self) -> bool:
        """Whether --url or --command was given."""
        return bool(self._reach)

    def targets(self, name: str) -> list[Target]:
        """The agent of this name, or those of the sheet at this path or link."""
        found = self._find(name)
        return [replace(each, settings=replace(each.settings, **self._reach)) for each in found]

    def lasting_name(self, name: str) -> str:
        """That of the agent or the workbook that a target means. No sheet is read."""
        if name not in self.settings.agents and looks_like_a_sheet(name):
            return self.book(_absolute(name)).key
        if name not in self.settings.agents and not self.journals(name):
            raise self._unknown(name)
        return name

    def _find(self, name: str) -> list[Target]:
        if name in self.settings.agents:
            return [self._configured(name)]
        if looks_like_a_sheet(name):
            return self._of_sheet(_absolute(name))
        if found := self.journals(name):
            return [self._unconfigured(self.book(self.address(j.book)), name) for j in found]
        raise self._unknown(name)

    def _unknown(self, name: str) -> OperatorError:
        known = [*self.settings.agents, *(journal.name for journal in self.journals())]
        hint = (
            suggestion(name, known) or f" Give a name from {FILE_NAME}, or a sheet's path or link."
        )
        return OperatorError(f'There is no agent called "{name}".{hint}')

    def target(self, name: str) -> Target:
        first, *others = self.targets(name)
        if others:
            names = ", ".join(f"{each.name} in {each.book.key}" for each in (first, *others))
            raise OperatorError(f'"{name}" could be several agents: {names}. Name one of them.')
        return first

    def _configured(self, name: str) -> Target:
        agent = self.settings.agents[name]
        book = self.book(self.address(agent.sheet))
        if not self.store.is_configured(name, book.key):
            with self.store.transaction():
                if dropped := self.store.dropped(self.settings.agents):
                    from operator_evals.workflows.renaming import carry_pauses

                    carry_pauses(self, dropped)
                self.store.follow(name, book.key)
        return Target(name, agent, book)

    def _of_sheet(self, address: str) -> list[Target]:
        book = self.book(address)
        if names := book.configured_agents():
            return [self._configured(name) for name in names]
        # The sheet knows its agents, so renaming the file or changing machine lifts no pause.
        try:
            book.take_in_events(book.snapshot())
        except OperatorError:
            if not book.journals():
                raise
        names = [journal.name for journal in book.journals() if _is_an_agent(journal)]
        return [self._unconfigured(book, name) for name in names or [book.default_agent()]]

    def _unconfigured(self, book: Book, name: str) -> Target:
        target = Target(name, AgentSettings(book.address), book)
        if last := target.standing().last_run:
            inherited = replace(target.settings, pause_after=last.pause_after)
            # A link may point at another tab this time.
            tab = "" if "gid=" in book.address else last.tab
            return replace(target, settings=replace(inherited, tab=tab))
        return target


def _absolute(sheet: str) -> str:
    return sheet if is_link(sheet) else str(Path(sheet).absolute())


def _is_an_agent(journal: Journal) -> bool:
    """A candidate that only ever met these cases in a gate does not belong to this sheet."""
    scopes = {event.scope for event in journal.events()} | {run.scope for run in journal.runs()}
    return scopes != {Scope.GATE}


class Book:
    """A workbook, and the project's records of it."""

    def __init__(self, project: Project, address: str) -> None:
        self.project = project
        self.address = address
        self.key = lasting_name(address, project.settings.folder)
        self._snapshot: Snapshot | None = None

    @cached_property
    def workbook(self) -> Workbook:
        project = self.project
        google = project.settings.google
        if is_link(self.address):
            key_file = google.credentials and str(project.settings.path(google.credentials))
            google = replace(google, credentials=key_file, endpoint=filled(google.endpoint))
        return open_workbook(self.address, google, project.store.folder, patient=project.patient)

    def snapshot(self, *, fresh: bool = False) -> Snapshot:
        if fresh or self._snapshot is None:
            self._snapshot = self.workbook.read()
        return self._snapshot

    def forget_snapshot(self) -> None:
        self._snapshot = None

    def journals(self) -> list[Journal]:
        return self.project.store.journals(self.key)

    def take_in_events(self, snapshot: Snapshot) -> dict[str, EventRow]:
        """Join the sheet's events to ours. What it has lost is kept, and a pause goes back."""
        rows = read_events(RUNS.read(snapshot))
        store = self.project.store
        with store.transaction():
            for name in {row.event.agent for row in rows.values()}:
                journal = store.journal(self.key, name)
                ours = {event.id: event for event in journal.events()}
                unwritten = {event.id for event in journal.unwritten()}
                for theirs in (row.event for row in rows.values() if row.event.agent == name):
                    event = ours[theirs.id].merged(theirs) if theirs.id in ours else theirs
                    written = event.revised == theirs.revised
                    if event != ours.get(event.id) or written == (event.id in unwritten):
                        journal.save_event(event, written=written)
            for journal in self.journals():
                if (pause := standing(journal.events()).pause) and pause.id not in rows:
                    journal.save_event(pause)
        return rows

    def configured_agents(self) -> list[str]:
        """The agents that the settings keep in this workbook, in the settings' order."""
        names = []
        for name, agent in self.project.settings.agents.items():
            try:
                if self.project.book(self.project.address(agent.sheet)).key == self.key:
                    names.append(name)
            except OperatorError:
                continue  # Another agent's bad address is reported when that agent is run.
        return names

    def default_agent(self) -> str:
        """A name for an agent that has none but its sheet's."""
        title = self.snapshot().book if is_link(self.address) else Path(self.address).stem
        return name_of(title).replace("_", "-") or "agent"

    def zone(self, agent: str) -> tzinfo | None:
        known = self.project.settings.agents.get(agent)
        return zone_of(known) if known else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Only one of our processes at a time decides a pause, runs its hook or writes."""
        with self.project.lock("book", self.key):
            yield


@dataclass(frozen=True)
class Target:
    """One agent, and the workbook that holds its cases."""

    name: str
    settings: AgentSettings
    book: Book

    @property
    def project(self) -> Project:
        return self.book.project

    @cached_property
    def journal(self) -> Journal:
        return self.project.store.journal(self.book.key, self.name)

    def standing(self) -> Standing:
        return standing(self.journal.events())

    @property
    def keeps_a_log(self) -> bool:
        """With no settings to say, the last run tells whether the sheet is a log."""
        if self.name in self.project.settings.agents or not self.settings.is_log:
            return self.settings.is_log
        runs = [event for event in self.journal.events() if event.kind is Kind.RUN]
        called = [run for run in runs if run.scope is not Scope.REGRADE]
        return not called or not called[-1].agent_version

    def next_stamp(self) -> str:
        """An id that comes after all of this agent's events."""
        return new_stamp(max((event.id for event in self.journal.events()), default=""))

    def new_event(self, kind: Kind, note: str) -> Event:
        return Event(self.next_stamp(), kind, self.name, note=note)
