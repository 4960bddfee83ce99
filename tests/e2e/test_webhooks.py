"""Webhooks, signed by the senders' own packages."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import c_programs
import node_programs
import python_programs
from harness import until
from harness.web import Web, free_port

SECRET = "whsec_c2VjcmV0IG9mIHRoZSB0ZXN0cyEhIQ=="
BEARER = {"Authorization": f"Bearer {SECRET}"}
MIB = 1 << 20


def hook(box, name, verify="token", text=f"\ufeff{SECRET}\r\n", **keys):
    (box.path / f"{name}.secret").write_text(text)
    return {"name": name, "verify": verify, "secret_file": f"{name}.secret", **keys}


def serve(box, machine="alpha"):
    port = free_port()
    return box.daemon(machine, listen=str(port)), Web(port)


def sign(box, *deliveries):
    node_programs.modules()
    usual = {"secret": SECRET, "id": "1", "time": int(time.time())}
    return json.loads(box.run(
        ["node", node_programs.PROGRAMS / "sign.mjs", node_programs.LIBRARY / "package.json"],
        input=json.dumps([{**usual, **delivery} for delivery in deliveries])).stdout)


@pytest.mark.parametrize("scheme", ["github", "stripe", "standard"])
def test_a_signed_delivery_starts_one_instance_for_good(box, scheme):
    box.service("job", "rouse input", webhooks=[hook(box, "in", scheme)])
    daemon, web = serve(box)
    body, other = '{"id": "evt_1", "é": 1}\r\n', json.dumps({"id": "evt_2", "x": "x" * 2 * MIB})
    now = int(time.time())
    good, retried, second, forged, old, early = sign(box, *(
        {"scheme": scheme, "body": body, **changes} for changes in (
            {}, {"time": now - 60}, {"body": other, "id": "2"}, {"secret": "whsec_b3RoZXIh"},
            {"time": now - 900}, {"time": now + 900})))

    def post(text, headers):
        return web.ask("POST", "/hooks/job/in", text.encode(), headers)

    for headers in ({}, BEARER, forged, *(() if scheme == "github" else (old, early))):
        assert post(body, headers).status == 401
    assert post(body + " ", good).status == post("", good).status == 401
    assert daemon.ids() == []

    instance = post(body, good).json()["instance"]
    assert daemon.result(instance) == body
    assert daemon.show(instance)["started_by"] == {"kind": "webhook", "name": "in"}
    daemon.cli("delete", instance)
    daemon.kill()
    daemon.up()
    for headers in (good, retried, {**good, "X-GitHub-Delivery": "unsigned"}):
        assert post(body, headers).json() == {
            "instance": instance, "duplicate": True, "started": False}
    assert daemon.ids() == []
    assert daemon.result(post(other, second).json()["instance"]) == other


def test_a_token_opens_its_own_webhook_and_nothing_else(box):
    box.service("job", "true", webhooks=[hook(box, "in"), hook(box, "other", text="another")])
    daemon, web = serve(box)
    for method, path, status in (("GET", "/v1/status", 401), ("POST", "/hooks/job/other", 401),
                                 ("GET", "/hooks/job/in", 405), ("POST", "/hooks/job", 404),
                                 ("POST", "/hooks/job/in%00", 404), ("POST", "/hooks/x/in", 404)):
        assert web.ask(method, path, headers=BEARER).status == status, path
    keyed = {**BEARER, "Idempotency-Key": "1"}
    assert [web.ask("POST", "/hooks/job/in", headers=headers).json()["duplicate"]
            for headers in (BEARER, {"X-Gitlab-Token": SECRET}, keyed, keyed)] == [0, 0, 0, 1]
    hook(box, "in", text="changed")
    daemon.cli("reload")
    assert web.ask("POST", "/hooks/job/in", headers=BEARER).status == 401


def test_machines_that_get_one_delivery_at_once_start_one_instance(box):
    box.service("job", "true", webhooks=[hook(box, "in")])
    (daemon, first), (_, second) = serve(box), serve(box, "beta")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: (first, second)[n % 2].ask(
            "POST", "/hooks/job/in", headers={**BEARER, "Idempotency-Key": str(n // 4)}).json(),
            range(40)))
    assert sum(answer["started"] for answer in answers) == len(daemon.ids()) == 10


def test_a_message_goes_by_key_and_a_refused_one_can_be_sent_again(box):
    box.service("job", "rouse receive go --json", webhooks=[
        hook(box, "any", send="other", key="7"),
        hook(box, "bound", send="go", key_field="data.n", start=False)])
    daemon, web = serve(box)
    body, headers = b'{"data": {"n": 7}}', {**BEARER, "Idempotency-Key": "1"}
    assert web.ask("POST", "/hooks/job/bound", b"{}", headers).status == 400
    assert web.ask("POST", "/hooks/job/bound", body, headers).status == 404
    instance = web.ask("POST", "/hooks/job/any", b"", headers).json()["instance"]
    assert not web.ask("POST", "/hooks/job/bound", body, headers).json()["duplicate"]
    assert json.loads(daemon.result(instance)) == {
        "name": "go", "sender": "webhook:bound", "data": body.decode(),
        "principal": {"kind": "webhook", "name": "bound", "groups": []},
        "headers": {"host": "localhost", "accept-encoding": "identity", "idempotency-key": "1"}}
    assert web.ask("POST", "/hooks/job/bound", body, headers).json()["duplicate"]


@pytest.mark.parametrize("language", ["shell", "c", "python", "node"])
def test_headers_reach_the_workflow_also_in_a_replay(box, language):
    keys = {"webhooks": [hook(box, "in"), hook(box, "go", send="go", key="k", start=False)]}
    if language == "shell":
        box.service("flow", r"""
            rouse bind k
            later=$(rouse receive go --json | sed 's/.*"x-event": *"\([a-z]*\)".*/\1/')
            rouse receive end
            echo "$ROUSE_HEADER_X_EVENT $later${ROUSE_HEADER_AUTHORIZATION-}"
            """, **keys)
        daemon = box.daemon()
    elif language == "c":
        daemon = c_programs.serve(box, "hooked", **keys)
    elif language == "python":
        daemon = python_programs.serve(box, """
            ctx.bind("k")
            later = ctx.receive_message("go").headers
            ctx.receive("end")
            return ctx.headers["x-event"] + " " + later["x-event"]
            """, **keys)
    else:
        daemon = node_programs.serve(box, """
            await ctx.bind("k");
            const { headers } = await ctx.receiveMessage("go");
            await ctx.receive("end");
            return `${ctx.headers["x-event"]} ${headers["x-event"]}`;""", **keys)
    [service_type] = box.services

    def post(name, event):
        return Web(daemon.status_socket).ask("POST", f"/hooks/{service_type}/{name}", b"1",
                                             {**BEARER, "X-Event": event})

    instance = post("in", "$(push)").json()["instance"]
    until(lambda: post("go", "ping").status == 200)
    daemon.until_shown(instance, inbox=[], status="idle", owner=None)
    daemon.send(instance, "end")
    assert daemon.result(instance).strip('"\n') == "$(push) ping"


def test_unsigned_senders_get_one_large_body_read_at_a_time(box):
    box.service("job", "true", webhooks=[
        hook(box, "in", "github"), hook(box, "small", max_body="1M")])
    daemon, web = serve(box)
    assert web.ask("POST", "/hooks/job/in", bytes(MIB)).status == 401
    assert web.ask("POST", "/hooks/job/small", bytes(MIB + 1), BEARER).status == 413
    head = (f"POST /hooks/job/in HTTP/1.1\r\nX-Hub-Signature-256: sha256={'0' * 64}\r\n"
            f"Content-Length: {16 * MIB}\r\n\r\n").encode()
    senders = [box.closing.enter_context(web.connect()) for _ in range(20)]
    for sender in senders:
        sender.sendall(head + bytes(40000))
    until(lambda: daemon.status()["memory"]["waiting"] == 19)
    assert web.ask("POST", "/hooks/job/small", bytes(MIB // 2), BEARER).status == 200

    def finish(sender):
        sender.sendall(bytes(16 * MIB - 40000))
        with sender:
            return sender.recv(12)

    with ThreadPoolExecutor(len(senders)) as pool:
        assert set(pool.map(finish, senders)) == {b"HTTP/1.1 401"}


def test_the_daemon_has_no_libcrypto_without_webhooks(box):
    daemon = box.daemon()
    for pid in (daemon.process.pid, *(() if "://" in box.store else (daemon.host_pid(),))):
        assert "libcrypto" not in Path(f"/proc/{pid}/maps").read_text()


def test_mistakes_are_named(box):
    box.service("job", "true", webhooks=[
        hook(box, "a", "gitlab"), hook(box, "b", send="go"), hook(box, "c", text="\n"),
        hook(box, "d", "standard", text="not base64!"), hook(box, "e", tolerance="1m"),
        hook(box, "e"), "text", {"name": "f/g", "verify": "token"}])
    told = box.run([box.build / "bin/roused", "--check", "-c", box.configure().config], None)
    assert told.returncode != 0
    for words in ('verify: must be "github"', "send: needs either", "the secret alone",
                  "must hold base64", "tolerance: only", "already has a webhook",
                  'has no "secret_file"', 'cannot have a "/"', "a webhook must look like"):
        assert words in told.stderr


def test_refusals_are_all_counted_and_seldom_logged(box):
    box.service("job", "true", webhooks=[hook(box, "in", "github"),
                                         hook(box, "to", send="m", key_field="id", start=False)])
    daemon, web = serve(box)
    wrong = {"X-Hub-Signature-256": "sha256=" + "0" * 64}
    refused = [("in", b"{}", wrong, 401)] * 20 + [
        ("typo", b"", {}, 404), ("to", b"{}", BEARER, 400), ("to", b'{"id": 1}', BEARER, 404)]
    for name, body, headers, status in refused:
        assert web.ask("POST", f"/hooks/job/{name}", body, headers).status == status
    metrics = daemon.call("metrics").payload.decode()
    assert 'rouse_refused_deliveries_total{type="job"} 23\n' in metrics
    until(lambda: 'webhook "in" refused a request: the signature does not match' in daemon.log())
    assert daemon.log().count("refused a request") < len(refused) and SECRET not in daemon.log()
