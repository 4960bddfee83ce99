"""A message that a workflow has received."""

from __future__ import annotations

from typing import Any


class Message(tuple[Any, str]):
    """It also unpacks as `data, sender`."""

    __module__ = "rouse"

    name: str
    #: Who sent it: `kind`, `name` and `groups`. It is None for a message from release 1.0.
    principal: dict[str, Any] | None
    #: Those of its request, if a webhook sent it.
    headers: dict[str, str]

    @property
    def data(self) -> Any:
        return self[0]

    @property
    def sender(self) -> str:
        return self[1]
