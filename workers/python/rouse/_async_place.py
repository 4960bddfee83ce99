"""A place in an async run, the operations that it has open, and what a cancel does to them."""

from __future__ import annotations

import asyncio
import contextvars
from collections import deque
from typing import TYPE_CHECKING, Callable

from ._changes import warn
from ._errors import Error, Unloaded
from ._operation import Async
from ._place import Forced, Place
from ._run_loop import Task, mistake
from ._session import Exchange
from ._wire import Frame, Header

if TYPE_CHECKING:
    from ._async_run import AsyncRun

# These are answered at once and take no turn, so they count as a part of the turn that made them.
_BRIEF = ("patched", "dir")
# The daemon carries these out even if their code has ended, and soon says how they went.
_ACTIONS = ("set", "emit", "label", "bind", "unbind", "start", "send", "reply", "cancel_child")
# The daemon itself warns of one of these that is left open, unless another answer has come since.
_WORK = ("step", "call", "scope", "parallel")
# A task that has just been made or cancelled gets this many rounds to come to its operation.
_MOST_YIELDS = 50


class Call(Exchange):
    """An operation of async code. It is its own mailbox, which passes each frame to the run."""

    run: AsyncRun

    def __init__(self, place: AsyncPlace, request: Header, payload: bytes) -> None:
        self.place = place
        self.brief = request["op"] in _BRIEF
        #: Takes the answer in place of a task. A timer has one.
        self.listener: Callable[[Header], None] | None = None
        #: How many bodies, branches and undos of it are running.
        self.running = 0
        self._branches_left: int = request.get("count") or (
            payload.count(b"\n") if request.get("each") else 0)
        self._frames: deque[Frame] = deque()
        self._waiter: asyncio.Future[None] | None = None
        self._cancel: asyncio.CancelledError | None = None
        super().__init__(place.run, request, payload, mailbox=self,
                         granted=place.use_grant(request))

    @property
    def waits_for_code(self) -> bool:
        """Whether the daemon has nothing more to say of it until some of the code goes on."""
        return self.running > 0 and not self.request.get("undo_limit") and (
            not self._branches_left or self.running == self.request.get("limit"))

    def put(self, frame: Frame | None) -> None:
        self.run.post(self, frame)

    def hand(self, frame: Frame) -> None:
        self._branches_left -= frame[0].get("do") == "branch"
        if self.listener:
            self.listener(frame[0])
            return
        self._frames.append(frame)
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def take(self) -> Frame:
        """A cancel waits for the daemon's answer, so that the journal says which came first."""
        run = self.run
        while not self._frames:
            self._waiter = run.loop.create_future()
            try:
                await self._waiter
            except asyncio.CancelledError as cancel:
                if run.over:
                    raise Unloaded from None
                if self._cancel is None and self.request["op"] != "finish":
                    self._cancel = cancel
                    self.withdraw()
        frame = reply, _ = self._frames.popleft()
        if self._cancel and reply.get("do") in (None, "body"):
            cancel_, self._cancel = self._cancel, None
            if reply.get("error") and not reply.get("stop"):
                raise cancel_
            _this_task().owe(cancel_)
        return frame

    next = take

    async def wait_for_answer(self) -> None:
        """For code other than the task that made it."""
        if self._waiter and not self._waiter.done():
            await asyncio.wait([self._waiter])

    def withdraw(self) -> None:
        if self.request["op"] != "parallel":
            # This voids any offer or grant of an answer that is already on its way.
            self.place.close_offer()
            self.run.tell({"op": "withdraw", "handle": self.place.handle, "request": self.id})
        for branch in self.beside:
            self.run.loop.call_soon(branch.cancel)

    def add_branch(self, branch: Task) -> None:
        self.beside.append(branch)
        if self._cancel:
            # A task that is cancelled before its first step would never report its end.
            self.run.loop.call_soon(branch.cancel)


