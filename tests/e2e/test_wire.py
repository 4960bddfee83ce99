"""The host's side of docs/protocol.md, with well-behaved clients and others."""

import json
import random
import resource

import pytest

from harness import Client, until

MIB = 1 << 20
YEAR_MS = 365 * 86400 * 1000
AWKWARD = b'a\0b\xff\xfe\xc0\n{"id": 9223372036854775807123}\r\n\x1b[2J'


@pytest.fixture
def daemon(box):
    box.service("echo", "rouse input")
    box.service("wait", "rouse receive go")
    return box.daemon()


def test_payloads_keep_their_bytes_through_input_step_message_and_result(box):
    box.service("job", """
        rouse input >input
        rouse step copy -- cat input
        rouse receive go
    """)
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job", "a", AWKWARD))
    daemon.send("a", "go", AWKWARD[::-1])
    assert daemon.call("wait", instance="a").payload == AWKWARD + AWKWARD[::-1]
    assert daemon.cli("wait", "a", text=False).stdout == AWKWARD + AWKWARD[::-1]
    assert "input_base64" in daemon.show("a")


def test_an_error_text_that_is_not_text_still_gives_a_reason(box):
    box.service("job", r"""rouse step bad -- sh -c 'printf "x\000\377\033[2Jend" >&2; exit 3'""")
    daemon = box.daemon()
    reply = daemon.call("wait", instance=daemon.start("job", "a"))
    assert reply["status"] == "failed"
    assert "bad" in reply["reason"] and "end" in reply["reason"]
    assert "\x1b" not in daemon.cli("list").stdout + daemon.cli("show", "a").stdout


def test_starting_twice_starts_once(daemon):
    def start(data, service_type="echo"):
        return daemon.client().ask("start", data, type=service_type, instance="a")

    assert (start(b"x")["created"], start(b"x")["created"]) == (True, False)
    assert daemon.result("a") == "x"
    assert start(b"x")["created"] is False
    assert start(b"y")["error"] == start(b"x", "wait")["error"] == "conflict"


def test_replies_come_out_of_order_on_one_connection(daemon):
    client = daemon.client()
    waiting = client.post("start", type="wait", instance="a", wait=True)
    assert client.reply(waiting)["more"] is True
    assert client.call("wait", instance=client.call("start", b"b", type="echo")["instance"])
    client.call("send", b"late", instance="a", name="go")
    assert client.reply(waiting).payload == b"late"


def test_a_wait_can_time_out_or_be_abandoned(daemon):
    daemon.start("wait", "a")
    assert daemon.client().ask("wait", instance="a", timeout=20)["error"] == "timeout"
    for _ in range(20):
        with Client(daemon.socket) as client:
            client.post("wait", instance="a")
    daemon.send("a", "go", "x")
    assert daemon.result("a") == "x"


def test_a_command_takes_effect_although_its_client_has_gone(daemon):
    with daemon.client() as client:
        client.post("start", b"x", type="echo", instance="a")
    until(daemon.ids)
    assert daemon.result("a") == "x"


def test_a_frame_may_arrive_a_byte_at_a_time(daemon):
    client = daemon.client()
    header = {"protocol": 1, "id": 7, "op": "start", "type": "echo", "instance": "a", "size": 2,
              "from_a_later_version": [{}], "after": None}
    for byte in json.dumps(header).encode() + b"\nhi":
        client.socket.sendall(bytes([byte]))
    assert client.reply(7)["created"] is True
    assert daemon.result("a") == "hi"


def test_list_pages_through_every_instance_once(daemon):
    client = daemon.client()
    names = [f"i{number}" for number in range(2500)]
    for batch in range(0, len(names), 100):
        for request in [client.post("start", type="echo", instance=name, after=10**9)
                        for name in names[batch:batch + 100]]:
            assert client.reply(request)["created"]
    assert daemon.ids() == daemon.ids(limit=700) == names
    assert daemon.call("list", count=True).json() == {"count": len(names)}


def test_a_malformed_frame_gets_an_error_and_the_connection_is_closed(daemon):
    frames = [
        b"GET / HTTP/1.1\r\n\r\n", b"[]\n", b"{\n", b'{"op":"status","id":1}\n',
        b'{"protocol":2,"op":"status","id":1}\n', b'{"protocol":1,"op":"status","size":-1}\n',
        b'{"protocol":1,"op":"status","size":"2"}\n', b'{"protocol":1,"op":"\xff"}\n',
        b'{"protocol":1,"size":99999999999999999999999}\n', b"[" * 100000 + b"\n",
        random.Random(3).randbytes(5000) + b"\n",
    ]
    for frame in frames:
        client = daemon.client()
        client.socket.sendall(frame)
        refusal = client.read()
        assert refusal["error"] in ("protocol", "limit") and refusal["message"], frame[:60]
        with pytest.raises(ConnectionError):
            client.read()
    assert daemon.health()["status"] == "ok"


