"""The helper's checks, as far as they can be tried without root."""

import getpass
import json
import os
import pwd
import socket
import stat
import struct
import sys
import tempfile
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from sayso import elevation
from sayso.elevation import caller, command, copies, files, helper_input, installation, ownership
from sayso.elevation.command import PATH, Command
from sayso.elevation.files import COPY_LIMIT
from sayso.elevation.ownership import swappable_part
from sayso.errors import Invalid, Refused, Unreachable
from sayso_adapters.linux import elevation as layout

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the helper is for Linux")

INPUT = {"token": "t", "argv": ["id"], "run_as": "root", "env": {"A": "b"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working directory where all but `theirs` and `open` is root's alone."""
    real = os.lstat

    def lstat(path):
        found = real(path)
        mode = found.st_mode & ~0o022 if path in tmp_path.parents else found.st_mode
        return SimpleNamespace(st_mode=mode, st_uid=4242 if path.name == "theirs" else 0)

    monkeypatch.setattr(ownership, "os", SimpleNamespace(lstat=lstat))
    # What the caller can write is tried with real users, in tests/linux.
    monkeypatch.setattr(command.Writable, "_may_write", lambda *_: False)
    monkeypatch.chdir(tmp_path)
    for name, mode in (("safe", 0o755), ("open", 0o777)):
        Path(name).mkdir()
        Path(name).chmod(mode)
        write(f"{name}/job", "#!/bin/sh\necho hi\n")
    return tmp_path


def write(name, text, mode=0o755):
    Path(name).write_text(text)
    Path(name).chmod(mode)


def bind(*argv, run_as="root", env=None, show=()):
    return Command(list(argv), run_as, env or {}, show=list(show)).bind()


@pytest.mark.parametrize("mode", [0o775, 0o757, 0o777 | stat.S_ISVTX])
@pytest.mark.parametrize("name", ["safe", "safe/job"])
def test_a_file_is_swappable_if_others_can_write_it_or_a_parent(folder, name, mode):
    assert swappable_part(Path("safe/job")) is None
    Path(name).chmod(mode)
    assert swappable_part(Path("safe/job")) == folder / name


def test_an_owner_can_always_write(folder):
    write("theirs", "", 0o444)
    assert swappable_part(Path("theirs")) == folder / "theirs"
    assert swappable_part(Path("theirs"), (0, 4242)) is None


@pytest.mark.parametrize("path", ["open/out", "safe/in", "safe/via", "open/../safe/job", "open/no"])
def test_every_link_and_detour_on_the_way_counts(folder, path):
    Path("open/out").symlink_to(folder / "safe/job")
    Path("safe/in").symlink_to("../open/job")
    Path("safe/via").symlink_to(folder / "open/out")
    assert swappable_part(Path(path)) == folder / "open"


def test_safe_links_are_trusted_but_loops_and_processes_are_not(folder):
    Path("safe/link").symlink_to("../safe/job")
    Path("loop").symlink_to("loop")
    assert swappable_part(Path("safe/link")) is swappable_part(Path("safe/none")) is None
    assert swappable_part(Path("loop")) == folder / "loop"
    assert swappable_part(Path("/proc/self/cwd/safe/job")) == Path(f"/proc/{os.getpid()}")


def test_the_environment_is_fixed_but_for_what_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "open")
    params = bind("true", env={"A": "b"}).params
    home = pwd.getpwnam("root").pw_dir
    assert params["env"] == {"PATH": PATH, "HOME": home, "LANG": "C.UTF-8", "A": "b"}
    assert (params["user"], params["run_as"]) == (pwd.getpwuid(os.geteuid()).pw_name, "root")


@pytest.mark.parametrize("name", ["PATH", "HOME", "SAYSO_KEY", "A=B", ""])
def test_some_variables_cannot_be_passed(name):
    with pytest.raises(Invalid, match="--env"):
        bind("true", env={name: "x"})


def test_swappable_files_run_from_the_text_that_was_bound(folder):
    write("open/conf", "x" * COPY_LIMIT, 0o600)
    bound = bind("open/job", "safe/job", "--conf=open/conf", "word", show=["open/conf"])
    write("open/job", "swapped")
    executable, argv = copies.substitute(bound, folder / "safe")
    conf = folder / "safe/2/conf"
    assert argv == ["open/job", "safe/job", f"--conf={conf}", "word"]
    assert (Path(executable).read_text(), conf.read_text()) == ("#!/bin/sh\necho hi\n", "x" * 32768)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (Path(executable), conf)] == [0o755, 0o644]


