"""Environment files, credentials and secret steps."""

import json
import os
import pwd

import pytest

import c_programs
import node_programs
import python_programs
from harness import ROUSED, until
from test_isolation import HOST, OTHER, WORKER, as_root


def write_secret(box, name, content):
    path = box.path / name
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o600)
    return path


def check_config(box, status):
    return box.run([ROUSED, "--check", "-c", box.configure().config], status).stderr


@pytest.mark.sqlite
@pytest.mark.parametrize("activation", ["spawn", "fork"])
def test_a_worker_gets_its_files_and_a_reload_brings_in_new_ones(box, activation):
    write_secret(box, "job.env", b'\xef\xbb\xbfexport A="one\\n2:two"\r\nROUSE_TYPE=x\r\n')
    write_secret(box, "key", b"k\0\xff")
    box.service("job", """
        printf '%s|' "$A" "$ROUSE_TYPE"; cd "$CREDENTIALS_DIRECTORY"; cat *
        """, environment=["A=config"], environment_file="job.env", credentials=["key", "b:key"],
                activation=activation, idle_timeout="1h")
    daemon = box.daemon()
    assert os.fsencode(daemon.result(daemon.start("job"))) == b"one\n2:two|job|k\0\xffk\0\xff"
    [old] = daemon.worker_pids()
    write_secret(box, "job.env", b"A=new")
    write_secret(box, "key", b"rotated")
    daemon.cli("reload")
    until(lambda: old not in daemon.worker_pids())
    assert daemon.result(daemon.start("job")) == "new|job|rotatedrotated"

    box.services["job"]["credentials"] = ["key"]
    daemon.write_config()
    daemon.cli("reload")
    assert os.listdir(daemon.run_dir / "credentials/job") == ["key"]
    assert daemon.stop() == 0
    assert os.listdir(daemon.run_dir / "credentials") == []


@pytest.mark.sqlite
def test_a_wrong_file_holds_up_its_service_until_it_is_mended(box):
    write_secret(box, "job.env", b"A=1\nhunter2\n")
    box.service("job", 'echo "$A"', environment_file="job.env")
    assert "job.env, line 2: must be NAME=value" in check_config(box, 2)
    daemon = box.daemon()
    instance = daemon.start("job")
    until(lambda: "line 2" in (daemon.service("job")["reason"] or ""))
    write_secret(box, "job.env", b"A=${hunter2}\n")
    assert daemon.result(instance) == "${hunter2}\n"
    assert "line 1: a $ is not expanded" in check_config(box, 0)
    assert "hunter2" not in daemon.log()


@pytest.mark.sqlite
def test_credentials_that_cannot_be_provided_are_mistakes(box):
    os.mkfifo(box.path / "pipe", 0o600)
    write_secret(box, "large", bytes(2**20 + 1))
    for credentials, problem in [(["pipe"], "not a plain file"), (["large"], "past its limit"),
                                 (["none"], "No such file"), (["a/x", "b/x"], "two are named"),
                                 (["..=large"], "cannot begin with a dot")]:
        box.service("job", "true", credentials=credentials)
        assert problem in check_config(box, 2)


@as_root
@pytest.mark.sqlite
def test_root_refuses_a_file_that_another_user_could_replace(box):
    key = write_secret(box, "keys/key", b"k")
    (box.path / "link").symlink_to("keys/../keys/key")
    box.service("job", "true", credentials=["link"])
    check_config(box, 0)
    for path in key, key.parent, box.path / "link":
        os.lchown(path, pwd.getpwnam(OTHER).pw_uid, -1)
        assert "belongs to uid" in check_config(box, 2)
        os.lchown(path, 0, -1)
    for path, mode in (key, 0o620), (key.parent, 0o777), (key.parent, 0o1777):
        path.chmod(mode)
        assert "could replace the secret" in check_config(box, 2)
        path.chmod(0o700)


@as_root
@pytest.mark.sqlite
def test_only_the_services_user_reads_the_copies(open_box):
    write_secret(open_box, "keys/key", b"k")
    write_secret(open_box, "keys/env", b"A=a")
    open_box.service("job", 'printf "$A"; cat "$CREDENTIALS_DIRECTORY"/*', user=WORKER,
                     environment_file="keys/env", credentials=["keys/key"])
    open_box.service("other", '[ -r "$(rouse input)" ] || echo closed', user=OTHER)
    daemon = open_box.configure(user=HOST).up(umask=0o077)
    assert daemon.result(daemon.start("job")) == "ak"
    copy = str(daemon.run_dir / "credentials/job/key")
    assert daemon.result(daemon.start("other", data=copy)) == "closed\n"


