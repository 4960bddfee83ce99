"""An HTTP client for status.sock and for ports on the loopback."""

import http.client
import json
import socket
import urllib.parse
from pathlib import Path
from typing import Any, NamedTuple, Optional, Union

from .waiting import PATIENCE


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def free_port() -> int:
    """A port that nothing else is given for a minute, though SO_REUSEADDR may bind it."""
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        # The side that closes first stays in TIME_WAIT.
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return int(listener.getsockname()[1])


class Web:
    def __init__(self, place: Union[Path, int], token: Optional[str] = None):
        self.place = place
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def connect(self) -> socket.socket:
        if isinstance(self.place, int):
            return socket.create_connection(("127.0.0.1", self.place), PATIENCE)
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.place))
        connection.settimeout(PATIENCE)
        return connection

    def ask(self, method: str, path: str, body: Optional[bytes] = None,
            headers: Optional[dict[str, str]] = None, **query: Any) -> Response:
        client = http.client.HTTPConnection("localhost")
        with self.connect() as client.sock:
            target = path + ("?" + urllib.parse.urlencode(query, True) if query else "")
            client.request(method, target, body, {**self.headers, **(headers or {})})
            response = client.getresponse()
            return Response(response.status, response.headers, response.read())