def test_the_binding_says_which_argument_named_a_file():
    Path("open/a").symlink_to("job")
    before = bind("cat", "open/a", "open/b").params
    Path("open/a").rename("open/b")
    assert bind("cat", "open/a", "open/b").params != before


@pytest.mark.parametrize(
    ("argv", "text", "cause"),
    [
        (["cat", "open/job"], "x" * (COPY_LIMIT + 1), "over 32,768 bytes"),
        (["sh", "open/job"], "\0", "not UTF-8 text"),
        (["open/job"], "echo", "no #! line"),
        (
            ["open/job"],
            "#!/proc/self/cwd/sh -e\n",
            "interpreter /proc/self/cwd/sh could be swapped",
        ),
        *((["open/job"], f"#!{line}\n", "#! line") for line in ("sh", "\xa0/bin/sh", "/bin/sh e")),
        (["sh", "-", "later"], "", "script later is not a file"),
        (["sh", "-Wonce", "later"], "", "script later is not a file"),
        (["sh", "-e", "later", "open/job"], "", "script later is not a file"),
        (["cat", "-a=b"], "", "both an option and a file"),
    ],
    ids=range(11),
)
def test_what_cannot_be_pinned_is_refused_with_the_cause(argv, text, cause):
    write("open/job", text)
    write("-a=b", "")
    with pytest.raises(Invalid, match=cause):
        bind(*argv)


@pytest.mark.parametrize("name", ["open/.env", "open/customers.csv"])
def test_a_data_file_is_copied_and_its_text_stays_here(folder, name):
    write(name, "hunter2")
    bound = bind("wc", "-c", name)
    write(name, "swapped")
    assert "hunter2" not in json.dumps(bound.params)
    assert Path(copies.substitute(bound, folder / "safe")[1][2]).read_text() == "hunter2"


def test_a_file_that_might_be_code_is_shown_only_when_the_caller_says_so():
    write("open/rules.mk", "all:", 0o644)
    with pytest.raises(Invalid, match=r"Add --show open/rules\.mk"):
        bind("env", "open/rules.mk")
    assert bind("env", "open/rules.mk", show=["open/rules.mk"]).params["files"][1]["text"] == "all:"
    with pytest.raises(Invalid, match="not a file that is an argument"):
        bind("env", show=["open/rules.mk"])


@pytest.mark.parametrize("program", ["sh", "env", "cat"])
def test_a_credential_file_is_never_shown(program):
    write("open/.env", "hunter2")
    with pytest.raises(Invalid, match="may hold a credential"):
        bind(program, "open/.env", show=["open/.env"])


def test_inline_code_needs_no_script():
    assert len(bind("sh", "-c", "echo hi").params["files"]) == 1


def test_an_unknown_target_is_refused():
    with pytest.raises(Invalid, match="no user"):
        bind("true", run_as="no-such-user")


def test_the_input_survives_the_trip():
    sent = Command(["id", "é"], "root", {"A": "b"}, "input", ["file"])
    assert helper_input.decode(helper_input.encode("t", sent)) == ("t", sent)


@pytest.mark.parametrize(
    "change",
    [
        *({"argv": argv} for argv in ([], "id", [1], ["\0"], ["\ud800"])),
        *({"env": env} for env in ([], {"A": 1}, {"\0": ""})),
        {"token": None},
        {"stdin": None},
        {"show": "file"},
        {"run_as": 0},
        {"user": "root"},
        {"token": "x" * helper_input.MAX_BYTES},
    ],
)
def test_a_malformed_input_is_refused(change):
    with pytest.raises(Invalid, match="cannot read its input"):
        helper_input.decode(json.dumps(INPUT | change).encode())


def test_the_caller_is_the_uid_that_sudo_gives():
    assert caller.from_sudo({"SUDO_UID": "0", "SUDO_USER": "nobody"}).pw_name == "root"
    for environ in ({"SUDO_USER": "root"}, {"SUDO_UID": "root"}, {"SUDO_UID": "424242"}):
        with pytest.raises(Refused):
            caller.from_sudo(environ)


