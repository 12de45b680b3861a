"""`saysod start` with a plain shell as its program."""

import json
import re
import shutil
import signal
import socket
import subprocess
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.door.origin import Origin
from tests.start.scene import DOTENV_SECRET, USER, finished
from tests.start.terminal import Terminal
from tests.support.process import eventually, free_port

pytestmark = pytest.mark.real

HOOK = """echo '{"tool_name": "Bash", "tool_input": {"command": "rm -r build"}}' | sayso hook """


def test_first_use_is_one_command_that_says_what_it_does(person):
    done = person.saysod("start", "sh", "-c", f"cat .env; {HOOK} gemini; touch new; exit 7")
    assert done.returncode == 7, done.stderr
    assert "STRIPE_KEY=" in done.stdout and DOTENV_SECRET not in done.stdout
    assert json.loads(done.stdout.splitlines()[-1]) == {}
    for words in ("Created the gate's home", "is confined", ".env", "saysod login owner", "undo"):
        assert words in done.stderr
    assert "/inbox/login/" not in done.stderr  # which may be a file in the work folder

    again = person.saysod("start", "--show", ".env", "cat", ".env")
    assert DOTENV_SECRET in again.stdout and "Started the gate" not in again.stderr


def test_a_machine_that_cannot_confine_is_told_the_fix_and_nothing_runs(person):
    person.sh("mkdir ~/bin; echo 'echo No permissions to create namespace >&2; false' >~/bin/bwrap")
    person.sh("sed -i '1i#!/bin/sh' ~/bin/bwrap; chmod +x ~/bin/bwrap")
    on_a_mac = "import sayso_bot.cli.start, sys; sys.platform = 'darwin'"
    for fix, options in {
        "Install the package bubblewrap": {"env": {"PATH": "/nowhere"}},
        "user.max_user_namespaces": {"env": {"PATH": f"{person.home}/bin"}},
        "needs Linux": {"first": on_a_mac},
    }.items():
        done = person.saysod("start", "/bin/touch", "ran", **options)
        assert done.returncode == 1 and fix in done.stderr and "sayso hook install" in done.stderr
    assert not (person.project / "ran").exists() and not person.gate_home.exists()


def test_a_start_that_cannot_work_names_the_cause(person):
    person.sh("mkdir ~/bin; ln -s /bin/true ~/bin/claude")
    person.env["PATH"] += f":{person.home}/bin"
    key = {"ANTHROPIC_API_KEY": "dummy"}
    for cause, args, env in [
        ("There is no program `codex`", ["codex"], {}),
        ("ANTHROPIC_BASE_URL must be", ["claude"], {"ANTHROPIC_BASE_URL": "model.test"}),
        ("the door adds the model's key", ["--env", "ANTHROPIC_API_KEY", "claude"], key),
        ("private to sayso", ["--workdir", person.home, "true"], {}),
        ("is a human", ["--agent", "owner", "true"], {}),
        ("the gate's own port", ["--connect", "8347", "true"], {}),
    ]:
        done = person.saysod("start", *args, env=env)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_private_settings_of_the_machine_stay_hidden_and_do_not_cover_the_sandboxs_own(person):
    person.sh("mkdir ~/bin")
    person.env["PATH"] += f":{person.home}/bin"
    closed, public = Path("/etc/opencode"), Path("/etc/codex")
    with ExitStack() as stack:
        for folder, mode, file_mode in (closed, 0o700, 0o644), (public, 0o755, 0o600):
            folder.mkdir(mode)
            stack.callback(shutil.rmtree, folder)
            for name in ("config.toml", "opencode.json", "key"):
                (folder / name).touch(file_mode)
                (folder / name).write_text("SECRET")
            subprocess.run(["chown", "-R", USER, folder], check=True)
        for agent in ("codex", "opencode"):
            script = f"#!/bin/sh\ncat {closed}/* {public}/*"
            person.sh(f"echo '{script}' >~/bin/{agent}; chmod +x ~/bin/{agent}")
            shown = person.saysod("start", agent).stdout
            assert "sayso" in shown and "SECRET" not in shown


