"""`ask` and `reply`, from outside a workflow."""

import json
import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import python_programs
from harness import ROUSE, SOURCE, Client, until


def test_the_command_prints_the_reply_and_a_repeated_key_gets_the_same(box):
    box.service("echo", """
        rouse reply 2>/dev/null || echo "none $?" >>notes
        rouse reply --data "got $(rouse receive q)"
        rouse receive q --json >message
        rouse scope book --atomic -- sh -c 'rouse reply --data early; exit 1' ||
            rouse reply --reject --data no
        rouse receive big >/dev/null
        head -c 300000 /dev/zero | rouse reply --data-file -
        rouse receive last
    """, unload_after="never")
    daemon = box.daemon()
    daemon.start("echo", "e")
    for data in "one", "two":
        assert daemon.cli("ask", "e", "q", "--data", data, "--dedupe", "k").stdout == "got one"
    assert daemon.cli("ask", "e", "q", "--data", "x", status=1).stdout == "no"
    message = json.loads((box.path / "message").read_text())
    assert (message["name"], message["data"], message["asked"]) == ("q", "x", True)
    assert len(daemon.cli("ask", "e", "big").stdout) == 300000
    late = daemon.cli("ask", "e", "unread", "--dedupe", "u", "--timeout", "1ms", status=124)
    assert 'dedupe key "u"' in late.stderr
    assert "ended without a reply" in daemon.cli("ask", "e", "last", status=5).stderr
    daemon.cli("ask", "e", "unread", "--dedupe", "u", status=5)
    daemon.cli("ask", "nobody", "q", status=4)
    status, body = daemon.http("/v1/ask?instance=e&name=q&dedupe=k", "-X", "POST")
    assert (status, json.loads(body)) == (
        200, {"instance": "e", "rejected": False, "reply": "got one"})
    assert box.lines("notes") == ["none 5"]


def test_an_asker_outlives_a_restart_and_a_step_may_ask(box):
    box.service("slow", "rouse receive q; rouse receive go; rouse reply --data done")
    box.service("asker", "rouse step ask -- rouse ask s q")
    daemon = box.daemon()
    daemon.start("slow", "s")
    daemon.start("asker", "a")
    daemon.until_shown("s", waiting_for=["go"])
    daemon.cli("restart")
    daemon.send("s", "go")
    assert daemon.result("a") == "done"


def test_an_actor_that_ends_after_each_question_loses_none(box):
    python_programs.write(box, "once.py", """
        @rouse.workflow
        def once(ctx, _):
            question = ctx.receive_message("q")
            question.reply(question.data)

        rouse.serve(once)
    """)
    python_programs.declare(box, "once", program="once.py", on_unread="restart", idle_timeout="1h",
                            max_workers=1)
    daemon = box.daemon()
    to = {"type": "once", "key": "k", "start": True, "name": "q"}
    with daemon.client() as client:
        for _ in range(2):
            asked = [client.post("ask", b"%d" % i, dedupe=str(i), **to) for i in range(20)]
            assert [client.reply(each).json() for each in asked] == list(range(20))
    assert len(daemon.ids()) == 20


def test_the_accounts_balance_under_32_askers_and_kills_of_the_daemon(box):
    shutil.copy(SOURCE / "examples/account/account.py", box.path)
    python_programs.declare(box, "account", program="account.py", on_unread="restart",
                            idle_timeout="1h", max_workers=1)
    daemon = box.daemon(sole_machine=True)
    socket, booked, enough = daemon.socket, [], threading.Event()

    def ask(key, name, amount, dedupe):
        def attempt():
            try:
                with Client(socket) as client:
                    reply = client.ask("ask", b"%d" % amount, type="account", key=key, start=True,
                                       name=name, dedupe=dedupe)
            except (OSError, EOFError):
                return None
            return None if reply.get("error") == "unavailable" else [reply]
        return until(attempt)[0]

    def customer(number):
        chance, turn = random.Random(number), 0
        while turn < 8 or not enough.is_set():
            key, change = chance.choice("ab"), chance.choice([-9, -5, 3, 7])
            question = key, "deposit" if change > 0 else "withdraw", abs(change), f"{number}.{turn}"
            reply = ask(*question)
            booked.append((key, change, reply["rejected"], reply.json(), question))
            turn += 1

    with ThreadPoolExecutor(32) as pool:
        customers = [pool.submit(customer, number) for number in range(32)]
        try:
            for count in 60, 160:
                until(lambda: len(booked) >= count)
                daemon.kill()
                daemon.up()
        finally:
            enough.set()
        for each in customers:
            each.result()

    for key in "ab":
        done = [(change, after) for at, change, rejected, after, _ in booked
                if at == key and not rejected]
        final = ask(key, "balance", 0, "final").json()
        assert final == sum(change for change, _ in done)
        # Each booking began with the balance that another left, so none saw a lost or doubled one.
        assert sorted([final] + [after - change for change, after in done]) == sorted(
            [0] + [after for _, after in done])
        assert min(after for _, after in done) >= 0
        assert ask(key, "withdraw", final + 1, "too much").json() == f"the balance is only {final}"
    for _, change, rejected, reply, question in booked[::10]:
        assert ask(*question).json() == reply
        assert not rejected or int(reply.split()[-1]) < -change
    assert len(daemon.ids()) == 2


def test_an_ask_that_lasts_says_why(box):
    box.service("job", "rouse receive go; rouse receive approval --not-starter")
    box.service("actor", "rouse receive q")
    daemon = box.daemon()
    for instance in "typo", "own", "held":
        daemon.start("job", instance)
    daemon.cli("suspend", "held")
    daemon.cli("pause", "actor")
    late = daemon.cli("ask", "own", "approval", "--dedupe", "k", "--timeout", "1ms", status=124)
    assert "no reply from own yet" in late.stderr
    daemon.send("own", "go")
    causes = {
        'typo has not read "og" yet, and waits for: go': ["typo", "og"],
        'own has passed over an unread "approval"': ["own", "approval", "--dedupe", "k"],
        "held is suspended": ["held", "go"],
        "rouse pause actor --off": ["--type", "actor", "--key", "a", "--start", "q"],
    }
    askers = {cause: box.spawn([ROUSE, "--socket", daemon.socket, "ask", *words],
                               stderr=subprocess.PIPE, text=True)
              for cause, words in causes.items()}
    for cause, asker in askers.items():
        assert cause in asker.stderr.readline()
    daemon.cli("pause", "actor", "--off")
    for instance in "typo", "own", "held":
        daemon.cli("terminate", instance)
    for asker in askers.values():
        assert "without a reply" in asker.communicate()[1]