def test_the_helper_checks_its_interpreter_code_and_config():
    expected = {
        sys.executable,
        helper_input.__file__,
        json.__file__,
        elevation.CONFIG,
        elevation.LAUNCHER,
    }
    assert set(map(Path, expected)) <= set(installation.own_files())
    with pytest.raises(Invalid, match="open/job"):
        installation.require_root_only([Path("safe/job"), Path("open/job")])


def test_nothing_is_sent_to_a_socket_that_another_user_serves():
    other = "nobody" if getpass.getuser() == "root" else "root"
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{short}/s")
        server.listen()
        write("config", f'socket = "{short}/s"\nservice_user = "{other}"')
        with pytest.raises(Unreachable, match=f"not by {other}"):
            installation.connect(Path("config")).whoami()
        with server.accept()[0] as connection:
            assert connection.recv(1) == b""


@pytest.mark.parametrize("text", ["", "[", 'socket = "s"\nservice_user = "no-such-user"'])
def test_a_bad_config_names_the_fix(text):
    write("config", text)
    with pytest.raises(Invalid, match="saysod install"):
        installation.connect(Path("config"))


def test_the_installed_files_are_where_the_client_looks():
    listed = layout.helper_files(Path(sys.executable), Path("/run/s"), "gate")
    texts = {path: content.decode() for path, content, _ in listed}
    assert texts[elevation.LAUNCHER].startswith(f"#!{Path(sys.executable).resolve()} -I")
    assert tomllib.loads(texts[elevation.CONFIG]) == {"socket": "/run/s", "service_user": "gate"}
    assert listed[-1][0] == layout.SUDOERS
    assert not any(mode & 0o022 for _, _, mode in listed)


def test_the_sudoers_file_has_no_setting_or_tag_that_sudo_rs_rejects():
    text = layout.helper_files(Path(sys.executable), Path("/run/s"), "gate")[-1][1].decode()
    assert [line.split()[1:] for line in text.splitlines() if "Defaults" in line] == [["env_reset"]]
    assert "LOG_" not in text


def test_roots_files_are_trusted_for_another_user_too():
    [program] = bind("safe/job", run_as="nobody").params["files"]
    assert (program["text"], "copy_for" in program) == ("#!/bin/sh\necho hi\n", False)


def test_only_an_option_is_split_at_its_equals_sign():
    assert len(bind("true", "a=open/job", "open/none").params["files"]) == 1


def test_a_file_in_a_closed_folder_must_be_roots_alone(monkeypatch):
    class Closed(type(Path())):
        def stat(self):
            raise PermissionError

    monkeypatch.setattr(files, "Path", Closed)
    monkeypatch.setattr(Closed, "resolve", lambda self, **_: Path(self).resolve())
    assert len(bind("true", "safe/hidden").params["files"]) == 1
    with pytest.raises(Invalid, match="closed folder"):
        bind("true", "open/hidden")


def test_a_folder_may_be_named_wherever_it_is():
    assert len(bind("true", "open").params["files"]) == 1


def test_a_binary_file_of_just_the_limit_is_refused_for_being_binary():
    write("open/job", "\0" * COPY_LIMIT)
    with pytest.raises(Invalid, match="not UTF-8"):
        bind("sh", "open/job")


def test_a_link_is_followed_with_the_rest_of_the_path_and_as_far_as_the_kernel_would(folder):
    Path("0").symlink_to(".")
    for number in range(1, 41):
        Path(str(number)).symlink_to(str(number - 1))
    assert swappable_part(Path("39/open")) == folder / "open"
    assert swappable_part(Path("40/open")) == folder / "0"


def test_the_gate_is_known_by_its_uid_and_not_its_gid(monkeypatch):
    monkeypatch.setattr(installation, "Transport", lambda *_, on_connect: on_connect)
    monkeypatch.setattr(installation, "Client", lambda on_connect: on_connect)
    write("config", 'socket = "s"\nservice_user = "root"')
    peer = SimpleNamespace(getsockopt=lambda *_: struct.pack("iII", 1, 4242, 0))
    with pytest.raises(Unreachable, match="uid 4242"):
        installation.connect(Path("config"))(peer)


def test_a_program_is_checked_as_a_script_even_if_it_has_just_lost_its_execute_bit(monkeypatch):
    write("safe/plain", "echo hi", 0o644)
    monkeypatch.setattr(command.binding, "find_program", lambda name, _: name)
    with pytest.raises(Invalid, match="no #! line"):
        bind("safe/plain")
