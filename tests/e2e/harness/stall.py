"""A site and a user database that hang, by tests/workers/stall.c."""

from .paths import BUILD
from .sandbox import Sandbox

LIBRARY = BUILD / "tests/libstall.so"


def environment(box: Sandbox) -> dict[str, str]:
    """For a daemon whose folder `far`, and whose look-ups of users, hang while `stall` exists."""
    return {"LD_PRELOAD": str(LIBRARY), "ASAN_OPTIONS": "verify_asan_link_order=0",
            "STALL_FILE": str(box.path / "stall"), "STALL_SITE": str(box.path / "far")}