class AsyncPlace(Place):
    run: AsyncRun

    def __init__(self, run: AsyncRun, order: Header) -> None:
        super().__init__(run, order)
        self.ended = False
        #: How many of its operations have had no last reply.
        self.open = 0
        #: A mistake that was made before the undo that this is in, and must not stop that.
        self.excused: Error | None = None

    def inner(self, directive: Header) -> Place:
        place = AsyncPlace(self.run, directive)
        place.excused = self.run.mistake if directive["do"] == "undo" else self.excused
        return place

    def take_offered(self, request: Header) -> Frame | None:
        """Code that may run beside other code must wait for its answer, as it did at first."""
        loop = self.run.loop
        if not self.offer or self.open or loop.own_tasks or loop.ready or self.run.over:
            return None
        self._admit(request)
        return super().take_offered(request)

    def begin(self, request: Header, payload: bytes = b"") -> Call:
        if request["op"] != "finish" and not self.run.over:
            self._admit(request)
        return self.open_call(request, payload)

    def open_call(self, request: Header, payload: bytes = b"") -> Call:
        self.close_offer(request)
        request["token"] = self.run.token
        request["handle"] = self.handle
        # The daemon holds code that does one thing at a time more closely to its journal.
        if self.open or self.run.loop.own_tasks:
            request["concurrent"] = True
        call = Call(self, request, payload)
        self.run.opened(call)
        return call

    def fork(self, job: Callable[[], Async[None]], exchange: Exchange) -> None:
        assert isinstance(exchange, Call)
        exchange.add_branch(self.run.loop.begin(job()))

    def join(self, exchange: Exchange) -> None:
        """The last reply follows the end of each branch, and a run's end cancels every task."""
        exchange.beside.clear()

    async def attempt(self, code: Async[None]) -> None:
        self.run.tries.begin(code, contextvars.copy_context())

    async def wind_up(self, error: BaseException | None) -> BaseException | None:
        try:
            if self.run.loop.own_tasks:
                await self._let_tasks_rest()
            self.ended = True
            if self.open and error is None:
                await self._hear_actions()
        except asyncio.CancelledError as cancel:
            error = error or cancel
        self.ended = True
        if error is None and self is self.run.root:
            self._warn_of_failure()
        if isinstance(error, RuntimeError) and "different" in str(error) and "loop" in str(error):
            cause, error = error, mistake("awaited a future, lock or queue of another event loop")
            error.__cause__ = cause
        if self.run.mistake is not self.excused and not isinstance(error, Exception):
            return self.run.mistake
        return error

    async def before_continue(self) -> None:
        await self._let_tasks_rest()
        await self._hear_actions()
        self._warn_of_failure()

    async def _let_tasks_rest(self) -> None:
        loop = self.run.loop
        for _ in range(_MOST_YIELDS):
            if not (loop.own_tasks and loop.ready):
                break
            await asyncio.sleep(0)

    async def _hear_actions(self) -> None:
        """Waits for the actions that its tasks have left open, so that a failure is noticed."""
        calls = self.run.calls_of(self)
        if any(call.request["op"] in _WORK for call in calls):
            return
        for call in calls:
            if call.request["op"] in _ACTIONS:
                await call.wait_for_answer()
                await self._let_tasks_rest()

    def _warn_of_failure(self) -> None:
        if not self.run.over and (text := self.run.loop.unheard_failure()):
            warn(self, text, "unawaited", final=True)

    def is_cancel(self, error: BaseException) -> bool:
        return isinstance(error, asyncio.CancelledError)

    def end(self, error: BaseException | None) -> None:
        self.run.left(self)
        super().end(error)

    async def _begin_undo(self, directive: Header, output: bytes, exchange: Exchange) -> None:
        # In a task of its own, a cancel of the code that waits for the undo does not reach it.
        self.run.loop.begin(self.inner(directive).undo(directive["undo"], output))

    def _admit(self, request: Header) -> None:
        if asyncio._get_running_loop() is not self.run.loop:
            raise Error("an async workflow's operations are for its own tasks, not for a thread")
        if self.ended:
            if owed := _this_task().take_owed():
                raise owed
            what = f'{request["op"]} "{request["name"]}"' if "name" in request else request["op"]
            raise Error(f"{what} came from a task that has outlived the function or scope that "
                        "made it. Await the task there, or cancel it")
        if self.run.mistake and self.run.mistake is not self.excused:
            raise Forced(self.run.mistake)
        if owed := _this_task().take_owed():
            raise owed


def _this_task() -> Task:
    task = asyncio.current_task()
    if not isinstance(task, Task):
        raise Error("make a workflow's tasks with asyncio.create_task, and not with asyncio.Task")
    return task
