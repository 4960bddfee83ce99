"""How an exception is put to the daemon."""

from __future__ import annotations

import os
from typing import Any

from ._errors import Error, Failed
from ._payload import decode

# The daemon keeps the end of a reason, so one long message must not push out where it came from.
_PART_CHARACTERS = 800
_REASON_CHARACTERS = 4000

_OWN_FRAME = f'  File "{os.path.dirname(__file__)}{os.sep}'


def _sendable(text: str) -> str:
    return text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def _brief(text: str) -> str:
    return text if len(text) <= _PART_CHARACTERS else f"{text[:_PART_CHARACTERS]}...\n"


def _traceback(error: BaseException) -> str:
    import traceback

    parts = traceback.format_exception(type(error), error, error.__traceback__)
    kept = [_brief(part) for part in parts if not part.startswith(_OWN_FRAME)]
    # A heading with no frame of the user's beneath it says nothing.
    return "".join(part for part, after in zip(kept, [*kept[1:], ""])
                   if not part.startswith("Traceback (") or after.startswith(" ")).rstrip()


def _status(error: BaseException) -> int:
    """A failure that is also of a class of the user's may have that class's own `status`."""
    status: int = vars(error).get("_status", error.status) if isinstance(error, Error) else 1
    return status


def verdict(error: BaseException | None, passed_on: bool = False) -> dict[str, Any]:
    """The fields of an `end` or `finish`. The daemon knows more of a failure that is passed on."""
    if error is None:
        return {"status": 0}
    message = str(error) if passed_on else _traceback(error)
    if isinstance(error, Error) and error._advice:
        # On a line of its own, the daemon would take it for the error.
        message = f"{message.removesuffix('.')}. {error._advice}"
    return {"status": _status(error), "own": not passed_on,
            "message": _sendable(message[-_REASON_CHARACTERS:])}


def summary(error: BaseException, secret: bool) -> dict[str, object]:
    """What is recorded as a failed try's output."""
    from ._classes import describe

    try:
        message = "" if secret else _brief(str(error))
    except Exception:
        message = ""
    return {"name": type(error).__name__, "message": _sendable(message), **describe(error, secret)}


def recall(error: Error, output: bytes, code: object, typed: bool) -> Error:
    """From the record and not from the exception, so that it is the same on replay."""
    try:
        record = decode(output, False, "")
        error.error_name, error.error_message = record["name"], record["message"]
    except (Error, TypeError, KeyError):
        return error
    if not isinstance(error, Failed) or "classes" not in record:
        return error
    from ._classes import as_own_class

    return as_own_class(error, record, code, typed)
