"""`check` and saved histories, and what a reload says of a changed program."""

import json

import node_programs
import python_programs
from harness import until
from harness.paths import BUILD

JOB = """
    rouse step first --undo 'echo undone >>effects' -- sh -c 'echo first >>effects; printf "\\377"'
    {middle}
    rouse parallel both 'rouse scope inner -- rouse step {inner} -- true' 'rouse receive go'
    echo past >>effects"""
ADDED = "rouse step added -- sh -c 'echo added >>effects'"
ROUSED = {"ROUSED": str(BUILD / "bin/roused")}


def job(middle="", inner="deep"):
    return JOB.format(middle=middle, inner=inner)


def sleepers(box, count=1, **keys):
    box.service("job", job(), unload_after="1ms", **keys)
    daemon = box.daemon()
    for number in range(count):
        daemon.start("job", f"s{number}")
    until(lambda: len(daemon.ids(status="idle")) == count)
    return daemon


def check(daemon, *words, status=0):
    return json.loads(daemon.cli("check", *words, "--json", status=status).stdout)


def test_check_finds_the_edits_that_would_suspend_and_changes_nothing(box):
    daemon = sleepers(box, 2)
    daemon.start("job", "later", after=86_400_000)
    daemon.until_unloaded("s0")
    daemon.cli("suspend", "s1")
    daemon.send("s1", "go")
    before = daemon.show("s0"), daemon.history("s0")
    assert daemon.cli("check", "job").stdout == (
        "job: 3 checked, 3 fitting, 1 with nothing recorded\n")

    box.script("job.sh", job(ADDED))
    lines = daemon.cli("check", "job", status=1).stdout.splitlines()
    assert sorted(lines[:2]) == [
        f'{name}: the code no longer fits the journal: the journal has parallel "both" next, '
        'but the code asks for step "added"' for name in ("s0", "s1")]
    box.script("job.sh", job(inner="renamed"))
    assert '"renamed"' in check(daemon, "--instance", "s0", status=1)["instances"][0]["reason"]

    outside = "env -u ROUSE_RUN rouse start job --id stray"
    box.script("job.sh", job(f"if rouse patched a; then {ADDED}; fi; rouse label x=1; {outside}"))
    report = check(daemon, "job")
    assert (report["instances"], report["ignored"]) == ([], {"start": 2})
    assert daemon.ids() == ["s0", "s1", "later"]
    assert (daemon.show("s0"), daemon.history("s0")) == before
    assert box.lines("effects") == ["first"] * 2


def test_check_reads_every_page_and_every_address(box):
    box.service("job", "rouse sleep 1d", unload_after="1ms")
    daemon = box.daemon()
    for number in range(35):
        daemon.start("job", f"old{number}")
    until(lambda: len(daemon.ids(status="idle")) == 35)
    box.script("new.sh", "rouse receive go")
    box.services["job"].update(service="new.sh", former_services=["job.sh"])
    daemon.write_config()
    assert daemon.cli("reload").stderr == ""
    daemon.start("job", "new")
    daemon.until_shown("new", status="idle")
    report = check(daemon, "job")
    assert (report["checked"], report["elsewhere"][0]["count"]) == (36, 35)
    assert check(daemon, "job", "--service", "new.sh", status=1)["misfits"] == 35


def test_a_program_that_is_broken_or_hangs_fails_the_check_and_not_the_service(box):
    daemon = sleepers(box)
    box.script("hangs.sh", "exec sleep 1000")
    assert "hung" in check(daemon, "job", "--service", "hangs.sh", "--timeout", "100ms",
                           status=1)["problem"]
    assert "not under" in daemon.cli("check", "job", "--service", "/bin/true", status=2).stderr
    daemon.until_unloaded("s0")
    (box.path / "job.sh").chmod(0o644)
    assert "job.sh" in check(daemon, "job", status=1)["problem"]
    assert daemon.health()["status"] == "ok"


def test_check_runs_no_step_that_is_in_doubt_and_no_undo(box):
    box.service("pay", "rouse step pay --once -- sh -c 'echo pay >>effects; false'")
    box.service("undo", "rouse step a --undo 'echo undo >>effects; false' -- true; false")
    daemon = box.daemon()
    for name in "pay", "undo":
        daemon.start(name, name)
        daemon.until_shown(name, status="suspended")
        assert check(daemon, name)["instances"] == []
    assert box.lines("effects") == ["pay", "undo"]


def test_a_reload_names_a_changed_program_only_if_it_has_unfinished_instances(box):
    box.service("unused", "true")
    daemon = sleepers(box)
    box.script("unused.sh", "false")
    box.script("job.sh", job(ADDED))
    reloaded = daemon.cli("reload", "--json")
    assert json.loads(reloaded.stdout) == {"changed": ["job"]}
    assert "rouse check job" in reloaded.stderr
    assert daemon.cli("reload").stderr == ""


def test_a_saved_history_outlives_its_instance(box):
    daemon = sleepers(box)
    daemon.send("s0", "go")
    daemon.until_shown("s0", status="completed")
    text = daemon.cli("history", "s0", "--export").stdout
    daemon.cli("delete", "s0")
    saved = box.path / "saved.json"
    saved.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    binary = """
    byte=$(rouse step first -- sh -c 'echo first >>effects; printf "\\377"' | od -An -to1)
    [ "$byte" = " 377" ]
    """
    box.script("job.sh", binary + job().split("\n", 2)[2])
    assert check(daemon, "--history", saved)["instances"] == []
    box.script("job.sh", job(ADDED))
    assert check(daemon, "--history", saved, status=1)["misfits"] == 1
    faults = ("{}", "--export"), (text[:200], "line"), (text.replace("/w==", "/"), "base64")
    for bad, cause in faults:
        saved.write_text(bad)
        assert cause in daemon.cli("check", "--history", saved, status=2).stderr


def test_the_python_fixture_replays_a_saved_history(box):
    box.run([python_programs.write(box, "main.py", """
        import json, pathlib
        from rouse.testing import Daemon
        names = ["a", "b"]

        @rouse.workflow
        def flow(ctx):
            for name in names:
                ctx.step(name, int)

        with Daemon(flow) as daemon:
            daemon.client.call(flow, id="x")
            pathlib.Path("x.json").write_text(json.dumps(daemon.client.export("x")))
            assert daemon.check(flow, "x.json")["checked"] == 1
            names.insert(1, "new")
            try:
                daemon.check(flow, "x.json")
            except AssertionError as error:
                assert 'asks for step "new"' in str(error)
            else:
                raise SystemExit("the edit was not caught")
            assert not daemon.client.check(flow)["ok"]""")], env=ROUSED)


def test_the_node_fixture_replays_a_saved_history(box):
    box.run([node_programs.write(box, "main.mjs", """
        import { writeFileSync as save } from "node:fs";
        import { startDaemon } from "rouse/testing";
        const names = ["a", "b"];
        const flow = workflow("flow", async (ctx) => {
            for (const name of names) await ctx.step(name, () => 1);
        });
        const daemon = await startDaemon({ workflows: [flow] });
        await daemon.client.call(flow, undefined, { id: "x" });
        save("x.json", JSON.stringify(await daemon.client.export("x")));
        assert.equal((await daemon.check(flow, "x.json")).checked, 1);
        names.splice(1, 0, "new");
        await assert.rejects(daemon.check(flow, "x.json"), /asks for step "new"/);
        assert.equal((await daemon.client.check("flow")).ok, false);
        await daemon.stop();""")], env=ROUSED)
