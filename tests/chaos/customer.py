"""Customers who make one payout after another through any daemon, and settle its doubts."""

import time

from caller import Caller
from faults import is_held
from harness import PATIENCE

APPROVERS = ("treasury", "audit")


class Customer(Caller):
    def take_turn(self, number: int) -> None:
        instance = f"{self.name}.{number}"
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
        if any(map(is_held, (self.box.path / "locks" / instance).iterdir())):
            return  # a frozen run may yet pay
        receipt = self.ledger.receipt(instance)
        # Never abandoned: it could arrive late, and answer a later doubt.
        reply = self.try_once("resolve", receipt.encode(), patience=PATIENCE, instance=instance,
                              done=bool(receipt))
        if reply and "error" not in reply:
            self.ledger.note("resolved", instance, "done" if receipt else "again")
