"""Judges a chaos run from its ledger, and from what Rouse says of each instance at the end."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Iterator, Optional

STEPS = ("quote", "pay", "notify")


@dataclass
class Outcome:
    """Rouse's last word on an instance. `recorded` has the output of each step."""

    status: str
    result: list[str]
    unread: int
    recorded: dict[str, str]


@dataclass
class Effect:
    step: str
    fence: int
    key: str
    reference: str
    details: list[str]


@dataclass
class Story:
    """All that the ledger has on one instance."""

    started: bool = False
    sent: list[str] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    fences: list[int] = field(default_factory=list)
    overlaps: list[str] = field(default_factory=list)
    results: list[list[str]] = field(default_factory=list)

    def references(self, step: str) -> list[str]:
        return [effect.reference for effect in self.effects if effect.step == step]


def read_stories(entries: list[list[str]]) -> dict[str, Story]:
    stories: dict[str, Story] = defaultdict(Story)
    frozen: set[str] = set()
    frozen_at_start: dict[tuple[str, str], set[str]] = defaultdict(set)
    for kind, subject, *rest in entries:
        if kind == "frozen":
            frozen.add(subject)
        elif kind == "thawed":
            frozen.discard(subject)
        elif kind == "started":
            stories[subject].started = True
        elif kind == "sent":
            stories[subject].sent.append(rest[0])
        elif kind == "completed":
            stories[subject].results.append(rest)
        elif kind == "run":
            stories[subject].fences.append(int(rest[0]))
            frozen_at_start[subject, "-".join(rest)] = set(frozen)
        elif kind in STEPS:
            stories[subject].effects.append(Effect(kind, int(rest[0]), rest[1], rest[2], rest[3:]))
        elif kind == "overlap":
            older = min(rest, key=lambda run: int(run.partition("-")[0]))
            # A run looks for others at some moment between its two entries.
            if older.partition("-")[2] not in frozen | frozen_at_start[subject, rest[0]]:
                stories[subject].overlaps.append(" and ".join(rest))
    return stories


def check_runs(story: Story) -> Iterator[str]:
    for runs in story.overlaps:
        yield f"two runs at once: {runs}"
    if len(set(story.fences)) < len(story.fences):
        yield f"two runs had one fence: {story.fences}"


def check_steps(story: Story) -> Iterator[str]:
    if len(story.references("pay")) > 1:
        yield f"paid twice: {story.references('pay')}"
    # A step begins only once the one before it is recorded, so no later run may go back.
    in_order = sorted(story.effects, key=lambda effect: effect.fence)
    for before, after in zip(in_order, in_order[1:]):
        least = STEPS.index(before.step) + (before.fence == after.fence)
        if STEPS.index(after.step) < least:
            yield f"a recorded step ran again: {after.reference} after {before.reference}"
    for step in STEPS:
        if len({effect.key for effect in story.effects if effect.step == step}) > 1:
            yield f"the key of {step} changed"


def check_outcome(story: Story, outcome: Optional[Outcome]) -> Iterator[str]:
    if outcome is None:
        if story.started:
            yield "an acknowledged start was lost"
        return
    if story.results and outcome.status != "completed":
        yield f"it had completed, and is {outcome.status} again"
        return
    if not story.results:
        yield f"it did not settle in time, and is {outcome.status}"
        return
    if outcome.result[2:] != story.sent or outcome.unread:
        yield (f"a message was lost or doubled: sent {story.sent}, "
               f"read {outcome.result[2:]}, unread {outcome.unread}")
    for step in STEPS:
        if outcome.recorded.get(step) not in story.references(step):
            yield f"{step} is recorded as {outcome.recorded.get(step)}, which the bank never gave"
    quote, receipt = outcome.recorded.get("quote"), outcome.recorded.get("pay")
    used = [effect.details[0] for effect in story.effects if effect.step != "quote"]
    if set(used) != {quote} or outcome.result[:2] != [quote, receipt]:
        yield f"a record changed: {quote} and {receipt}, but it used {used} for {outcome.result}"
    if any(result != outcome.result for result in story.results):
        yield f"the result changed from {story.results[0]} to {outcome.result}"


def check(entries: list[list[str]], outcomes: dict[str, Outcome]) -> list[str]:
    """The violations."""
    stories = read_stories(entries)
    violations = [
        f"{instance}: {violation}" for instance, story in stories.items()
        for violation in (*check_runs(story), *check_steps(story),
                          *check_outcome(story, outcomes.get(instance)))]
    keys = {(effect.key, instance, effect.step)
            for instance, story in stories.items() for effect in story.effects}
    if len({key for key, _, _ in keys}) < len(keys):
        violations.append("two steps had one key")
    return violations if stories else ["nothing ran"]
