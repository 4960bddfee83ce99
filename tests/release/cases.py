"""The instances of the kept stores: how each came to be, and how it must end."""

from typing import Any, NamedTuple, Sequence

CENTURY = 100 * 365 * 86400000

# Every plan begins with these lines. A step's notes go to a trace that is not kept with the store,
# so a recorded step that ran again would show as a line that no case expects.
OPENING = """
    main: step first; log began; set kept é; label tier gold; bind $id
    first: note first; value one
    last: note last; value done
    held: note held; await go; value let go
    back: step release
    release: note released"""


def plan(blocks: str) -> str:
    """The input for tests/workers/README.md, from lines of a name, a colon, and parts with ";"."""
    lines = ["main"]
    for block in f"{OPENING}\n{blocks}".strip().splitlines():
        name, code = block.split(":", 1)
        lines += [f"{name.strip()} {line.strip()}" for line in code.split(";")]
    return "\n".join(lines) + "\n"


class Case(NamedTuple):
    blocks: str
    kept: str  # its status in the store, or the cause of its suspension
    moves: Sequence[Sequence[Any]]  # the commands that finish it, each without the id
    result: str
    trace: Sequence[str] = ()  # what its steps note from then on, in any order
    ending: str = "completed"


def send(name: str) -> list[str]:
    return ["send", name, "--data", name]


GO, WAKE, RESUME = send("go"), ["wake"], ["resume"]
WAITS = "main: receive go; step last"
GIVES_UP = "main: receive go timeout=1; step last"

# The id of each instance is its name here.
WAITING = {
    "sleep": Case(f"main: sleep {CENTURY}; step last", "idle", [WAKE], "done", ["last"]),
    "receive": Case("main: now; random; receive go; get kept", "idle", [GO], "é"),
    "receive-in-time": Case(f"main: receive go timeout={CENTURY}", "idle", [GO], "go"),
    "receive-too-late": Case(f"main: try late\nlate: receive go timeout={CENTURY}", "idle", [WAKE],
                             "124"),
    "unread": Case("main: receive go; receive early; set a $; receive early; label second $; get a",
                   "idle", [GO], "1"),
    "polling": Case(f"main: step poll every={CENTURY}\npoll: note try $attempt; flaky 2; value up",
                    "idle", [WAKE], "up", ["try 2"]),
    "scope-in-time": Case(f"main: scope s timeout={CENTURY}\ns: step first; receive go", "idle",
                          [GO], "go"),
    "scope-too-late": Case(f"main: try t\nt: scope s timeout={CENTURY}\n"
                           "s: step first undo=back; receive go", "idle", [WAKE], "124",
                           ["released"]),
    "synchronized": Case("""main: parallel p left right; get x
                            left: scope l sync=x
                            right: receive ready; scope r sync=x
                            l: set x left; send $id ready yes; receive go
                            r: get x; set x $; step last""", "idle", [GO], "left", ["last"]),
    "parallel": Case("main: parallel p ended open\nended: step first\nopen: receive go", "idle",
                     [GO], "onego"),
    "race": Case("main: race r hare tortoise\nhare: step first undo=back; receive never\n"
                 "tortoise: receive go", "idle", [GO], "go", ["released"]),
    "each": Case("main: each item 1 x y\nitem: receive go; step last", "idle", [GO, GO],
                 "donedone", ["last", "last"]),
    "call": Case(f"main: call child\nchild: step first; sleep {CENTURY}; value born", "idle", [],
                 "born"),
    "undo": Case("main: step first undo=back; step first undo=wait; fail 3\n"
                 "wait: step first; receive go; step last", "idle", [GO], "", ["last", "released"],
                 "failed"),
    "continued": Case("main: continue next\nnext: step first; receive go; get kept", "idle", [GO],
                      "é"),
    "pinned": Case("main: dir; receive go", "idle", [GO], "go"),
    "to-cancel": Case("main: step first undo=back; receive go", "idle", [["cancel"]], "",
                      ["released"], "cancelled"),
}

STOPPED = {
    "completed": Case("main: step last", "completed", [], "done"),
    "failed": Case("main: step bad\nbad: note bad; fail 7", "failed", [], "", [], "failed"),
    # The test starts the instance "later".
    "to-retry": Case("main: send later hello hi; step last", "failed", [["retry"]], "done",
                     ["last"]),
    # The C program needs a space in a step's output, and the others need JSON.
    "in-doubt": Case("main: step pay once=1\npay: note paying; fail 1", "in_doubt",
                     [["resolve", "--done", "--data", ' "paid"']], "paid"),
    "undo-failed": Case("main: step first undo=wait; fail 3\nwait: receive go timeout=1; step last",
                        "undo_failed", [GO, RESUME], "", ["last"], "failed"),
}

# These are in a step when the daemon is killed.
CUT_OFF = {
    "cut-off": Case("main: step held", "executing", [], "let go", ["held"]),
    "cut-off-once": Case("main: step held once=1", "executing", [["resolve", "--again"]], "let go",
                         ["held"]),
    "atomic": Case("main: scope s atomic=1; receive self; get x\n"
                   "s: set x written; send $id self hi; step held", "executing", [], "written",
                   ["held"]),
    "cancelling": Case("main: step held undo=back; step last", "executing", [], "",
                       ["held", "released"], "cancelled"),
}

# make_stores.py has steps of its own for each of these.
OTHERS = {
    "cancelled": Case(WAITS, "cancelled", [], "", [], "cancelled"),
    "terminated": Case(WAITS, "terminated", [], "", [], "terminated"),
    "paused": Case(WAITS, "operator", [GO, RESUME], "done", ["last"]),
    "crashes": Case("main: step held", "crashes", [RESUME], "let go", ["held"]),
    "error": Case(GIVES_UP, "error", [GO, RESUME], "done", ["last"]),
    # A step is named after the instance's folder, so the code changes when that is moved.
    "changed-code": Case("main: dir; step $; step first; receive go; step last", "changed_code",
                         [["resume", "--accept-changes"]], "done", ["last"]),
    "delayed": Case("main: step last", "idle", [WAKE], "done", ["first", "last"]),
    "not-begun": Case("main: step last", "executing", [], "done", ["first", "last"]),
    "overdue": Case("main: sleep 3000; step last", "idle", [], "done", ["last"]),
    "back-off": Case("main: step b retries=20\nb: note try $attempt; flaky 14; value lucky", "idle",
                     [], "lucky", ["try 14"]),
}

CASES = {**WAITING, **STOPPED, **CUT_OFF, **OTHERS}

# Its first instance waits, so every later time is skipped until that has finished.
SCHEDULE = {"name": "tick", "cron": "@every 1s", "timezone": "UTC", "input": plan(WAITS)}
