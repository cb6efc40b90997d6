"""Sends a run's questions to the judge in batches, once, and settles the run when they are back.

The API cannot tell a batch that is sent twice. So each sending is noted before it is made, and one
whose outcome we never heard is looked for among the account's batches before any other is made.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from operator_evals.claude import batches, messages
from operator_evals.claude.batches import DAYS_KEPT, Batch, MaybeSent, Reply
from operator_evals.claude.client import TRIES_AT_A_FORM, Claude, has_key, unusable
from operator_evals.claude.messages import Feature
from operator_evals.domain.errors import ModelError, OperatorError, RunStopped
from operator_evals.domain.events import UNCONFIRMED, Event, wall_clock
from operator_evals.domain.evidence import Usage
from operator_evals.domain.outcome import Outcome, Run
from operator_evals.domain.verdicts import Result
from operator_evals.judging.later import Answers, read_reply, unanswered, with_answers
from operator_evals.pause import marks_of, tally
from operator_evals.review import ask, spot_checks, with_ticks
from operator_evals.workflows.books.intake import totalled
from operator_evals.workflows.monitoring.alerting import raise_alert
from operator_evals.workflows.monitoring.due import last_full_run
from operator_evals.workflows.project import Target
from operator_evals.workflows.runs.preparing import judge_settings
from operator_evals.workflows.runs.questions import Questions
from operator_evals.workflows.secrets import secrets_of

_SECONDS_TO_BE_LISTED = 60
_WAIT_TO_BE_NAMED = timedelta(days=2)
_TOO_OLD = f"The judge's batch was not collected within {DAYS_KEPT} days. Run it again."
_NOT_HERE = "The judge's batch gave no answer, and this machine cannot ask again. Run it again."


@dataclass(slots=True)
class _Sending:
    """One batch of questions. `candidates` is that batch or, until it is `confirmed`, all that
    it could be: those of its size, made `after` the account's newest at the time.

    If none is there by the moment `listed_by`, it was never made.
    """

    names: list[str]
    after: Batch | None
    listed_by: float
    candidates: list[str] = field(default_factory=list)
    confirmed: bool = False


@dataclass(slots=True)
class _Ledger:
    """The batches that are out, and what the model has turned out to reject."""

    sendings: list[_Sending] = field(default_factory=list)
    unsupported: set[Feature] = field(default_factory=set)


def check_batches(target: Target) -> None:
    """Raises unless the judge's server takes batches from us."""
    judge = judge_settings(target.project.settings, None)
    if not has_key(judge):
        raise OperatorError("--batch needs Claude, but there is no key. Set ANTHROPIC_API_KEY.")

    async def look() -> None:
        claude = Claude(judge)
        try:
            await claude.batches().newest()
        finally:
            await claude.close()

    asyncio.run(look())


def waiting_runs(target: Target) -> list[str]:
    """Ours count until we have their answers, even if another machine has collected them."""
    ours = {record.id for record in target.journal.runs() if record.batch and record.finished}
    return [event.id for event in target.journal.events() if event.awaited or event.id in ours]


def waiting_note(run: Event) -> list[str]:
    """What to tell of a run that waits; nothing for any other."""
    if not run.awaited:
        return []
    if UNCONFIRMED in run.awaited:
        return [
            "The judge's batch is not known to have arrived. In a few minutes, run operator-evals "
            "sync: it sends the batch again only if Anthropic does not have it."
        ]
    return [
        f"Waiting for the judge's batch ({', '.join(run.awaited)}). Most take under an hour, and "
        "none over a day. To collect it, run: operator-evals sync"
    ]


def collect(target: Target, outcome: Outcome) -> list[Run]:
    """Move every waiting run on, and return those that are now complete. The caller settles."""
    complete = []
    for run_id in waiting_runs(target):
        run, trouble = move_on(target, run_id)
        which = f"The run of {wall_clock(run_id, target.book.zone(target.name)):%Y-%m-%d %H:%M}"
        if trouble:
            outcome.warnings.insert(0, f"{which} still waits for its batch. {trouble}")
        elif not run.event.awaited:
            outcome.notes.append(f"{which} has its batch's answers: {tally(run.event)}.")
            complete.append(run)
    return complete


