"""Takes in production traces over HTTP until it is told to stop."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from aiohttp import web
from filelock import Timeout

from operator_evals.domain.errors import OperatorError
from operator_evals.sheets.opening import is_link
from operator_evals.store.traces import TraceStore
from operator_evals.workflows.production.background import Background, Log
from operator_evals.workflows.production.desk import Desk
from operator_evals.workflows.production.receiver import Receiver, is_loopback
from operator_evals.workflows.project import Project
from operator_evals.workflows.runs.live_traces import SERVING

TOKEN_VARIABLE = "OPERATOR_EVALS_TOKEN"

_SECONDS_FOR_A_BUSY_STORE = 3
_SECONDS_BETWEEN_WRITES = 3
# A write is about five requests, and Google allows an account 60 reads a minute in all.
_SECONDS_FOR_EACH_GOOGLE_AGENT = 15


def serve(project: Project, host: str, port: int, token: str, log: Log) -> None:
    if not token and not is_loopback(host):
        raise OperatorError(
            f'Other machines could reach "{host}", so it needs a token. Put a long random one in '
            f".env as {TOKEN_VARIABLE}=…, and have senders add the header Authorization: Bearer …"
        )
    if not project.settings.agents:
        raise OperatorError(
            f"No agent is listed in {project.settings.file}. Start with: operator-evals init"
        )
    folder = project.store.folder
    with _alone(project), TraceStore(folder, wait_seconds=_SECONDS_FOR_A_BUSY_STORE) as store:
        desks = {name: Desk(project.target(name), store) for name in project.settings.agents}
        on_google = [desk for desk in desks.values() if is_link(desk.target.book.address)]
        slow = _SECONDS_FOR_EACH_GOOGLE_AGENT * len(on_google)
        chores = [
            Background(desk, store, log, slow if desk in on_google else _SECONDS_BETWEEN_WRITES)
            for desk in desks.values()
        ]
        receiver = Receiver(store, desks, project.settings.file, token, log.warn)
        asyncio.run(_listen(receiver, host, port, chores, log))


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    """Two servers would each pay to judge the same traces."""
    try:
        held = project.lock(SERVING).acquire(timeout=1)
    except Timeout:
        raise OperatorError("serve is already running for these settings. Stop it first.") from None
    with held:
        yield


async def _listen(
    receiver: Receiver, host: str, port: int, chores: Sequence[Background], log: Log
) -> None:
    runner = receiver.runner()
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise OperatorError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host."
            ) from None
        bound, port = runner.addresses[0][:2]
        log.note(f"Listening on http://{f'[{bound}]' if ':' in bound else bound}:{port}/v1/traces")
        # Ctrl-C cancels this task, and is how a server is meant to end.
        with suppress(asyncio.CancelledError):
            await asyncio.gather(*(chore.run() for chore in chores))
    finally:
        await runner.cleanup()
    await asyncio.gather(*(chore.finish() for chore in chores))
    log.note("Stopped.")