def test_a_bad_request_names_its_cause_and_keeps_the_connection(daemon):
    client = daemon.client()
    daemon.start("wait", "a")
    cases = [
        ("dance", {}, "invalid", "dance"),
        ("start", {}, "invalid", "type"),
        ("start", {"type": 5}, "invalid", "type"),
        ("start", {"type": "ehco"}, "not_found", "ehco"),
        ("start", {"type": "echo", "instance": ""}, "invalid", "empty"),
        ("start", {"type": "echo", "instance": "a\nb"}, "invalid", "control"),
        ("start", {"type": "echo", "instance": "é" * 128}, "limit", "255"),
        ("start", {"type": "echo", "after": -1}, "invalid", "after"),
        ("start", {"type": "echo", "after": 2**63 - 2}, "invalid", "after"),
        ("start", {"type": "echo", "after": 8000 * YEAR_MS}, "limit", "9999"),
        ("start", {"type": "echo", "at": 2**62}, "invalid", "at"),
        ("start", {"type": "echo", "labels": {"k": 1}}, "invalid", "label"),
        ("send", {"instance": "a"}, "invalid", "name"),
        ("send", {"instance": "b' OR 1 --", "name": "go"}, "not_found", "b' OR 1 --"),
        ("show", {"instance": "%s%n"}, "not_found", "%s%n"),
        ("wait", {"instance": "b"}, "not_found", "b"),
        ("list", {"status": "asleep"}, "invalid", "asleep"),
        ("step", {"token": "0" * 32, "name": "x"}, "ownership_lost", ""),
    ]
    wrong = [(op, fields, reply) for op, fields, error, cause in cases
             if (reply := client.ask(op, **fields)).get("error") != error
             or cause not in reply["message"]]
    assert wrong == []
    assert daemon.ids() == ["a"]


def test_any_value_in_any_field_gets_a_reply(daemon):
    choose = random.Random(4).choice
    ops = "start send show list history variable unload wake resolve resume health".split()
    keys = ("type instance name key start dedupe after at labels limit status count done "
            "runnable token handle").split()
    values = [None, True, 0, -1, 2**63 - 1, 0.5, "", "a", "wait", "x" * 300, [], {}, {"a": "b"}]
    client = daemon.client()
    daemon.start("wait", "a")
    for _ in range(2000):
        fields = {"instance": "a", **{choose(keys): choose(values) for _ in range(3)}}
        reply = client.ask(choose(ops), **fields)
        assert "error" not in reply or reply["message"]


def test_the_largest_payload_is_accepted(daemon):
    data = random.Random(5).randbytes(16 * MIB)
    assert daemon.call("wait", instance=daemon.start("echo", data=data)).payload == data


def test_a_larger_payload_is_refused_before_it_is_sent(daemon):
    client = daemon.client()
    client.post("start", type="echo", size=16 * MIB + 1)
    refusal = client.read()
    assert refusal["error"] == "limit" and "16 MiB" in refusal["message"]
    assert daemon.ids() == []


def test_an_endless_header_is_cut_off(daemon):
    client = daemon.client()
    with pytest.raises(ConnectionError):
        for _ in range(64):
            client.socket.sendall(b" " * MIB)
    assert "1 MiB" in client.read()["message"]


def test_stalled_clients_hold_up_nobody_and_store_nothing(daemon):
    stalled = [daemon.client() for _ in range(30)]
    for client in stalled[:10]:
        client.socket.sendall(b'{"protocol":1,"op":"sta')
    for client in stalled[10:20]:
        client.post("start", b"half", type="echo", size=8)
    assert daemon.result(daemon.start("echo", "a", "x")) == "x"
    for client in stalled:
        client.close()
    assert daemon.ids() == ["a"]


def test_a_client_that_never_reads_is_not_buffered_without_end(daemon):
    daemon.result(daemon.start("echo", "a", b"x" * MIB))
    client = daemon.client()
    request = client.post("wait", instance="a")
    flood = b"".join(b'{"op":"status","id":%d}\n' % number for number in range(10, 50010))
    client.socket.settimeout(1)
    with pytest.raises((TimeoutError, ConnectionError)):
        for _ in range(100):
            client.socket.sendall(flood)
    assert daemon.result(daemon.start("echo", data="x")) == "x"
    assert len(client.reply(request).payload) == MIB


def test_the_host_outlasts_a_shortage_of_descriptors(box, daemon):
    host = daemon.host_pid()
    limits = resource.prlimit(host, resource.RLIMIT_NOFILE, (64, resource.prlimit(
        host, resource.RLIMIT_NOFILE)[1]))
    clients = [daemon.client() for _ in range(100)]
    until(lambda: "open files" in daemon.log(), "the shortage to be logged")
    for client in clients:
        client.close()
    resource.prlimit(host, resource.RLIMIT_NOFILE, limits)
    assert daemon.result(daemon.start("echo", data="x")) == "x"
    assert daemon.host_pid() == host