def move_on(target: Target, run_id: str) -> tuple[Run, str]:
    """Take in the answers that are ready, and send what is unsent. Also returns any trouble."""
    journal, trouble = target.journal, ""
    with target.project.lock("batch", target.book.key, target.name):
        if run_id in waiting_runs(target):
            try:
                asyncio.run(_WaitingRun(target, run_id).move_on())
            except (ModelError, RunStopped) as error:
                trouble = secrets_of(target).mask(str(error))
    event = journal.event(run_id)
    assert event
    return Run(event, journal.results(run_id)), trouble


class _WaitingRun:
    def __init__(self, target: Target, run_id: str) -> None:
        self._target, self._journal, self._id = target, target.journal, run_id
        known = next((run for run in self._journal.runs() if run.id == run_id), None)
        # A run that another machine made has no record of ours, and no questions to ask again.
        self._record = known if known and known.batch else None
        self._key = f"batches {run_id}"
        self._ledger = self._journal.record(self._key, _Ledger) or _Ledger()
        self._secrets = secrets_of(target)
        self._questions = Questions(self._journal, run_id)
        judge = judge_settings(target.project.settings, None)
        self._judge = replace(judge, model=self._event.judge_model or judge.model)
        self._claude = Claude(self._judge)
        self._batches = self._claude.batches()

    @property
    def _event(self) -> Event:
        event = self._journal.event(self._id)
        assert event
        return event

    def _unanswered(self) -> list[str]:
        return unanswered(self._journal.results(self._id))

    async def move_on(self) -> None:
        try:
            await (self._move_ours_on() if self._record else self._collect_anothers())
        except ModelError, RunStopped:
            if datetime.now(UTC) - self._event.at < timedelta(days=DAYS_KEPT):
                raise
            self._save(dict.fromkeys(self._unanswered(), _TOO_OLD))
        finally:
            await self._claude.close()

    async def _move_ours_on(self) -> None:
        for sending in list(self._ledger.sendings):
            await self._collect(sending)
        out = {name for sending in self._ledger.sendings for name in sending.names}
        unsent = [name for name in self._unanswered() if name not in out]
        if stop := self._questions.over_budget(unsent, self._judge, self._event.cost_usd):
            self._save(dict.fromkeys(unsent, str(stop)))
            return
        for names, body in batches.packed(self._requests(unsent)):
            await self._send(names, body)

    def _requests(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        model = self._judge.model
        features = messages.features_of(model) - self._ledger.unsupported
        for name in names:
            question = self._questions.get(name)
            assert question
            body = messages.request_body(model, question.prompt, question.schema, features)
            try:
                yield name, batches.request(name, body)
            except ModelError as error:
                self._save({name: str(error)})

    async def _send(self, names: list[str], body: bytes) -> None:
        newest = await self._batches.newest()
        listed_by = time.time() + batches.seconds_to_send(body) + _SECONDS_TO_BE_LISTED
        sending = _Sending(names, newest, listed_by)
        self._ledger.sendings.append(sending)
        self._save({})
        try:
            batch = await self._batches.create(body)
        except MaybeSent:
            await self._collect(sending)
        except ModelError as rejection:
            self._ledger.sendings.remove(sending)
            self._save(dict.fromkeys(names, self._secrets.mask(str(rejection))))
        except RunStopped:
            self._ledger.sendings.remove(sending)
            self._save({})
            raise
        else:
            sending.candidates, sending.confirmed = [batch.id], True
            self._save({}, sent=batch.id)

    async def _collect(self, sending: _Sending) -> None:
        """Only its results show whose a batch is, so each candidate is waited for."""
        is_overdue = time.time() > sending.listed_by
        candidates = await self._candidates(sending)
        for batch in (each for each in candidates if each.has_ended):
            replies = await self._batches.replies(batch, set(sending.names))
            if replies or sending.confirmed:
                self._ledger.sendings.remove(sending)
                self._take_in(sending.names, replies, batch.id)
                return
        sending.candidates = [batch.id for batch in candidates if not batch.has_ended]
        if not sending.candidates and is_overdue:
            self._ledger.sendings.remove(sending)
        self._save({})

    async def _candidates(self, sending: _Sending) -> list[Batch]:
        if sending.confirmed:
            return [await self._batches.find(sending.candidates[0])]
        recent = await self._batches.after(sending.after)
        return [batch for batch in recent if batch.size == len(sending.names)]

    def _take_in(self, names: Sequence[str], replies: Mapping[str, Reply], batch_id: str) -> None:
        answers: dict[str, Answers] = {}
        store = self._target.project.store
        with self._target.book.locked(), store.transaction():
            for name in names:
                question = self._questions.get(name)
                assert question
                reply = replies.get(name, Reply(problem="its batch left it out"))
                given = self._read(name, reply)
                if not isinstance(given, str):
                    answers[name] = given
                    store.save_answers(dict(zip(question.keys, given, strict=True)))
                elif reply.final or question.tries + 1 == TRIES_AT_A_FORM:
                    answers[name] = given if reply.final else str(unusable(given))
                else:
                    self._ledger.unsupported |= reply.unsupported
                    room = question.prompt.max_tokens * (2 if reply.cut_off else 1)
                    prompt = replace(question.prompt, max_tokens=room)
                    again = replace(question, prompt=prompt, tries=question.tries + 1)
                    self._questions.save(name, again)
            self._save(answers, sent=batch_id, paid=replies.values())

    def _read(self, name: str, reply: Reply) -> Answers:
        if reply.problem:
            return self._secrets.mask(reply.problem)
        try:
            return read_reply(name, reply.form)
        except ValueError as error:
            return str(error)

    async def _collect_anothers(self) -> None:
        """From the sheet alone: its scorecards name the questions, and its run the batches."""
        awaited = self._event.awaited
        if UNCONFIRMED in awaited and datetime.now(UTC) - self._event.at < _WAIT_TO_BE_NAMED:
            raise RunStopped(
                "The sheet does not name it. Run operator-evals sync on the machine that made "
                "the run or, if that is gone, run the agent again."
            )
        found = [await self._batches.find(name) for name in awaited if name != UNCONFIRMED]
        if not all(batch.has_ended for batch in found):
            return
        names = self._unanswered()
        replies: dict[str, Reply] = {}
        for batch in found:
            replies |= await self._batches.replies(batch, set(names))
        answers: dict[str, Answers] = dict.fromkeys(names, _NOT_HERE)
        for name, reply in replies.items():
            given = self._read(name, reply)
            if reply.final or not isinstance(given, str):
                answers[name] = given
        self._save(answers, paid=replies.values())

    def _save(
        self, answers: Mapping[str, Answers], *, sent: str = "", paid: Iterable[Reply] = ()
    ) -> None:
        """The answers, the ledger and the run's event, all or nothing."""
        target, journal, store = self._target, self._journal, self._target.project.store
        with target.book.locked(), store.transaction():
            was, before = self._event, journal.results(self._id)
            ticks = store.ticks(target.book.key)
            cases = [with_ticks(with_answers(case, answers), ticks) for case in before]
            left = set(unanswered(cases))
            wants_sample = self._record and not left
            sample = spot_checks(cases, journal.unanswered_spot_checks()) if wants_sample else set()
            cases = [ask(case, sample) for case in cases]
            journal.save_results(self._id, [(n, c) for n, c in enumerate(cases) if c != before[n]])
            so_far = Usage(cost_usd=(self._record or was).cost_usd)
            cost = sum((reply.usage for reply in paid), so_far).cost_usd
            event = replace(
                totalled(was, cases) if cases else replace(was, result=_without_cases(was)),
                cost_usd=cost,
                awaited=self._awaited(left),
                marks="" if left else marks_of(was.scope, cases, fresh=False),
            )
            if sent and f"batch {sent}" not in event.sent:
                event = replace(event, sent=(*event.sent, f"batch {sent}"))
            if event != was:
                journal.save_event(event := event.stamped())
            if self._record:
                self._record = replace(self._record, cost_usd=cost, batch=bool(left))
                journal.save_run(self._record)
                journal.save_record(self._key, self._ledger)
            if not left:
                journal.forget_records(self._key)
                self._questions.forget()
                if event == last_full_run(journal.events()):
                    raise_alert(target, event)

    def _awaited(self, left: set[str]) -> tuple[str, ...]:
        out = [sending for sending in self._ledger.sendings if left and sending.candidates]
        is_named = left <= {name for sending in out for name in sending.names}
        ids = dict.fromkeys(batch_id for sending in out for batch_id in sending.candidates)
        return (*ids, *(() if is_named else (UNCONFIRMED,)))


def _without_cases(run: Event) -> Result:
    """Its rows in the history tab are gone, so there is nowhere to put the answers."""
    return Result.FAIL if run.failed else Result.ERROR
