#!/usr/bin/env python3
"""Seeded random values: checks the rules with the argument `rules`, or else serves a workflow."""

import collections
import dataclasses
import datetime
import decimal
import enum
import pathlib
import random
import sys
import uuid
from typing import Any

import rouse
from rouse._arguments import Arguments
from rouse._changes import find_change
from rouse._payload import decode, encode

Point = collections.namedtuple("Point", "x y")
Level = enum.IntEnum("Level", "LOW HIGH")
Colour = enum.Enum("Colour", {"RED": "red"}, type=str)
Metres = type("Metres", (float,), {})
Rows = type("Rows", (list,), {})
Declined = type("Declined", (Exception,), {})


@dataclasses.dataclass
class Order:
    lines: object
    token: object = dataclasses.field(default_factory=uuid.uuid4, repr=False)


TEXTS = ["", "1", "é😀", "a\0\n", "\ufeff", "\udc80", "\\ud83d", "x" * 3000]
KEPT = [None, True, 0, -1, 1 << 70, 0.1, -0.0, 1.0, 1e308, 5e-324, *TEXTS]
ODD = [Level.LOW, Colour.RED, Metres(2), "\ud83d\ude00", float("nan"), float("inf"), object(),
       {"a", "b", "c"}, uuid.UUID(int=7), datetime.date(2020, 1, 2), decimal.Decimal("1.10"),
       Order([1])]
ODD_KEYS: list[Any] = [1, True, None, 1.5, Level.HIGH, Colour.RED, "\ud83d\ude00", (1,)]
ODD_LISTS: list[Any] = [tuple, Rows, lambda parts: Point(parts, 0)]


def make(dice: random.Random, depth: int = 3) -> Any:
    odd = dice.random() < 0.12
    shape = dice.randrange(4) if depth else 0
    if shape == 0:
        return dice.choice(ODD if odd else KEPT)
    parts = [make(dice, depth - 1) for _ in range(dice.randrange(4))]
    if shape == 1:
        return dice.choice(ODD_LISTS)(parts) if odd else parts
    pairs = {dice.choice(ODD_KEYS if dice.random() < 0.05 else TEXTS): part for part in parts}
    return dice.choice([collections.OrderedDict, collections.Counter])(pairs) if odd else pairs


def same(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return same([*one], [*other]) and same([*one.values()], [*other.values()])
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same, one, other))
    return ascii(one) == ascii(other)


def digest(*arguments: object) -> object:
    return Arguments(arguments).fields().get("digest")


def rules() -> None:
    fates: collections.Counter[object] = collections.Counter()
    for seed in range(1000):
        value = make(random.Random(seed))
        print(digest(value))
        try:
            payload = encode(value, "it")
        except rouse.Error:
            fates["refused"] += 1
            continue
        kept = same(value, decode(payload, False, "it"))
        assert kept == (find_change(value, payload, True) is None), (seed, value)
        fates[kept] += 1
    assert min(fates["refused"], fates[True], fates[False]) > 50, fates

    # Journals hold digests, so the text behind them is a stored format.
    every = (None, 1.5, b"\0", {"b": (1,), "a": {2, 1}}, Level.LOW, pathlib.Path("/a"), Order("é"),
             datetime.datetime(2020, 1, 2), print)
    assert Arguments(every).fields() == {"digest": "d92f8f043c7d686e", "preview": (
        """(None, 1.5, b'\\x00', {"a": {1, 2}, "b": [1]}, 1, "/a", {"lines": "é"}, """
        '"2020-01-02 00:00:00", ...)')}
    distinct = [(1,), ("1",), (True,), (1, 2), (2, 1), ([1, 2],), ("1, 2",), (1 << 20000,)]
    assert len({digest(*arguments) for arguments in distinct} - {None}) == len(distinct)
    loop: list[object] = []
    doubling: list[object] = []
    loop.append(loop)
    for _ in range(30):
        doubling = [doubling, doubling]
    for value in [object(), [object()], iter([1]), loop, doubling, "x" * (2 << 20)]:
        assert digest(value) is None
    assert digest() is None


def act(seed: int) -> Any:
    dice = random.Random(seed)
    if seed % 4:
        return make(dice)
    text = dice.choice(TEXTS)
    raise dice.choice([Declined(text), OSError(2, text), SystemExit(text), rouse.Timeout(text),
                       rouse.Failed(text, status=7, final=True)])


@rouse.workflow
def values(ctx: rouse.Context, strict: bool) -> None:
    seen: list[object] = []
    for seed in range(80):
        try:
            value = ctx.step("act", act, seed)
        except rouse.Error as error:
            seen.append((type(error), str(error), vars(error), error.__cause__, error.__context__))
        else:
            assert not strict or same(value, act(seed)), seed
            seen.append(value)
    with open("seen", "a") as file:
        print(ascii(seen), file=file)
    ctx.receive("go")


if sys.argv[1:] == ["rules"]:
    rules()
else:
    rouse.serve(values)
