"""Real users, real sudo and the installed helper, against a gate whose clock the tests move."""

import asyncio
import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from sayso.elevation import COPIES
from sayso.elevation.command import PATH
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
JOB = "#!/bin/sh\nid -un >> ran\n"


@pytest.fixture(scope="module")
def users(throwaway):
    made_group = subprocess.run(["groupadd", "sayso-elevate"]).returncode == 0
    for name, groups in ((ANN, "sayso-elevate"), (BOB, "sayso-elevate"), (OUTSIDER, "")):
        subprocess.run(["useradd", "-m", "-G", groups, name], check=True)
    yield
    for name in (ANN, BOB, OUTSIDER):
        subprocess.run(["userdel", "-r", name], check=True, capture_output=True)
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
        self.folder = Path(tempfile.mkdtemp(dir="/home"))
        self.folder.chmod(0o755)
        self.job = self.folder / "job"
        self.job.write_text(JOB)
        self.job.chmod(0o755)
        for path in (self.folder, self.job):
            shutil.chown(path, ANN)

    def start(self, argv, user=ANN, cwd=None):
        entry = pwd.getpwnam(user)
        return Process(
            argv,
            cwd=cwd or self.folder,
            env={"PATH": PATH, "SAYSO_URL": f"unix:{SOCKET}", "MODE": "safe", "OTHER": "x"},
            user=user,
            group=entry.pw_gid,
            extra_groups=os.getgrouplist(user, entry.pw_gid),
        )

    def sayso(self, *argv, run_as="root", user=ANN):
        options = ["--reason", "test", "--as", run_as, "--env", "MODE"]
        return self.start([BIN / "sayso", "run", *options, "--", *argv], user)

    async def run(self, *argv, **options):
        process = self.sayso(*argv, **options)
        self.request = {"id": await asyncio.to_thread(process.request_id)}
        await self.world.owner.approve(self.request)
        return await asyncio.to_thread(process.finish, "typed by the caller")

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
        return [user for file in self.folder.rglob("ran") for user in file.read_text().split()]


async def test_an_approved_command_runs_as_root_and_its_status_is_recorded(scene):
    done = await scene.run("sh", "-c", "id -u; cat; pwd; echo oh >/dev/stderr; exit 3")
    assert (done.returncode, done.stdout) == (3, f"0\n{scene.folder}\n")
    assert done.stderr.endswith("oh\n")
    card = (await scene.world.owner.get(scene.request, card="true"))["card"]["text"]
    assert all(part in card for part in ("AS USER: root", f"PATH={PATH}", "exit status 3"))
    assert [entry["exit_status"] for entry in await scene.world.audit("outcome.reported")] == [3]


async def test_the_command_gets_the_shown_environment_and_no_more(scene):
    lines = (await scene.run("env")).stdout.split()
    assert lines == [f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8", "MODE=safe"]


async def test_a_callers_script_is_shown_and_runs_from_a_root_owned_copy(scene):
    scene.job.write_text('#!/bin/sh\nid -Gn; stat -c %U "$0"; echo "$0"\n')
    groups, owner, path = (await scene.run("./job", run_as=OUTSIDER)).stdout.splitlines()
    assert (groups, owner) == (OUTSIDER, "root")
    assert Path(path).is_relative_to(COPIES) and not Path(path).exists()
    card = (await scene.world.owner.get(scene.request, card="true"))["card"]["text"]
    assert "id -Gn" in card and "root-owned copy" in card


async def test_an_approval_runs_once(scene):
    given = await scene.approved("./job")
    results = await asyncio.gather(*(scene.elevate(given) for _ in range(3)))
    assert sorted(done.returncode for done in results) == [0, 77, 77]
    assert scene.runs() == ["root"]


@pytest.mark.parametrize(
    "what", ["argument", "script", "variable", "directory", "caller", "target"]
)
async def test_nothing_runs_with_a_changed(scene, what):
    given = await scene.approved("sh", str(scene.job), "a")
    (scene.folder / "sub").mkdir()
    changes = {
        "argument": {"argv": ["sh", str(scene.job), "b"]},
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
