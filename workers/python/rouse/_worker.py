"""A worker: registers for one service type, and runs what the daemon gives it."""

from __future__ import annotations

import contextvars
import functools
import os
import threading
from typing import TYPE_CHECKING, Any, Mapping

from ._capture import capture
from ._codec import Codec
from ._context import Context
from ._convert import read_input, write_result
from ._errors import Error, Unloaded, from_reply
from ._middleware import around_run
from ._offer import split_offer
from ._operation import drive
from ._place import Place
from ._session import Run, Session
from ._wire import PROTOCOL, Connection, Header, find_socket, pack
from ._workflow import AsyncWorkflow, Workflow

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


def register(path: str, fields: Header, loop: AbstractEventLoop | None = None) -> Session:
    request = pack({"protocol": PROTOCOL, "id": 0, "op": "register", "offers": True,
                    "grants": True, **fields})
    session = Session(Connection(path))
    try:
        session.connection.send(request)
        reply, _ = session.connection.receive()
        if reply.get("error"):
            raise from_reply(reply)
    except BaseException:
        session.connection.close()
        raise
    session.loop = loop
    session.machine = reply["machine"]
    session.daemon = reply["daemon"] if reply.get("rejoins") else None
    return session


def listen(session: Session, by_type: Mapping[str, Workflow[Any, Any] | str]) -> None:
    """Returns when the worker is retired, and raises Error if it has lost the daemon.

    Text in place of a workflow says why there is none, which `rouse status` then shows.
    """
    while True:
        frame = header, payload = split_offer(session.connection.receive())
        push = header.get("push")
        if push is None:
            session.deliver(frame)
        elif push == "run":
            _load(session, header, by_type[header["type"]], payload)
        elif push == "unload":
            if run := session.runs.get(header["token"]):
                run.stop()
        elif push == "ping":
            session.send_soon(pack({"op": "pong"}))
        elif push == "retire":
            return


def dismiss(session: Session) -> None:
    """Ends its runs, without waiting for them, and lets go of all that it holds."""
    session.connection.hang_up()
    for run in session.runs.copy().values():
        run.stop()
    session.threads.close()
    session.connection.close()


def _load(session: Session, push: Header, workflow: Workflow[Any, Any] | str, input: bytes) -> None:
    capture.prepare()
    if isinstance(workflow, AsyncWorkflow):
        _load_async(session, push, workflow, input)
        return
    run = Run(session, push)
    if isinstance(workflow, str):
        run.session.withdraw(run, fault=workflow)
        return
    run.session.runs[run.token] = run
    job = functools.partial(_block, Place(run, push), workflow, input)
    try:
        # Context variables must not pass from one instance to the next on its thread.
        run.session.threads.start(functools.partial(contextvars.Context().run, job))
    except RuntimeError as error:
        run.session.withdraw(run, crash=f"the run has no thread ({error})")


def _load_async(session: Session, push: Header, workflow: Workflow[Any, Any], input: bytes) -> None:
    from ._async_context import AsyncContext
    from ._async_run import AsyncRun

    run = session.runs[push["token"]] = AsyncRun(session, push)
    run.start(functools.partial(_execute, run.root, workflow, input, AsyncContext))


def _block(place: Place, workflow: Workflow[Any, Any], input: bytes) -> None:
    drive(_execute(place, workflow, input, Context))


async def _execute(place: Place, workflow: Workflow[Any, Any], input: bytes, context: Any) -> None:
    async def code() -> bytes:
        with around_run(run):
            value = read_input(place, workflow, input)
            if isinstance(workflow, AsyncWorkflow):
                result = await run.complete(workflow, context(run), value)
            else:
                result = workflow(context(run), value)
            return write_result(place, workflow, result)

    run = place.run
    try:
        result, error = await place.execute(code)
        finish = place.begin({"op": "finish", **place.verdict(error)}, result or b"")
        reply, _ = await place.follow(finish)
        if reply.get("error"):
            raise from_reply(reply)
        del run.session.runs[run.token]
        if run.over:
            # It was stranded just now, so the next host may have been told of it.
            raise Unloaded
        run.stopped = run.over = True
    except Unloaded:
        run.session.withdraw(run, crash=run.crash)
    except Exception as error:
        run.session.withdraw(run, crash=ascii(error))
    finally:
        run.undos.clear()


class Worker:
    """Serves a workflow on background threads of an application. It is a context manager.

    It is registered once it has been made. `application` and `service` name an address other than
    the configured one.
    """

    _loop: AbstractEventLoop | None = None

    def __init__(self, workflow: Workflow[Any, Any], *,
                 socket: str | os.PathLike[str] | None = None, application: str | None = None,
                 service: str | None = None, codec: Codec | None = None) -> None:
        check_workflow(workflow)
        workflow = workflow._served(codec)
        fields = {"type": workflow.type, "application": application, "service": service}
        self._session = register(os.fspath(socket or find_socket()), fields, self._loop)
        self._stopped = False
        self._loss: Error | None = None
        self._done = threading.Event()
        threading.Thread(target=self._listen, args=(workflow,), name="rouse", daemon=True).start()

    def wait(self) -> None:
        """Returns when it is retired or stopped, and raises Error if it has lost the daemon."""
        self._done.wait()
        if self._loss:
            raise self._loss

    def stop(self, *, wait: bool = True) -> None:
        """Gives its instances back, once their running steps are recorded, or else at once."""
        self._leave(wait)
        self._done.wait()

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _leave(self, wait: bool) -> None:
        self._stopped = True
        if not wait:
            self._session.connection.hang_up()
        elif not self._done.is_set():
            self._session.send_soon(pack({"op": "leave"}))

    def _listen(self, workflow: Workflow[Any, Any]) -> None:
        try:
            listen(self._session, {workflow.type: workflow})
        except Error as error:
            self._loss = None if self._stopped else error
        finally:
            dismiss(self._session)
            self._done.set()


def check_workflow(given: object) -> None:
    if not isinstance(given, Workflow):
        raise Error(f"{given!r} is not a workflow: decorate a function with @rouse.workflow")
