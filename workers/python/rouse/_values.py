"""How a run or a client writes and reads values: by their types, as JSON, through its codec.

`as_type` is an annotation. With Any a value is plain JSON, and with bytes it is not parsed.
"""

from __future__ import annotations

from typing import Any, Callable

from ._changes import is_flat
from ._codec import MARK, Codec, CodecError, unwrap, wrap
from ._errors import Error, Invalid, Unloaded
from ._payload import BYTES, check_size, decode, encode


def chosen_type(raw: bool | None, as_type: object, what: str) -> Any:
    """What the options `bytes` and `as_type` ask for. It is checked before anything is consumed."""
    if as_type is Any:
        return bytes if raw else Any
    if raw:
        raise Error(f"{what} cannot be read both with bytes=True and with as_type")
    from ._annotations import readable

    return readable(as_type, what)


def to_plain(value: object, what: str) -> object:
    """Dataclasses, models, times and the like become what JSON can hold."""
    if is_flat(value) or isinstance(value, BYTES):
        return value
    from ._plain import Misfit, plain

    try:
        return plain(value)
    except Misfit as misfit:
        raise Error(f"{what} cannot be serialized as JSON: {misfit}") from None
    except RecursionError:
        raise Error(f"{what} cannot be serialized as JSON: it contains itself, or is nested too "
                    "deeply") from None


def parse(payload: bytes, as_type: object, what: str) -> Any:
    """Reads a payload that has not been through a codec."""
    if as_type is Any or as_type is bytes:
        return decode(payload, as_type is bytes, what)
    from ._readers import Misfit, reader

    try:
        return reader(as_type)(decode(payload, False, what, exact=True))
    except Misfit as misfit:
        raise Invalid(f"{what} does not fit its type: {misfit}", misfit.path) from None
    except RecursionError:
        raise Invalid(f"{what} is nested too deeply") from None


class Values:
    def __init__(self, codec: Codec | None, crash: Callable[[str], object] | None = None) -> None:
        """A run gives `crash`: trouble that a replay might not have is no answer for a workflow."""
        self.codec = codec
        self._crash = crash

    def write(self, value: object, what: str, as_type: object = Any) -> bytes:
        """For a client, which converts whatever it can. The reader will take it `as_type`."""
        try:
            payload = encode(value, what)
        except Error as error:
            if error.code == "limit":
                raise
            payload = b""
        payload = payload or encode(to_plain(value, what), what)
        if as_type is not Any and not isinstance(value, BYTES):
            parse(payload, as_type, what)
        return self.wrap(payload, what)

    def read(self, payload: bytes, as_type: object, what: str) -> Any:
        return parse(self.unwrap(payload, what), as_type, what)

    def wrap(self, payload: bytes, what: str) -> bytes:
        if self.codec is None:
            return payload
        return check_size(self._through(wrap, payload, what), what)

    def unwrap(self, payload: bytes, what: str) -> bytes:
        return self._through(unwrap, payload, what) if payload.startswith(MARK) else payload

    def _through(self, way: Callable[[Codec | None, bytes, str], bytes], payload: bytes,
                 what: str) -> bytes:
        try:
            return way(self.codec, payload, what)
        except CodecError as error:
            if self._crash is None:
                raise
            self._crash(str(error))
            raise Unloaded from None
