"""Durations and times, in the protocol's whole milliseconds."""

from __future__ import annotations

import math
import re
from datetime import datetime, timedelta, timezone
from typing import Union

from ._errors import Error

#: Seconds, a timedelta, or text as in the config: "250ms", "90 min", "1h30m", "3 days", "never".
Duration = Union[float, timedelta, str]

#: A datetime, or seconds since 1970.
Time = Union[float, datetime]

_UNITS = {name: size for size, names in [
    (1, "ms msec msecs millisecond milliseconds"),
    (1000, "s sec secs second seconds"),
    (60_000, "m min mins minute minutes"),
    (3_600_000, "h hr hrs hour hours"),
    (86_400_000, "d day days"),
    (604_800_000, "w wk wks week weeks"),
] for name in names.split()}

_NUMBER = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
_TERM = rf"({_NUMBER})\s*([a-z]+)\s*"


def _parse(text: str) -> float:
    if text in ("never", "forever"):
        return math.inf
    if re.fullmatch(_NUMBER, text):
        return float(text) * 1000
    if not re.fullmatch(f"(?:{_TERM})+", text):
        return math.nan
    return sum(float(count) * _UNITS.get(unit, math.nan) for count, unit in re.findall(_TERM, text))


def milliseconds(duration: Duration | None) -> int | None:
    """No duration, and an endless one, are both left out of a request."""
    if duration is None:
        return None
    if isinstance(duration, str):
        if re.search("M(?![a-zA-Z])", duration):
            raise Error(f'{duration!r} could be minutes or months: write "min", or give days')
        count = _parse(duration.strip().lower())
    elif isinstance(duration, timedelta):
        count = duration.total_seconds() * 1000
    else:
        count = duration * 1000 if isinstance(duration, (int, float)) else math.nan
    if count >= 0:
        return None if count == math.inf else round(count)
    raise Error(f"{duration!r} is not a duration: give a number of seconds that is not negative, "
                'a timedelta, or text such as "1h30m"')


def timestamp(time: Time | None) -> int | None:
    if time is None:
        return None
    seconds = time.timestamp() if isinstance(time, datetime) else time
    if isinstance(seconds, (int, float)) and abs(seconds) < math.inf:
        return round(seconds * 1000)
    raise Error(f"{time!r} is not a time: give a datetime, or seconds since 1970")


def moment(count: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(milliseconds=count)
