"""Messages are neither lost at an instance's end nor doubled by a step."""

import contextlib
import json
import random
import re
import socket
import sqlite3

import pytest

import python_programs
from harness import PATIENCE, ROUSE, SOURCE, until
from plans import LANGUAGES, Flow


def push(daemon, service_type, data):
    return daemon.call("send", data.encode(), type=service_type, key="main", start=True,
                       name="push", dedupe=data)


def test_a_thousand_messages_timed_against_the_end_are_each_handled_once_and_in_order(box):
    python_programs.write(box, "hook.py", """
        @rouse.workflow
        def hook(ctx, _):
            read = [ctx.receive("push")]
            try:
                while len(read) < 4:
                    read.append(ctx.receive("push", timeout="1ms"))
            except rouse.Timeout:
                pass
            ctx.step("handle", note, *read)

        rouse.serve(hook)
    """)
    python_programs.declare(box, "hook", program="hook.py", on_unread="restart", idle_timeout="1h",
                            max_workers=1)
    daemon = box.daemon()
    chance = random.Random(14)
    with daemon.client() as client:
        for number in range(1000):
            sent = client.call("send", b"%d" % number, type="hook", key="main", start=True,
                               name="push", dedupe=str(number))
            if chance.random() < 0.1:
                client.call("wait", instance=sent["instance"])

    def handled():
        return [int(word) for line in box.lines("notes") for word in line.split()]

    until(lambda: len(handled()) >= 1000 and daemon.ids() == daemon.ids(status="completed"))
    assert handled() == list(range(1000))
    assert daemon.ids(warned=True) == []
    assert any(event["event"] == "took_over"
               for each in daemon.ids() for event in daemon.history(each)["events"])
    assert push(daemon, "hook", "500")["duplicate"]


@pytest.mark.parametrize("recipe, deployed", [(0, ["a", "b", "c"]), (1, ["a", "c"])])
def test_the_manuals_recipes_handle_what_comes_during_their_last_step(box, recipe, deployed):
    recipes = re.findall(r"```sh\n(#!/bin/sh.*?)```", (SOURCE / "docs/http.md").read_text(), re.S)
    box.service("deploy", recipes[recipe].replace("30s", "1ms"), on_unread="restart")
    box.script("deploy", 'echo "$(cat)" >>deployed; until [ -e go ]; do sleep 0.01; done')
    daemon = box.daemon()
    push(daemon, "deploy", "a")
    box.until_lines("deployed")
    push(daemon, "deploy", "b")
    push(daemon, "deploy", "c")
    box.touch("go")
    assert box.until_lines("deployed", len(deployed)) == deployed
    until(lambda: daemon.ids() == daemon.ids(status="completed"))


def test_by_default_an_unread_message_is_warned_of_even_if_a_lost_race_gave_it_back(box):
    box.service("alert", "rouse input")
    box.service("job", """
        rouse parallel p --any 'rouse receive push; touch taken; rouse receive never' \\
            'rouse receive end'
    """, on_failure="alert")
    daemon = box.daemon()
    job = push(daemon, "job", "a")["instance"]
    until((box.path / "taken").exists)
    daemon.send(job, "end")
    warning = 'it ended without reading 1 message sent by key ("push")'
    assert warning in daemon.cli("wait", job).stderr
    (alert,) = daemon.ids(type="alert")
    told = json.loads(daemon.result(alert))
    assert (told["id"], told["status"], told["cause"]) == (job, "completed", "unread")
    assert told["reason"].startswith(warning)
    assert "warning unread: it ended without reading" in daemon.log()
    assert 'rouse_warnings_total{type="job"} 1' in daemon.call("metrics").payload.decode()


@pytest.mark.parametrize("command", [("send", "a", "m"), ("start", "sink")])
def test_a_steps_command_that_may_have_taken_effect_is_not_doubled(box, command):
    box.service("sink", "rouse receive never")
    daemon = box.daemon()
    daemon.start("sink", "a")
    doubt = {"error": "unavailable", "message": "the commit may have taken effect"}
    with socket.socket(socket.AF_UNIX) as relay:
        relay.bind(str(box.path / "relay"))
        relay.listen()
        relay.settimeout(PATIENCE)
        step = box.spawn([ROUSE, *command], env={
            "ROUSE_SOCKET": str(box.path / "relay"), "ROUSE_RUN": "run", "ROUSE_STEP_KEY": "key"})
        with relay.accept()[0] as connection, connection.makefile("rb") as requests:
            for trouble in (doubt, None):
                request = json.loads(requests.readline())
                number = request.pop("id")
                reply = daemon.call(**request)
                answer = json.dumps({**(trouble or reply), "id": number})
                connection.sendall(f"{answer}\n".encode())
            assert step.wait(PATIENCE) == 0
    assert daemon.show("a")["unread"] + len(daemon.ids()) == 2


@pytest.mark.sqlite
@pytest.mark.parametrize("language", LANGUAGES)
def test_each_send_in_a_step_has_a_dedupe_key_of_its_own(box, language):
    LANGUAGES[language](box)
    daemon = box.daemon()
    one = Flow(daemon, "main: step tell\ntell: send $id m x; send $id m x")
    one.result()
    assert daemon.show(one.id)["unread"] == 2
    with contextlib.closing(sqlite3.connect(box.path / box.store)) as store:
        assert store.execute("SELECT count(*) FROM dedupes").fetchone() == (2,)