@pytest.mark.sqlite
def test_a_program_under_check_gets_no_secret_files(box):
    write_secret(box, "job.env", b"A=a")
    box.service("job", 'echo "${A-} ${CREDENTIALS_DIRECTORY+set}" >>seen; rouse receive go',
                environment_file="job.env", credentials=["job.env"])
    daemon = box.daemon()
    daemon.until_unloaded(daemon.start("job"))
    daemon.cli("check", "job", "--service", "job.sh", env={"CREDENTIALS_DIRECTORY": "/mine"})
    assert box.lines("seen") == ["a set", " "]


def all_that_is_shown(daemon, instance):
    return json.dumps([daemon.show(instance), daemon.history(instance), daemon.log(),
                       daemon.cli("logs", instance).stdout,
                       daemon.cli("history", instance, "--export").stdout])


def serve(box, language):
    if language == "c":
        return c_programs.serve(box, "secretive"), "secretive"
    if language == "python":
        return python_programs.serve(box, """
            def refuse(token):
                raise ValueError(token)
            token = ctx.step("get", lambda word: {word: (1,)}, "hunter2", secret=True)
            ctx.receive("go")
            ctx.step("use", refuse, token, arguments=str(token), secret=True, retries=1, backoff=0)
            """), "flow"
    if language == "node":
        return node_programs.serve(box, """
            const token = await ctx.step("get", () => ({ hunter2: new Date() }), { secret: true });
            await ctx.receive("go");
            const text = JSON.stringify(token);
            await ctx.step("use", () => { throw new Error(text); },
                           { arguments: text, secret: true, retries: 1, backoff: 1 });"""), "flow"
    box.service("flow", """
        token=$(rouse step get --secret -- sh -c 'echo hunter2; echo hunter2 >&2')
        rouse receive go
        [ "$token" = hunter2 ]
        rouse step missing --secret -- "./$token" || true
        rouse step use --secret --retries 1 --backoff 1ms --cleanup "echo $token" \\
            -- sh -c "echo $token >&2; false"
        """)
    return box.daemon(), "flow"


@pytest.mark.parametrize("language", ["script", "c", "python", "node"])
def test_a_secret_step_shows_neither_arguments_nor_output_nor_errors(box, language):
    daemon, service_type = serve(box, language)
    instance = daemon.start(service_type)
    daemon.until_unloaded(instance)
    daemon.send(instance, "go")
    reason = daemon.until_shown(instance, status="failed")["reason"]
    assert 'step "use" failed with status 1 after 2 tries' in reason
    first = daemon.history(instance)["operations"][0]
    assert (first["state"], first["secret"], first["arguments"]) == ("completed", True, None)
    assert "hunter2" not in all_that_is_shown(daemon, instance)


def test_a_running_secret_step_shows_no_arguments(box):
    box.gate("gate")
    box.service("job", "rouse step a --secret -- ./gate hunter2")
    daemon = box.daemon()
    instance = daemon.start("job")
    until(lambda: daemon.show(instance)["running"])
    assert "hunter2" not in all_that_is_shown(daemon, instance)


def test_changed_secret_arguments_are_noticed_and_not_shown(box):
    def job(options, argument):
        box.service("job", f"""
            echo {argument} | rouse step b --stdin {options} -- cat >/dev/null
            rouse step a {options} -- echo {argument} >/dev/null
            rouse receive go""")

    job("", "hunter2")
    daemon = box.daemon()
    instance = daemon.start("job")
    daemon.until_unloaded(instance)
    job("--secret", "hunter3")
    found = daemon.cli("check", "job", status=1)
    assert "they are secret" in found.stdout and "hunter" not in found.stdout + found.stderr
    daemon.send(instance, "go")
    shown = daemon.until_shown(instance, status="suspended")
    assert "has secret ones" in shown["warnings"][0]["message"]
    assert "hunter" not in all_that_is_shown(daemon, instance)

    saved = box.path / "saved.json"
    saved.write_text(daemon.cli("history", instance, "--export").stdout)
    daemon.cli("check", "--history", saved)