def test_a_link_in_etc_shows_nothing_that_its_real_place_would_not(person):
    person.sh("mkdir -p ~/bin ~/kept/keys/old; echo SECRET | tee ~/kept/history ~/kept/keys/key")
    person.sh(
        "chmod 755 ~; printf '#!/bin/sh\\ngrep -R . /etc/codex' >~/bin/codex; chmod +x ~/bin/*"
    )
    person.env["PATH"] += f":{person.home}/bin"
    (link := Path("/etc/codex")).symlink_to(person.home / "kept")
    try:
        shown = person.saysod("start", "codex").stdout
    finally:
        link.unlink()
    assert "sayso" in shown and "SECRET" not in shown


def test_the_users_toolchains_are_there_read_only_and_less_their_credentials(person):
    person.sh(
        """
        tool() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\\n%s\\n' "$2" >"$1"; chmod +x "$1"; }
        node=$HOME/.nvm/versions/node/v1
        tool $node/bin/nvm-tool "cat $node/lib/data"; mkdir $node/lib $node/etc
        echo nvm >$node/lib/data; echo SECRET >$node/etc/npmrc
        tool .cargo/bin/cargo-tool 'cat $RUSTUP_HOME/data'; mkdir .rustup
        echo rustup >.rustup/data; echo SECRET >.cargo/credentials.toml
        tool apps/v2/bin/linked "cat $HOME/apps/current/pyvenv.cfg"; ln -s v2 apps/current
        echo linked >apps/v2/pyvenv.cfg; echo SECRET >apps/v2/pip.conf; echo SECRET >apps/notes
        mkdir -p .local/bin; ln -s ~/apps/current/bin/linked ~/apps/notes .local/bin
        tool private/script 'echo SECRET'; mkdir shop/bin; ln -s ~/private/script shop/bin
        ln -s ~/private shop/tools
        """,
        cwd=person.home,
    )
    folders = (
        ".nvm/versions/node/v1/bin",
        ".cargo/bin",
        ".local/bin",
        "shop/bin",
        "shop/tools",
        "",
    )
    person.env["PATH"] += "".join(f":{person.home}/{each}" for each in folders)
    said = person.inside(
        f"""bash -lc 'nvm-tool; cargo-tool; linked'; touch {person.home}/.cargo/bin/x 2>&-
        echo $?; grep -Rs -e SECRET -e dummy-ssh {person.home}; true"""
    )
    assert said.split() == ["nvm", "rustup", "linked", "1"]


def test_the_private_home_lasts_and_a_link_in_it_is_not_followed(person):
    person.sh("mkdir ~/bin ~/.gemini; echo Be brief. >~/.gemini/GEMINI.md; ln -s /bin/sh ~/sh")
    person.sh("printf '#!/bin/sh\\ncat ~/kept ~/.gemini/GEMINI.md' >~/bin/gemini; chmod +x ~/bin/*")
    person.inside(f"echo yes >~/kept; ln -s {person.home}/.ssh ~/.gemini")
    done = person.saysod("start", person.home / "bin/gemini")
    assert done.stdout == "yes\nBe brief.\n" and "holds its own login" in done.stderr
    assert person.sh("ls ~/.ssh") == "id_ed25519\n"
    person.sh("mkdir ~/other")
    assert person.inside("ls ~", "--workdir", person.home / "other") == ""


def test_a_connected_port_is_reached_from_inside_and_a_published_one_from_outside(person):
    port = free_port()
    with Origin() as database, Origin() as other:
        script = f"""curl -sS {database.url}/in; curl -s {other.url} >/dev/null
            exec python3 -u -m http.server --bind 127.0.0.1 {port}"""
        run = person.spawn(
            "start", "--connect", database.port, "--publish", port, "sh", "-c", script
        )
        assert "Serving HTTP" in run.stdout.readline(), finished(run).stderr
        for _ in range(3):
            with urllib.request.urlopen(f"http://localhost:{port}/tax.py") as page:
                assert page.read() == b"RATE = 20\n"
    assert [each.target for each in database.arrivals] == ["/in"] and not other.connections


