"""The effect log: one file outside Rouse, to which the bank, the runs and the harness append.

    quote|pay|notify ID FENCE KEY REFERENCE DETAIL...   the bank got a request
    run ID FENCE MACHINE                                a run began
    overlap ID FENCE-MACHINE FENCE-MACHINE              it found another run of ID alive
    started ID                                          a start was acknowledged
    sent ID DATA                                        a message was acknowledged
    resolved ID done|again                              an operator settled a doubt
    completed ID RESULT...                              a client was given the result
    fault MACHINE NAME                                  a fault was injected
    frozen MACHINE, thawed MACHINE                      a whole daemon was stopped in between
    cut MACHINE, healed MACHINE                         it could not reach the store in between
"""

from pathlib import Path


class Ledger:
    def __init__(self, path: Path):
        self.path = path
        path.touch()

    def note(self, *words: str) -> None:
        with self.path.open("a") as file:
            file.write(" ".join(words) + "\n")

    def entries(self) -> list[list[str]]:
        return [line.split() for line in self.path.read_text().splitlines()]

    def receipt(self, instance: str) -> str:
        """What an operator would learn from the bank: empty if it has not paid."""
        _, found, rest = self.path.read_text().partition(f"\npay {instance} ")
        return rest.split(maxsplit=3)[2] if found else ""
