"""What a measure reports, and how that is printed."""

import math
import operator
import statistics
from dataclasses import dataclass
from typing import Any, Callable, Optional, Sequence

RELATIONS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: Optional[tuple[str, float]] = None  # one of RELATIONS, and a bound
    detail: str = ""

    @property
    def met(self) -> Optional[bool]:
        return RELATIONS[self.target[0]](self.value, self.target[1]) if self.target else None

    def json(self) -> dict[str, Any]:
        target = self.target and {"relation": self.target[0], "bound": self.target[1]}
        return {"name": self.name, "value": self.value, "unit": self.unit, "target": target,
                "met": self.met, "detail": self.detail}

    def row(self) -> str:
        target = f"{self.target[0]} {self.target[1]:g}" if self.target else ""
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return (f"  {self.name:42}{number(self.value):>8} {self.unit:5}{target:9}{verdict:8}"
                f"{self.detail}").rstrip()


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


def milliseconds(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms"


def percentile(samples: Sequence[float], rank: int) -> float:
    return sorted(samples)[math.ceil(len(samples) * rank / 100) - 1]


def interleaved(count: int, *samplers: Callable[[], float]) -> list[float]:
    """The median of each sampler. They take turns, and the order is reversed each round, so that
    neither drift nor going first favours one."""
    samples: list[list[float]] = [[] for _ in samplers]
    turns = list(zip(samplers, samples))
    for _ in range(count):
        for sampler, taken in turns:
            taken.append(sampler())
        turns.reverse()
    return [statistics.median(taken) for taken in samples]


def slowdown(name: str, base: float, other: float,
             target: Optional[tuple[str, float]] = ("<=", 1.5)) -> Figure:
    return Figure(name, other / base, "x", target,
                  f"{milliseconds(other)} against {milliseconds(base)}")
