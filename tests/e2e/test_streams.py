"""`emit` and `stream`: from scripts and libraries, and as server-sent events."""

import http.client
import json
import os
import signal

import pytest

import node_programs
import python_programs
from harness import until
from harness.web import Web


def items(daemon, *options):
    lines = daemon.cli("stream", "a", "out", "--json", *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def events(text):
    return [dict(line.split(": ", 1) for line in event.split("\n"))
            for event in text.decode().split("\n\n") if event]


def test_a_replay_doubles_nothing_and_tries_are_told_apart(box):
    box.service("job", """
        rouse emit out --data first
        rouse step say --retries 1 --backoff 1ms -- sh -c '
            printf "a\\r\\nb" | rouse emit out --lines; test "$ROUSE_ATTEMPT" = 2'
        rouse scope both --atomic -- sh -c 'rouse emit out --data never; exit 1' || true
        head -c 65537 /dev/zero | rouse emit out --data-file - || echo "$?"
        rouse sleep 1ms
        printf '\\377' | rouse emit out --data-file -
    """, unload_after=0)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert [(item["number"], item["step"], item["try"], item.get("data") or item["data_base64"])
            for item in items(daemon, "--follow")] == [
        (1, None, None, "first"), (2, "say", 1, "a"), (3, "say", 1, "b"), (4, "say", 2, "a"),
        (5, "say", 2, "b"), (6, None, None, "/w==")]
    assert daemon.result("a") == "2\n"
    plain = daemon.cli("stream", "a", "out", "--after", 2)
    assert os.fsencode(plain.stdout) == b"b\na\nb\n\xff\n"
    assert 'try 2 of step "say"' in plain.stderr
    daemon.cli("stream", "nobody", "out", status=4)


def test_events_come_as_they_are_emitted_and_resume_by_their_id(box):
    box.service("job", """
        rouse emit out --data 'one

id: 9'
        rouse receive go
        rouse step count -- sh -c 'seq 1200 | rouse emit out --lines'
    """)
    daemon = box.daemon()
    web, query = Web(daemon.status_socket), {"instance": "a", "name": "out"}
    assert web.ask("GET", "/v1/stream", **query).status == 404
    daemon.start("job", "a")

    def follow():
        client = http.client.HTTPConnection("localhost")
        client.sock = web.connect()
        client.request("GET", "/v1/stream?instance=a&name=out", None,
                       {"Accept": "text/event-stream"})
        response = client.getresponse()
        assert response.headers["Content-Type"] == "text/event-stream"
        [first] = events(b"".join(response.readline() for _ in range(3)))
        assert (first["id"], json.loads(first["data"])["data"]) == ("1", "one\n\nid: 9")
        return response

    with follow() as cut_short:
        daemon.cli("restart")
        assert cut_short.read() == b""
    follow().close()
    with follow() as response:
        daemon.send("a", "go")
        *rest, end = events(response.read())
    assert [json.loads(event["data"])["data"] for event in rest] == [*map(str, range(1, 1201))]
    assert end == {"event": "end", "data": '{"status":"completed"}'}

    def resume(last):
        return web.ask("GET", "/v1/stream", headers={"Last-Event-ID": last}, after=5, **query)

    assert [event["id"] for event in events(resume("1199").body)] == ["1200", "1201"]
    assert (resume("1201").status, resume("soon").status) == (204, 400)


PYTHON = """
    def count():
        number = 0
        while not os.path.exists("stop") or number < 300:
            ctx.emit("out", number := number + 1)
        return number
    ctx.emit("out", 0)
    last = ctx.step("count", count)
    def read():
        return [item.data for item in rouse.Client().stream(ctx.id, "out", after=1)]
    assert ctx.step("read", read) == [*range(1, last + 1)]
    return last"""

NODE = """
    const { existsSync } = await import("node:fs");
    await ctx.emit("out", 0);
    const last = await ctx.step("count", async ({ emit }) => {
        let number = 0;
        while (!existsSync("stop") || number < 300) await emit("out", ++number);
        return number;
    });
    await ctx.step("read", async () => {
        let number = 0;
        for await (const { data } of new Client().stream(ctx.id, "out", { after: 1 }))
            assert.equal(data, ++number);
        assert.equal(number, last);
    });
    return last;"""


@pytest.mark.parametrize("library, body", [(python_programs, PYTHON), (node_programs, NODE)],
                         ids=["python", "node"])
def test_a_step_that_outlives_the_host_loses_and_doubles_no_item(box, library, body):
    daemon = library.serve(box, body)
    daemon.start("flow", "a")
    until(lambda: daemon.call("stream", instance="a", name="out")["next"] > 1)
    os.kill(daemon.host_pid(), signal.SIGKILL)
    box.touch("stop")
    emitted = items(daemon, "--follow")
    last = int(daemon.result("a"))
    assert [(int(item["data"]), item["try"]) for item in emitted] == [
        (0, None), *((number, 1) for number in range(1, last + 1))]
