"""Customers who make one payout after another through any daemon, and settle its doubts."""

import contextlib
import fcntl
import itertools
import random
import threading
import time
from typing import Any

from harness import PATIENCE, Client, Frame, Refused, Sandbox
from ledger import Ledger

APPROVERS = ("treasury", "audit")
SHORT_WAIT = 0.5  # after which a daemon is taken to be stopped, and a request is sent again


class GivenUp(Exception):
    """The run is over, and this payout has not settled."""


class Customer:
    def __init__(self, box: Sandbox, ledger: Ledger, name: str, seed: int):
        self.box, self.ledger, self.name = box, ledger, name
        self.random = random.Random(f"{seed} {name}")
        self.last_orders = threading.Event()
        self.give_up = threading.Event()

    def run(self) -> None:
        with contextlib.suppress(GivenUp):
            for number in itertools.count(1):
                if self.last_orders.is_set():
                    return
                self.pay(f"{self.name}.{number}")

    def try_once(self, timeout: float, op: str, payload: bytes, **fields: Any) -> Frame:
        """Empty if it is not known whether the request took effect."""
        if self.give_up.is_set():
            raise GivenUp
        daemon = self.random.choice(self.box.daemons)
        with contextlib.suppress(OSError), Client(daemon.socket, timeout) as client:
            reply = client.ask(op, payload, **fields)
            if reply.get("error") not in ("unavailable", "timeout"):
                return reply
        time.sleep(0.02)
        return Frame()

    def insist(self, op: str, payload: bytes = b"", **fields: Any) -> Frame:
        """Repeats a request until it is answered, and never after that."""
        while not (reply := self.try_once(SHORT_WAIT, op, payload, **fields)):
            pass
        if "error" in reply:
            raise Refused(reply)
        return reply

    def pay(self, instance: str) -> None:
        (self.box.path / "locks" / instance).mkdir(parents=True)
        self.insist("start", b"10000000", type="payout", instance=instance)
        self.ledger.note("started", instance)
        for approver in APPROVERS:
            time.sleep(self.random.uniform(0, 0.3))
            self.insist("send", approver.encode(), instance=instance, name="approval",
                        dedupe=approver)
            self.ledger.note("sent", instance, approver)
        while (reply := self.insist("wait", instance=instance))["status"] == "suspended":
            if self.insist("show", instance=instance).json()["suspension"] == "in_doubt":
                self.resolve(instance)
            time.sleep(0.05)
        if reply["status"] == "completed":
            self.ledger.note("completed", instance, *reply.payload.decode().split())

    def resolve(self, instance: str) -> None:
        """Does what docs/guarantees.md tells an operator to do."""
        for path in (self.box.path / "locks" / instance).iterdir():
            with path.open() as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return  # a frozen run may yet pay
        receipt = self.ledger.receipt(instance)
        # Never abandoned: it could arrive late, and answer a later doubt.
        reply = self.try_once(PATIENCE, "resolve", receipt.encode(), instance=instance,
                              done=bool(receipt))
        if reply and "error" not in reply:
            self.ledger.note("resolved", instance, "done" if receipt else "again")
