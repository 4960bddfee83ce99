"""Durable workflows as plain Python functions, and a client to start them.

A workflow is run again from the top at each load, and operations that were recorded are answered
from the journal. So everything that has an effect, or may differ next time, belongs in a step.
"""

from typing import TYPE_CHECKING

from ._arguments import partial
from ._codec import Codec
from ._context import Context
from ._errors import Error, Failed, Interrupted, Invalid, NotCompleted, Rejected, Timeout, Unloaded
from ._message import Message
from ._middleware import Middleware, RunInfo, StepInfo, use
from ._requests import Key
from ._serve import serve
from ._step import Step, current_step
from ._time import Duration
from ._worker import Worker
from ._workflow import AsyncWorkflow, Workflow, workflow

if TYPE_CHECKING:
    from ._async_client import AsyncClient
    from ._async_context import AsyncContext
    from ._async_worker import AsyncWorker
    from ._client import Client
    from ._stream import Item
    from ._transaction import transactional
else:
    # Most workers need none of these, and start sooner without them.
    _LATE = {"AsyncClient": "._async_client", "AsyncContext": "._async_context",
             "AsyncWorker": "._async_worker", "Client": "._client", "Item": "._stream",
             "transactional": "._transaction"}

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module 'rouse' has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(_LATE[name], __name__), name)
        return value

    def __dir__():
        return sorted({*globals(), *_LATE})

__all__ = [
    "Client", "Context", "Duration", "Error", "Failed", "Interrupted", "Item", "Key", "Message",
    "NotCompleted", "Rejected", "Step", "Timeout", "Unloaded", "Worker", "Workflow",
    "current_step", "serve", "workflow",
    "Codec", "Invalid", "partial", "transactional",
    "AsyncClient", "AsyncContext", "AsyncWorker", "AsyncWorkflow",
    "Middleware", "RunInfo", "StepInfo", "use",
]
