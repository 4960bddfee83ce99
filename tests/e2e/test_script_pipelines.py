"""A pipeline cannot hide a failure: `step --sh`, `--output`, the key `shell`, and the warnings."""

import os

import pytest


def warnings(daemon, instance):
    return [(each["kind"], each["message"]) for each in daemon.show(instance)["warnings"]]


def test_any_stage_fails_the_step_unless_its_reader_had_enough(box):
    box.service("job", r"""
        try() { rouse step s --sh "$@" || echo "exit $?"; }
        try '(exit 3) | cat'
        try '(exit 4) | cat; echo went on'
        try 'x=$( (exit 5) | cat); echo went on'
        try 'echo "$unset"'
        try 'yes | head -1'
        try 'yes | (exit 6)'
        try 'yes | head -1; exit 141'
        try 'yes | head -1; (exit 141) && :'
        try 'f() { yes | head -1; }; f; x=$(yes | head -1); echo "$x"'
        try '(yes | head -1; exit 141)'
        try 'false | cat || echo handled'
        try 'printf "[%s]" "$@" | tr a-z A-Z; echo' -- 'a b' '$(false)'
        echo piped | try 'cat | cat' --stdin
        try ' '
        rouse sleep 1ms
    """, unload_after=0)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert daemon.result("a").splitlines() == [
        "exit 3", "exit 4", "exit 5", "exit 127", "y", "exit 6", "y", "exit 141",
        "y", "exit 141", "y", "y", "y", "exit 141", "handled", "[A B][$(FALSE)]", "piped", "exit 2"]
    assert warnings(daemon, "a") == []


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_pipeline_has_the_scripts_functions(box, shell):
    box.service("job", f"""
        #!/bin/{shell}
        . rouse.sh
        dump() {{ echo "$1"; return "$2"; }}
        main() {{
            rouse step good --sh 'dump "$1" 0 | tr a-z A-Z' -- "it's all"
            rouse step bad --sh 'dump half 7 | cat >/dev/null' || echo "exit $?"
        }}
        rouse_main main
    """)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert daemon.result("a") == "IT'S ALL\nexit 7\n"


def test_an_output_file_appears_only_when_whole(box):
    out = box.path / "out"
    out.mkdir()
    for name in "kept", "private":
        (out / name).write_text("earlier\n")
        (out / name).chmod(0o600)
    (out / "link").symlink_to("private")
    box.service("job", """
        rouse step big --output out/big -- head -c 17000000 /dev/zero
        rouse step bad --output out/kept --sh '{ echo half; exit 3; } | cat' || echo "$?"
        rouse step slow --output out/slow --timeout 50ms --sh 'echo half; sleep 60' || echo "$?"
        rouse step again --output out/link --retries 1 --backoff 1ms \\
            --sh 'echo "try $ROUSE_ATTEMPT"; [ "$ROUSE_ATTEMPT" = 2 ]'
        rouse step nowhere --output missing/file -- touch ran || echo "$?"
        rouse step folder --output out -- touch ran || echo "$?"
        rouse step gone --output out/gone -- echo once
        rouse step remove -- rm out/gone
        rouse sleep 1ms
    """, unload_after=0)
    daemon = box.daemon()
    daemon.start("job", "a")
    assert daemon.result("a").split() == ["3", "124", "1", "1"]
    assert sorted(os.listdir(out)) == ["big", "kept", "link", "private"]
    assert (out / "big").stat().st_size == 17000000
    assert (box.lines("out/kept"), box.lines("out/private")) == (["earlier"], ["try 2"])
    assert (out / "private").stat().st_mode & 0o777 == 0o600
    assert not (box.path / "ran").exists()


def test_a_changed_pipeline_file_or_stdin_does_not_get_the_recorded_answer(box):
    body = """
        echo data | rouse step a --stdin --output file --sh 'cat | cat'
        rouse receive go
    """
    edits = {"stdin": "data", "output": "file", "sh": "cat'"}
    for name in edits:
        box.service(name, body, unload_after=0, strict=True)
    daemon = box.daemon()
    for name, word in edits.items():
        daemon.start(name, name)
        daemon.until_unloaded(name)
        box.script(f"{name}.sh", body.replace(word, f"other-{word}"))
        daemon.send(name, "go")
        daemon.until_shown(name, status="suspended")


def test_the_services_shell_runs_branches_cleanups_and_undos(box):
    box.service("job", """
        rouse step a --undo '[[ -o pipefail ]] && echo "undo $(cat)" >>notes' -- echo seat
        rouse step b --cleanup '[[ -o pipefail ]] && echo cleanup >>notes' -- false || :
        rouse parallel seen 'rouse step c -- false | cat || echo seen >>notes'
        rouse parallel p '(exit 3) | cat'
    """, shell="bash -euo pipefail -c")
    daemon = box.daemon()
    daemon.start("job", "a")
    daemon.cli("wait", "a", status=1)
    assert box.lines("notes") == ["cleanup", "seen", "undo seat"]
    assert warnings(daemon, "a") == []

    box.services["job"]["shell"] = "bash"
    daemon.write_config()
    assert "shell: must be a shell and its options" in daemon.cli("reload", status=None).stderr


def test_a_failure_that_a_pipe_hides_is_warned_of(box):
    box.service("left", "rouse step dump -- false | cat")
    box.service("condition", "rouse step a --sh 'if rouse patched x; then echo new; fi'")
    box.service("big", "rouse step dump -- yes | cat")
    box.service("function", """
        #!/bin/bash
        . rouse.sh
        dump() { { echo half; exit 1; } | cat; }
        main() { rouse step dump -- dump; }
        rouse_main main
    """)
    box.service("seen", """
        #!/bin/bash
        . rouse.sh
        first() { yes | head -1; : last; echo "$_"; }
        main() {
            rouse step a -- false || :
            x=$(rouse step b -- false) || :
            rouse step c -- first | cat
            rouse warn skipped 'a host was down'
            rouse sleep 1ms
        }
        rouse_main main
    """, unload_after=0)
    daemon = box.daemon()
    for name in box.services:
        daemon.start(name, name)
    for name, kind, advice in [("left", "hidden_failure", "--sh"),
                               ("condition", "hidden_failure", "old path"),
                               ("big", "output_refused", "--output"),
                               ("function", "hidden_failure", "pipefail"),
                               ("seen", "skipped", "a host was down")]:
        daemon.result(name)
        [(found, message)] = warnings(daemon, name)
        assert found == kind and advice in message
    assert daemon.result("seen") == "y\nlast\n"