def test_ssh_goes_through_the_door_and_asks(person):
    gate = person.configure()
    with socket.create_server(("127.0.0.6", 22)) as server:
        run = person.spawn("start", "sh", "-c", "ssh other.test; ssh other.test")
        request = gate.card()
        assert request["action"] == "net.connect"
        gate.decide(request["id"])
        with server.accept()[0] as connection:
            assert connection.recv(100).startswith(b"SSH-2.0-")
        gate.decide(gate.card()["id"], "deny", note="Not tonight.")
        assert "Not tonight." in finished(run).stderr


def test_running_as_another_user_is_refused_before_anyone_is_asked(person):
    gate = person.configure()
    done = person.saysod("start", "sayso", "run", "--as", "root", "--reason", "-", "--", "id")
    assert done.returncode and "--as" in done.stderr
    assert gate.api("owner", "GET", "/v1/requests")["items"] == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_however_it_ends_its_key_dies_and_its_cards_are_withdrawn(person, how):
    gate = person.configure()
    run = person.spawn("start", "curl", "-d", "x", "https://other.test")
    request = gate.card()
    run.send_signal(how)
    eventually(lambda: not gate.pending())
    assert gate.api("owner", "GET", f"/v1/requests/{request['id']}")["status"] == "cancelled"
    assert re.findall(r"(\w+) +coder", person.saysod("key", "list").stdout) == ["revoked"]


def test_ctrl_z_leaves_no_child_of_the_program_stopped(person):
    script = "trap : TSTP; sh -c 'echo ready; read line; echo got $line'"
    with Terminal(person, "start", "sh", "-c", script) as screen:
        screen.expect("ready")
        screen.type("\x1a")
        screen.expect("^Z")
        screen.type("more\n")
        screen.expect("got more")


def test_the_program_has_a_terminal_of_its_own_that_follows_the_users(person):
    script = """trap 'stty size' WINCH; trap 'echo interrupted' INT; trap 'echo continued' CONT
        printf '\\033[?1049h'; echo "$COLORTERM $(stat -Lc %t:%T /dev/stdin) ready" >/dev/tty
        while :; do sleep 0.1; done"""
    with Terminal(person, "start", "sh", "-c", script) as screen:
        screen.expect("/inbox/login/")
        screen.expect("ready")
        users = Path(f"/proc/self/fd/{screen.device}").stat().st_rdev
        assert b"truecolor" in screen.output and b" 88:%x " % (users & 0xFF) not in screen.output
        screen.resize(31, 77)
        screen.expect("31 77")
        screen.type("\x1a")
        screen.expect("continued")
        screen.type("\x03")
        screen.expect("interrupted")
        screen.process.terminate()
        assert screen.exit_status() == 128 + signal.SIGTERM
        assert screen.is_as_it_was()
        assert b"\x1b[?1049l" in screen.output


def test_the_first_start_offers_to_make_the_remote_a_site(person):
    person.sh("git remote add origin git@git.test:acme/shop.git")
    person.sh(
        "git config --global credential.helper '!echo username=a; echo password=dummy-t0ken #'"
    )
    script = "git ls-remote --get-url; env | grep -c t0ken"
    with Terminal(person, "start", "sh", "-c", script) as screen:
        screen.expect("Make git.test a site? [y/N]")
        screen.type("y\r")
        screen.expect("https://git.test/acme/shop.git 0")
        screen.exit_status()
    assert "site-git-test" in person.saysod("secret", "list").stdout
    assert "t0ken" not in (person.gate_home / "sayso.toml").read_text()
    assert "has your consent" in person.saysod("consent").stdout
