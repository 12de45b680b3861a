"""Real users, real sudo and the installed helper, against a gate whose clock the tests move."""

import asyncio
import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest

from sayso.elevation import COPIES
from sayso.elevation.caller import acting_as
from sayso.elevation.command import PATH, Command
from sayso.errors import Invalid
from sayso_adapters.linux.elevation import CODE, CONFIG, LAUNCHER, SUDOERS, helper_files
from tests.support.process import BIN, Process
from tests.support.world import BASE

pytestmark = pytest.mark.real

SOCKET = Path("/run/elevation-test.sock")
ANN, BOB, OUTSIDER = "elev-ann", "elev-bob", "elev-outsider"
PRINCIPALS = f"""
[principals.elevation]
kind = "agent"
os_user = "root"
roles = ["redeemer"]

[principals.ann]
kind = "agent"
os_user = "{ANN}"
roles = ["elevator"]

[principals.bob]
kind = "agent"
os_user = "{BOB}"
roles = ["elevator"]
"""
RAN = Path("/run/elevation-test.ran")
JOB = f"#!/bin/sh\nid -un >> {RAN}\n"


@pytest.fixture(scope="module")
def users(throwaway):
    made_group = subprocess.run(["groupadd", "sayso-elevate"]).returncode == 0
    for name, groups in ((ANN, "sayso-elevate"), (BOB, "sayso-elevate"), (OUTSIDER, "")):
        subprocess.run(["useradd", "-m", "-G", groups, name], check=True)
    yield
    # By force, since another test run on this machine may have a user with the same number.
    for name in (ANN, BOB, OUTSIDER):
        subprocess.run(["userdel", "--force", "-r", name], check=True, capture_output=True)
    if made_group:
        subprocess.run(["groupdel", "sayso-elevate"], check=True)


@pytest.fixture
def helper(users):
    files = helper_files(Path("/usr/bin/python3"), SOCKET, "root")
    for path, content, mode in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode)
    yield
    shutil.rmtree(LAUNCHER.parent)
    CONFIG.unlink()
    SUDOERS.unlink()


@pytest.fixture
async def scene(blank, helper):
    roles = BASE.replace("[roles]", '[roles]\nelevator = ["cap-elevate"]')
    return Scene(await blank.start(PRINCIPALS, base=f'socket = "{SOCKET}"\n{roles}'))


class Scene:
    def __init__(self, world):
        self.world = world
        RAN.write_text("")
        self.folder = Path(tempfile.mkdtemp(dir="/home"))
        self.folder.chmod(0o755)
        self.job = self.folder / "job"
        self.job.write_text(JOB)
        self.job.chmod(0o755)
        for path in (self.folder, self.job):
            shutil.chown(path, ANN)

    def start(self, argv, user=ANN, cwd=None, **options):
        entry = pwd.getpwnam(user)
        return Process(
            argv,
            cwd=cwd or self.folder,
            env={"PATH": PATH, "SAYSO_URL": f"unix:{SOCKET}", "MODE": "safe", "OTHER": "x"},
            user=user,
            group=entry.pw_gid,
            extra_groups=os.getgrouplist(user, entry.pw_gid),
            **options,
        )

    def sayso(self, *argv, run_as="root", stdin="", **options):
        flags = ["--reason", "test", "--as", run_as, "--env", "MODE"]
        with tempfile.TemporaryFile("w+") as file:
            file.write(stdin)
            file.seek(0)
            return self.start([BIN / "sayso", "run", *flags, "--", *argv], stdin=file, **options)

    async def run(self, *argv, meanwhile=lambda: None, **options):
        process = self.sayso(*argv, **options)
        self.request = {"id": await asyncio.to_thread(process.request_id)}
        meanwhile()
        await self.world.owner.approve(self.request)
        return await asyncio.to_thread(process.finish)

    async def card(self):
        return (await self.world.owner.get(self.request, card="true"))["card"]["text"]

    def write(self, name, text):
        """A file of the caller's."""
        path = self.folder / name
        path.write_text(text)
        shutil.chown(path, ANN)
        return path

    def bind(self, *argv, cwd=None, env=None, stdin=""):
        with chdir(cwd or self.folder), acting_as(pwd.getpwnam(ANN)):
            return Command(list(argv), "root", env or {}, stdin).bind().params

    async def approved(self, *argv):
        """Input for the helper, whose `sayso` was gone before it could use the approval."""
        with self.sayso(*argv) as process:
            request = {"id": await asyncio.to_thread(process.request_id)}
        await self.world.owner.approve(request)
        token = (await self.world.ann.get(request))["token"]
        return {"token": token, "argv": argv, "run_as": "root", "env": {"MODE": "safe"}}

    async def elevate(self, given, **options):
        process = self.start(["sudo", "-n", LAUNCHER], **options)
        return await asyncio.to_thread(process.finish, json.dumps(given))

    def runs(self):
        return RAN.read_text().split()


