"""Each way of sending gives a message its own kind of principal."""

import json
import os

from harness import until
from harness.web import Web, free_port

SECRET = "a-secret-that-is-long-enough-for-any-use"


def test_only_a_person_is_a_second_person_and_the_others_are_passed_over(box):
    for name in ("token", "hook.secret"):
        (box.path / name).write_text(SECRET)
        (box.path / name).chmod(0o600)
    box.service("sender", "rouse send a ok")
    box.service("job", """
        rouse bind k
        rouse receive go
        rouse receive ok --not-starter --json
        for _ in 1 2 3; do rouse receive ok --json; done
    """, webhooks=[{"name": "in", "verify": "token", "secret_file": "hook.secret", "send": "ok",
                    "key": "k"}])
    port = free_port()
    daemon = box.daemon(listen=f"127.0.0.1:{port}", token_file="token")
    web = Web(port, SECRET)
    daemon.start("job", "a")
    until(lambda: daemon.show("a")["waiting_for"])
    daemon.send("a", "ok")
    daemon.result(daemon.start("sender", "bob"))
    assert web.ask("POST", "/hooks/job/in", b'{"k": "k"}').status == 200
    daemon.send("a", "go")
    daemon.until_shown("a", waiting_for=["ok"])
    assert web.ask("POST", "/hooks/job/in", b'{"k": "k"}').status == 403
    assert web.ask("POST", "/v1/send?instance=a&name=ok").status == 200
    token, user, instance, webhook = (
        json.loads(line)["principal"] for line in daemon.result("a").splitlines())
    assert token == {"kind": "token", "name": "token", "groups": []}
    assert (user["kind"], user["uid"], user["gids"][0]) == ("user", os.geteuid(), os.getegid())
    assert instance == {"kind": "instance", "name": "bob", "groups": []}
    assert webhook == {"kind": "webhook", "name": "in", "groups": []}
