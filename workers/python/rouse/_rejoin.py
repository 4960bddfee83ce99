"""Finding the next host, for a worker that outlives its own."""

from __future__ import annotations

import os

from ._errors import Error, from_reply
from ._session import Session
from ._wire import PROTOCOL, Connection, Header, pack

_LOOK_SECONDS = 0.1


def _check_alive(daemon: int) -> None:
    try:
        os.kill(daemon, 0)
    except PermissionError:
        pass  # It lives, under another account.
    except ProcessLookupError:
        raise Error("roused has ended", "unavailable") from None


def rejoin(session: Session, daemon: int, path: str, fields: Header) -> None:
    """Returns once the worker is registered again, and raises Error if it must end."""
    session.connection.hang_up()
    session.connection.close()
    while True:
        runs = session.strand()
        _check_alive(daemon)
        connection = Connection(path)
        connection.send(pack({"protocol": PROTOCOL, "id": 0, "op": "register", **fields,
                              "runs": runs}))
        while not connection.is_readable(_LOOK_SECONDS):
            _check_alive(daemon)
        try:
            reply, _ = connection.receive()
        except Error as error:
            if error.code != "unavailable":
                raise
            connection.close()
            continue
        if reply.get("error"):
            raise from_reply(reply)
        session.rejoin(connection)
        return