async def test_an_approved_command_runs_as_root_and_its_status_is_recorded(scene):
    done = await scene.run("sh", "-c", "id -u; cat; echo oh >/dev/stderr; exit 3")
    assert (done.returncode, done.stdout) == (3, "0\n")
    assert done.stderr.endswith("oh\n")
    card = await scene.card()
    assert all(part in card for part in ("AS USER: root", "usual PATH", "exit status 3"))
    assert [entry["exit_status"] for entry in await scene.world.audit("outcome.reported")] == [3]


async def test_the_command_gets_the_shown_environment_and_no_more(scene):
    lines = (await scene.run("env")).stdout.split()
    assert lines == [f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8", "MODE=safe"]


async def test_a_callers_script_is_shown_and_runs_from_a_root_owned_copy(scene):
    scene.job.write_text('#!/bin/sh\nid -Gn; stat -c %U "$0"; echo "$0"\n')
    groups, owner, path = (await scene.run("./job", run_as=OUTSIDER)).stdout.splitlines()
    assert (groups, owner) == (OUTSIDER, "root")
    assert Path(path).is_relative_to(COPIES) and not Path(path).exists()
    card = await scene.card()
    assert "id -Gn" in card and "root-owned copy" in card


async def test_an_approval_runs_once(scene):
    given = await scene.approved("./job")
    results = await asyncio.gather(*(scene.elevate(given) for _ in range(3)))
    assert sorted(done.returncode for done in results) == [0, 77, 77]
    assert scene.runs() == ["root"]


@pytest.mark.parametrize(
    "what", ["argument", "script", "stdin", "variable", "directory", "caller", "target"]
)
async def test_nothing_runs_with_a_changed(scene, what):
    given = await scene.approved("sh", str(scene.job), "a")
    (scene.folder / "sub").mkdir()
    changes = {
        "argument": {"argv": ["sh", str(scene.job), "b"]},
        "stdin": {"stdin": "id"},
        "variable": {"env": {"MODE": "bold"}},
        "target": {"run_as": ANN},
    }
    options = {"directory": {"cwd": scene.folder / "sub"}, "caller": {"user": BOB}}
    scene.job.write_text(JOB + "id\n" * (what == "script"))
    done = await scene.elevate(given | changes.get(what, {}), **options.get(what, {}))
    assert (done.returncode, scene.runs()) == (77, [])
    scene.job.write_text(JOB)
    assert ((await scene.elevate(given)).returncode, scene.runs()) == (0, ["root"])


@pytest.mark.parametrize(("seconds", "expected"), [(59, (0, ["root"])), (61, (77, []))])
async def test_an_approval_lasts_a_minute(scene, seconds, expected):
    given = await scene.approved("./job")
    scene.world.clock.move(seconds=seconds)
    assert ((await scene.elevate(given)).returncode, scene.runs()) == expected


async def test_the_helper_reads_only_what_its_caller_can(scene):
    given = await scene.approved("cat", "job")
    shutil.chown(scene.job, "root")
    scene.job.chmod(0o640)
    done = await scene.elevate(given)
    assert (done.returncode, done.stdout) == (77, "")
    assert "Permission denied" in done.stderr


async def test_a_signal_reaches_the_command_and_the_token_is_in_no_command_line(scene):
    process = scene.sayso("sh", "-c", "echo up; exec sleep 60")
    await scene.world.owner.approve({"id": await asyncio.to_thread(process.request_id)})
    assert await asyncio.to_thread(process.stdout.readline) == "up\n"
    assert Path(f"/proc/{process.pid}/cmdline").read_text() == f"sudo\0-n\0{LAUNCHER}\0"
    process.terminate()
    assert (await asyncio.to_thread(process.finish)).returncode == 143
    assert [entry["exit_status"] for entry in await scene.world.audit("outcome.reported")] == [-15]


async def test_the_token_stays_out_of_sudos_input_log(scene, tmp_path):
    logging = SUDOERS.with_name("logging")
    logging.write_text(f"Defaults log_input, !compress_io, iolog_dir={tmp_path}\n")
    try:
        assert (await scene.run("echo", "hi")).stdout == "hi\n"
    finally:
        logging.unlink()
    (logged,) = filter(None, (file.read_text() for file in tmp_path.rglob("stdin")))
    assert re.fullmatch(r"/tmp/sayso-\w+", logged) and not Path(logged).exists()


async def test_the_helper_takes_its_input_only_from_a_file_that_the_caller_can_read(scene):
    path = Path(tempfile.mkstemp(dir="/run")[1])
    path.write_text(json.dumps(await scene.approved("./job")))
    done = await asyncio.to_thread(scene.start(["sudo", "-n", LAUNCHER]).finish, str(path))
    assert (done.returncode, path.exists(), scene.runs()) == (2, True, [])


async def test_what_could_never_run_is_refused_before_anyone_is_asked(scene):
    shutil.copy("/bin/true", scene.folder / "binary")
    (scene.folder / "closed").mkdir(mode=0o700)
    for argv, user, code, cause in (
        (["./binary"], ANN, 2, "cannot be shown whole"),
        (["cat", "closed/file"], ANN, 2, "closed folder"),
        (["true"], OUTSIDER, 77, "sayso-elevate"),
    ):
        done = await asyncio.to_thread(scene.sayso(*argv, user=user).finish)
        assert (done.returncode, cause in done.stderr) == (code, True), done.stderr
    assert (await scene.world.owner.call("GET", "/v1/requests"))["items"] == []


@pytest.mark.parametrize("path", [CONFIG, CODE / "client.py", CODE, LAUNCHER], ids=str)
async def test_a_helper_that_others_could_change_refuses_to_run(scene, path):
    given = await scene.approved("./job")
    shutil.chown(path, BOB)
    done = await scene.elevate(given)
    assert (done.returncode, scene.runs()) == (2, [])
    assert str(path) in done.stderr


@pytest.mark.parametrize("run_as", ["root", OUTSIDER])
async def test_stdin_is_shown_and_reaches_the_command(scene, run_as):
    done = await scene.run("sh", "/dev/stdin", stdin="id -un\n", run_as=run_as)
    assert (done.stdout, "│ id -un" in await scene.card()) == (f"{run_as}\n", True)


@pytest.mark.parametrize(
    ("argv", "name", "text"),
    [
        (["make"], "Makefile", f"all:\n\tid -un >> {RAN}\n"),
        (["python3", "-c", "import late"], "late.py", f"open('{RAN}', 'w').write('root')"),
        (["sh", "-c", "sh late now"], "late", JOB),
    ],
    ids=["make", "import", "inline"],
)
async def test_a_file_put_in_the_callers_folder_is_out_of_reach(scene, argv, name, text):
    done = await scene.run(*argv, meanwhile=lambda: scene.write(name, text))
    assert (done.returncode != 0, scene.runs()) == (True, [])
    assert f"It runs in an empty folder, not in {scene.folder}" in done.stderr


async def test_the_card_says_where_it_runs_and_what_it_wrote_there_is_kept(scene):
    done = await scene.run("sh", "-c", "pwd; ls -A; echo kept > out")
    folder = Path(done.stdout.strip())
    assert (folder.parent, (folder / "out").read_text()) == (COPIES, "kept\n")
    assert f"are in {folder}" in done.stderr
    assert f"in a new, empty folder (asked from {scene.folder} as " in await scene.card()


async def test_a_file_tool_works_in_the_callers_folder_and_shows_no_data(scene):
    scene.write(".env", "DB=hunter2\n")
    assert (await scene.run("wc", "-c", ".env")).stdout.startswith("11 ")
    assert "hunter2" not in str((await scene.world.owner.get(scene.request))["params"])
    assert (await scene.run("mkdir", "made")).returncode == 0
    assert (scene.folder / "made").owner() == "root"
    assert f"  in {scene.folder} as " in await scene.card()


@pytest.fixture
def roots():
    """A project that only root can change."""
    folder = Path(tempfile.mkdtemp(dir="/opt"))
    folder.chmod(0o755)
    (folder / "src").mkdir()
    (folder / "src/rules.mk").write_text("all:\n\t@pwd\n")
    (folder / "Makefile").write_text("include src/rules.mk\n")
    (folder / "src/main.py").write_text("import helper\n")
    return folder


async def test_a_folder_counts_as_roots_only_if_all_in_it_is(scene, roots):
    assert (await scene.run("make", cwd=roots)).stdout == f"{roots}\n"
    assert scene.bind("make", "-C", str(roots))
    shutil.chown(roots / "src/rules.mk", ANN)
    assert scene.bind("make", cwd=roots)["empty_cwd"]
    for argv in (["make", "-C", str(roots)], ["python3", f"{roots}/src/main.py"]):
        with pytest.raises(Invalid, match=f"you can change {roots}/src/rules.mk"):
            scene.bind(*argv)


@pytest.mark.parametrize("way", ["link", "group", "above"])
async def test_each_way_to_change_a_folder_of_roots_counts(scene, roots, way):
    if way == "link":
        (roots / "src/more.mk").symlink_to(scene.folder / "later")
    else:
        file = roots / ("src/rules.mk" if way == "group" else "Makefile")
        shutil.chown(file, group="sayso-elevate")
        file.chmod(0o664)
    assert scene.bind("make", cwd=roots / "src")["empty_cwd"]


async def test_no_word_may_lead_to_what_the_caller_can_change(scene):
    mine = scene.folder
    scene.write("outer", f"#!/bin/sh\n. {mine}/later\n").chmod(0o755)
    commands = [
        *(["sh", "-c", line] for line in ("./job now", f"{mine}/later", "cd /tmp && make")),
        *(["sh", "-c", line] for line in (f"~{ANN}/x", "/t''mp/x", "/tm?/../tmp", "../../../x")),
        *(["sh", "-c", line] for line in ("cd /; tmp/x", "sh </tmp/x", "/proc/self/root/tmp/x")),
        ["python3", "-c", f"exec(open('{mine}/job').read())"],
        *(["make", *words] for words in (["-C", "."], [f"-C{mine}"], ["-f", "/dev/shm/later"])),
        ["env", f"BASH_ENV={mine}/job", "bash"],
        ["install", f"--strip-program={mine}/later", "-s", "/bin/true", "/opt/true"],
        ["./outer"],
    ]
    cases = [(argv, {}) for argv in commands]
    cases += [(["sh"], {"stdin": f"{mine}/job"})]
    for name, value in (("PYTHONPATH", "."), ("LD_PRELOAD", f"/lib/a.so:{mine}/b.so")):
        cases += [([program], {"env": {name: value}}) for program in ("python3", "true")]
    for argv, options in cases:
        with pytest.raises(Invalid, match=r"never runs what could be swapped.*cp -r"):
            print(argv, scene.bind(*argv, **options))


async def test_ordinary_commands_can_be_asked_from_a_project(scene):
    (scene.folder / "nginx").mkdir()
    shutil.copy("/bin/true", scene.folder / "app")
    for argv in (
        ["env", "restart", "nginx", "app"],
        ["sh", "-c", ". /etc/os-release; cat /proc/mounts </dev/null >/tmp/out; expr 4 / 2"],
        ["env", "https://example.org/tmp/a", "/etc/apt", "/var/log", "/dev/stdout"],
    ):
        assert scene.bind(*argv)["empty_cwd"]
    assert "empty_cwd" not in scene.bind("cp", "-r", ".", "/opt/shop")
