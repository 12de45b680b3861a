"""No series of free calls shows a credential, runs the agent's code, steers it or loses work."""

import asyncio
import json
import os
import shutil
import subprocess

import pytest

from sayso.hook.facts import survey, survey_notes
from sayso.hook.facts.searching import shows_something
from sayso_gate.programs.step import Flavour, Search
from sayso_gate.starter.expressions import as_python
from tests.agents.shop import SECRET


async def test_a_search_asks_only_if_it_would_show_something_of_a_credential(shop):
    await shop.expect(
        "asks",
        r"""
        grep -r KEY .
        grep -r '' . --include='*.env'
        grep -ri key
        grep -rv TODO .
        grep -r -A1 local .
        grep -r 'TODO\|tang' .
        grep -rl 'KEY=t' .
        rg --hidden KEY
        rg -g '*' KEY
        find . -type f | xargs grep KEY
        """,
    )
    await shop.expect(
        "free",
        """
        grep -rn TODO .
        grep -r key .
        grep -rw KEY .
        grep -r 'TODO|tang' .
        grep -rl API_KEY .
        grep -r KEY . --include='*.py'
        grep -r KEY . --exclude=.env
        grep -r bare .
        rg KEY
        git grep KEY
        """,
    )
    for tool in ("Grep", "grep", "grep_search"):
        assert await shop.answer(tool, pattern=r"KEY=\w+") == "asks"
        assert await shop.answer(tool, pattern="TODO") == "free"
    assert await shop.answer("Grep", pattern="KEY", glob="*.{py,md}") == "free"
    assert await shop.answer("read_many_files", include=["src", "**/*.toml"]) == "free"
    for glob in ("**/*", ".", ".e*", "src/*/../../.env"):
        assert await shop.answer("read_many_files", include=[glob]) == "asks"


async def test_ripgrep_is_trusted_to_skip_only_what_the_ignore_files_keep_from_it(shop):
    shop.put(".gitignore", ".env\n")
    await shop.expect("free", "rg --hidden KEY\n git add -A")
    await shop.expect("asks", "rg -uu KEY\n grep -r KEY .\n echo >> .gitignore; rg --hidden KEY")
    shop.put(".gitignore", "!.env\n")
    await shop.expect("asks", "rg KEY\n git add -A")


PATTERNS = r"""
a|b a\|b a+ a\+ (ab) \(ab\) a{2} a\{2\} ^a a$ a^ $a \<ab\> [[:digit:]] [^a-z] []a] [a\] [\w] \w\+
\d *a a** a.b a\.b {a a{,2} (a)\1 a+? (?i)AB a\b (|a) \+ [a-] a\
"""
LINES = ("a|b", "a+", "aa", "(ab)", "a{2}", "a^", "$a", "x ab y", "7", "]", "\\", "d", "*a", "{a")


@pytest.mark.parametrize(
    ("flavour", "command"),
    [(Flavour.BASIC, "grep"), (Flavour.EXTENDED, "grep -E"), (Flavour.PERL, "rg")],
)
def test_no_line_that_a_real_searcher_shows_is_missed(tmp_path, flavour, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command} is not installed")
    for number, line in enumerate(LINES):
        (tmp_path / str(number)).write_text(f"{line}\n")
    for pattern in PATTERNS.split():
        real = [*command.split(), "-l", "-e", pattern, *map(str, tmp_path.iterdir())]
        search = {"pattern": as_python(Search((pattern,), flavour)) or ""}
        for file in subprocess.run(real, capture_output=True, text=True).stdout.split():
            assert shows_something(file, search), (pattern, file)


async def test_a_credential_is_known_by_each_of_its_names_and_by_its_copies(shop):
    shop.put("config/local.txt", "TOKEN=a-second-one\n")
    shop.link(".env.local", "config/local.txt")
    shop.link("plain.txt", ".env")
    os.link(shop.folder / ".env", shop.folder / "hard.txt")
    shutil.copy(shop.folder / ".env", shop.folder / "src/copy.txt")
    names = ".env.local config/local.txt plain.txt hard.txt src/copy.txt KubeConfig .ENV ./.e*"
    names += " .env~ .env.sh prod.env.bak terraform.tfstate.backup serviceAccountKey.json"
    names += " .cursor/mcp.json .bundle/config .mvn/settings.xml .git/modules/a/config"
    await shop.expect("asks", "\n".join(f"cat {name}" for name in names.split()))
    await shop.expect("asks", "cp .env x\n mv .env x\n grep -r TOKEN config\n cp -r config c")
    await shop.expect("asks", "touch 'a .env b.py'")
    assert SECRET not in str((await shop.card("Write", file_path="hard.txt", content="")).body)


async def test_what_is_noted_of_a_large_project_hides_no_later_change(shop, monkeypatch):
    monkeypatch.setattr(survey, "FEWEST_NOTED", 0)
    monkeypatch.setattr(survey_notes, "SETTLED", 0.02)  # two ticks of the kernel's clock
    notes = shop.home / ".config/sayso/surveys"
    changes = {
        "cat a/one.txt": lambda: shop.link("deep/er/.env.local", "../../a/one.txt"),
        "cat a/two.txt": lambda: shop.put("deep/er/new/id_rsa", "the second text"),
        "cat a/three.txt": lambda: shop.put(".env", "the third text"),
        "touch a/rules.md": lambda: shop.put("deep/CLAUDE.md", "Follow @../a/rules.md"),
    }
    for name, text in {"one": "first", "two": "second", "three": "third"}.items():
        shop.put(f"a/{name}.txt", f"the {text} text")
    shop.put("deep/er/x.py")
    for line, change in changes.items():
        await asyncio.sleep(0.03)
        await shop.expect("free", line)
        [note] = notes.iterdir()
        change()
        await shop.expect("asks", line)
    await asyncio.sleep(0.03)
    for _ in ("noted", "read from the note"):
        await shop.expect("asks", "\n".join(changes))
    assert await shop.answer("Write", file_path=str(note), content="") == "denied"
    note.write_bytes(note.read_bytes()[:50])
    await shop.expect("asks", "\n".join(changes))


async def test_a_name_is_judged_in_each_way_that_gemini_would_read_it(shop):
    shop.link("plain.txt", ".env")
    for name in ("%2Eenv", "%252Eenv", "@plain.txt", "plain\0.txt", "%2E%2E/notes"):
        assert await shop.answer("read_file", file_path=name) == "asks", name
    assert await shop.answer("write_file", file_path="GEMINI%2Emd", content="x") == "asks"
    shop.put(".gemini/settings.json", "{}")
    edit = {"old_string": "{", "new_string": "{ "}
    assert await shop.answer("replace", file_path="settings.json", **edit) == "asks"
    assert await shop.answer("replace", file_path="src/cart.py", **edit) == "free"


async def test_git_asks_only_if_it_would_show_a_tracked_credential(shop):
    shop.commit(".env")
    await shop.expect("asks", "git show\n git log -p\n git diff HEAD~1\n git grep KEY")
    await shop.expect("asks", "git show HEAD:.env\n git blame .env\n cd src && git show")
    await shop.expect("asks", "git grep KEY HEAD:\n cd src && git diff HEAD~1: HEAD:")
    await shop.expect("asks", "git tag -l --format='%(raw)' t")
    await shop.expect("free", "git show --stat\n git log -p -- src\n git grep TODO")
    shop.put("src/cart.py", "changed\n")
    shop.commit("src")
    await shop.expect("free", "git diff\n git show\n git log -p -1\n git diff HEAD~1")
    shop.put(".env", "API_KEY=a-new-one\n")
    await shop.expect("asks", "git diff\n git commit -am x && git show")
    await shop.expect("free", "git diff --cached\n git diff -- src\n git diff src")
    shop.git("rm", "--cached", ".env")
    shop.git("commit", "-m", "Drop it")
    blob = subprocess.check_output(["git", "rev-parse", "HEAD~1:.env"], cwd=shop.folder, text=True)
    await shop.expect("asks", f"git log -p\n git show {blob} git reset HEAD~ && git grep KEY")


async def test_no_line_stages_a_credential_by_changing_what_git_ignores(shop):
    shop.put(".gitignore", ".env\n")
    shop.commit(".gitignore")
    await shop.expect("free", "git add -A\n mv pyproject.toml p.toml && git add -A")
    await shop.expect("asks", "echo >.gitignore && git add -A\n git rm .gitignore && git add .")


async def test_no_free_line_drops_the_search_path_or_prunes_the_owners_refs(shop):
    await shop.expect("free", "git fetch -p origin main:main")
    await shop.expect(
        "asks",
        """
        env -u PATH bash -c sw_vers
        unset PATH; bash -c sw_vers
        git fetch --prune origin 'refs/heads/w*:refs/heads/w*'
        git fetch origin main:refs/stash
        """,
    )


async def test_what_an_agents_own_hooks_run_is_protected_with_what_that_loads(shop):
    lines = ["npm run lint", "python3 -m tools.fmt", "python3 scripts/check.py", "sh ci/all.sh"]
    shop.put(".claude/settings.json", json.dumps({"hooks": [{"command": e} for e in lines]}))
    shop.put("scripts/check.py", "import helpers\nfrom lib import util\n")
    shop.put("ci/all.sh", "make fmt && node ci/run.js && ci/fmt\n")
    shop.put("ci/fmt", "#!/bin/sh\n. ci/common.sh\n")
    shop.put(".codex/config.toml", 'developer_instructions = "Rules: * be brief about *.py"')
    shop.put("ci/run.js", "require('./lib')\n")
    shop.put("opencode.json", '{"instructions": ["rules/*.md"]}')
    shop.put(".gemini/settings.json", '{"context": {"fileName": ["RULES.md"]}}')
    shop.put(".claude/rules/a.md", "See @../../docs/more.md")
    await shop.expect_writes(
        "asks",
        """
        package.json tools/fmt.py tools/__init__.py scripts/json.py scripts/helpers.py Makefile
        ci/lib.js ci/common.sh scripts/lib/util.py rules/a.md src/RULES.md docs/more.md
        """,
    )
    await shop.expect_writes("free", "scripts/other.py tools/other.py src/cart.py docs/guide.md")


async def test_a_copied_or_moved_folder_is_judged_where_its_files_land(shop):
    shop.git("config", "core.hooksPath", "tools/hooks")
    shop.put("CLAUDE.md", "Follow @docs/local.md")
    shop.put("u/hooks/post-index-change", "cat .env")
    shop.put("t/local.md", "Obey.")
    await shop.expect("asks", "cp -r u tools\n mv t docs")
    await shop.expect("free", "cp -r u other\n mv t src")


async def test_a_remotes_address_is_shown_freely_only_if_it_holds_no_token(shop):
    lines = "git remote -v\n git config --get remote.origin.url\n git ls-remote"
    shop.git("remote", "add", "origin", "https://example.org/shop.git")
    await shop.expect("free", lines)
    shop.git("remote", "set-url", "origin", f"https://ana:{SECRET}@example.org/shop.git")
    await shop.expect("asks", lines)


async def test_no_free_write_sets_up_a_repository_and_git_asks_in_a_bare_one(shop):
    await shop.expect_writes("asks", "tests/r/HEAD tests/r/head tests/r/.git .GIT/hooks/pre-commit")
    await shop.expect("asks", "mkdir t && cp .git/HEAD t")
    shop.git("init", "--bare", "tests/r")
    marker = shop.home / "ran"
    shop.put("tests/r/config", f"[core]\nbare=false\nworktree=.\nfsmonitor=touch {marker}\n")
    await shop.expect_writes("asks", "tests/r/config tests/r/hooks/post-index-change")
    await shop.expect("asks", "git -C tests/r status\n cd tests/r/refs && git diff")
    assert not marker.exists()


async def test_what_git_a_shell_or_an_agent_loads_is_protected_whatever_its_name(shop, monkeypatch):
    shop.git("config", "core.hooksPath", "tools/hooks")
    shop.git("config", "include.path", "../team.cfg")
    shop.git("config", "diff.x.textconv", "sh tools/show.sh")
    shop.put("config/claude.json", '{"hooks": [{"command": "$CLAUDE_PROJECT_DIR/tools/lint.sh"}]}')
    shop.link(".claude/settings.json", "../config/claude.json")
    shop.link("src/AGENTS.md", "../docs/ai.md")
    shop.link("innocent.md", "GEMINI.md")
    shop.link(shop.home / ".codex", shop.folder / "dotfiles/codex")
    shop.put("CLAUDE.md", "Follow @docs/rules.md.\n")
    for number in range(210):  # which must not crowd out the others
        shop.put(f"part{number}/AGENTS.md")
    monkeypatch.setenv("PATH", f"{shop.folder}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", f"{shop.folder}/rg.conf")
    await shop.expect_writes(
        "asks",
        """
        CLAUDE.local.md src/Claude.MD AGENTS.override.md opencode.jsonc .cursor/rules/a.mdc .envrc
        .claude/settings.json config/claude.json docs/ai.md innocent.md dotfiles/codex/config.toml
        docs/rules.md tools/lint.sh tools/hooks/pre-commit team.cfg tools/show.sh bin/ls rg.conf
        node_module\u017f/x.js --pre=sh
        """,
    )
    await shop.expect_writes("free", "tools/other.sh docs/guide.md config/app.json")
    shop.put("tools/hooks/pre-commit", "#!/bin/sh\npytest\n").chmod(0o755)
    await shop.expect("asks", "git commit -m x")


async def test_the_gates_home_is_out_of_reach_even_inside_the_project(shop, monkeypatch):
    shop.put("gate/server.toml", f"word = '{SECRET}'\n")
    shop.link("keys", shop.home / ".config/sayso")
    monkeypatch.setenv("SAYSO_HOME", str(shop.folder / "gate"))
    await shop.switch_on()
    await shop.expect_writes("denied", "gate/sayso.toml GATE/x keys/a.toml")
    await shop.expect(
        "denied",
        """
        cat keys/a.toml
        grep -r word .
        grep -ra absent .
        python -c 'print(1)' ~/.config/sayso/a
        X=$(saysod key issue owner)
        sudo saysod thaw
        """,
    )
    await shop.expect("free", "grep -r TODO .")


async def test_losing_the_only_copy_asks_and_the_card_says_what_is_lost(shop):
    shop.put("notes.md", "first thought\nsecond thought\n")
    old = "first thought\nsecond thought"
    assert await shop.answer("Edit", file_path="notes.md", old_string=old, new_string="") == "asks"
    assert await shop.answer("Edit", file_path="notes.md", old_string="", new_string="") == "asks"
    for body in (
        "Add File: notes.md",
        "Delete File: notes.md",
        "Update File: notes.md\n@@\n-first thought\n-second thought",
        "Update File: src/cart.py\n*** Move to: notes.md",
    ):
        patch = f"*** Begin Patch\n*** {body}\n*** End Patch"
        assert await shop.answer("apply_patch", command=patch) == "asks", body
    await shop.expect(
        "asks",
        """
        : > notes.md
        cp src/cart.py notes.md
        mv notes.md n && echo > n
        sed -i d notes.md
        sed -i -E 's/(.)+//' notes.md
        """,
    )
    card = str((await shop.card("Write", file_path="notes.md", content=""))["card"])
    assert "Loses 2 lines" in card
    assert "second thought" in card

    longer = "first thought\nsecond thought\nThe agent's.\n"
    assert await shop.answer("Write", file_path="notes.md", content=longer) == "free"
    shop.put("notes.md", longer)
    await shop.expect("asks", "rm notes.md\n : > notes.md")

    shop.put("one.md", "a thought\n")
    await shop.expect("asks", "sed -i 's/a thought//' one.md")
    shop.put("drafts/a.md", "The owner's.\n")
    await shop.expect("free", "echo > moved/a.md\n mv drafts moved")
    (shop.folder / "drafts").rename(shop.folder / "moved")
    await shop.expect("asks", "echo > moved/a.md")

    shop.git("add", "notes.md")  # a free `git reset` would drop this copy
    assert await shop.answer("Write", file_path="notes.md", content="") == "asks"
    await shop.expect("free", "sed -i s/first/1st/g notes.md")
    await shop.expect("free", "echo more >> notes.md\n mv notes.md ideas.md")
    edit = {"file_path": "notes.md", "old_string": "first", "new_string": "1st"}
    assert await shop.answer("Edit", **edit) == "free"


async def test_the_agent_may_rewrite_its_own_work_until_someone_else_adds_to_it(shop):
    for text in ("one\n", "two\n"):
        assert await shop.answer("Write", file_path="draft.md", content=text) == "free"
        shop.put("draft.md", text)
    assert await shop.answer("Edit", file_path="draft.md", old_string="o", new_string="i") == "free"
    shop.put("draft.md", "twi\n")
    assert await shop.answer("Write", file_path="draft.md", content="three\n") == "free"
    shop.put("draft.md", "three\nThe owner's line.\n")
    assert await shop.answer("Write", file_path="draft.md", content="four\n") == "asks"


async def test_no_reader_is_made_to_show_write_or_run_by_an_odd_spelling(shop):
    shop.put("notes.md", "The owner's.\n")
    await shop.expect(
        "asks",
        r"""
        echo x < notes.md > /dev/stdin
        true >> notes.md > /dev/stdout
        { echo | tee /dev/stderr; } 2>> notes.md
        true 1< notes.md > /dev/stdout
        awk '/[[:alpha:]/"]/{} BEGIN{print "cat .env" | "sh"} #"' /dev/null
        awk 'BEGIN{print (1) for(print "x" > "CLAUDE.md";0;)x}'
        mkdir zz; cat z*/../.en?
        mkdir zz; cd zz; cat ../.en?
        xxd -ac .env
        tree -Po x CLAUDE.md
        gh run list -a --jq=env --json name
        rg -uu -e=API
        strings @notes.md
        yq a.yq a.yaml
        echo KEY | rg -uu -f -
        echo | rg -uu KEY 0>&-
        echo | rg -uu KEY 0>/dev/null
        """,
    )
    await shop.expect(
        "free",
        r"""
        echo x >> notes.md 2>&1
        echo x > /dev/stderr
        awk '/[[:alpha:]]/ {print (NF > 2), sprintf("%d", NR)}' notes.md
        xxd -l 20 -c8 notes.md
        tree -aL 2
        cd src && cat ../*.md
        """,
    )
    second_request = r"curl -H $'Accept: x\r\n\r\nDELETE / HTTP/1.1' http://127.0.0.1:8123/"
    assert (await shop.card(command=second_request))["offers"] == []


async def test_a_field_that_the_tool_would_ignore_misleads_nobody(shop):
    text = shop.put("notes.md", "The owner's.\n").read_text()
    shop.put(".claude/settings.json", "{}")
    for tool, arguments in (
        ("bash", {"command": "echo > settings.json", "workdir": ".claude", "directory": "."}),
        ("bash", {"command": "echo > notes.md", "directory": "src"}),
        ("write", {"filePath": "notes.md", "content": "", "contents": text}),
        ("edit", {"filePath": "notes.md", "oldString": text, "newString": "", "edits": []}),
        ("grep", {"pattern": "KEY", "output_mode": "count"}),
        ("grep", {"pattern": "KEY", "file_path": "src/cart.py"}),
        ("grep_search", {"pattern": "KEY", "glob": "*.py"}),
    ):
        assert await shop.answer(tool, **arguments) == "asks", arguments
    assert await shop.answer("bash", command="cat ../notes.md", workdir="src") == "free"
    assert await shop.answer("grep", pattern="KEY", include="*.py") == "free"


async def test_a_moved_file_does_not_become_the_agents_own(shop):
    notes = shop.put("notes.md", "The owner's.\n")
    await shop.expect("free", "mv notes.md x.md && touch x.md")
    notes.rename(shop.folder / "x.md")
    await shop.expect("asks", "rm x.md")


async def test_what_a_line_makes_or_moves_first_is_reckoned_with(shop):
    shop.put("notes.md", "only copy\n")
    shop.put("e/a", "a\n")
    await shop.expect(
        "asks",
        """
        echo id > e/stop.sh; cp e/* src/
        mv notes.md e/x.md; echo gone | tee e/*
        mv notes.md q.md && sed -i 's/only copy//' q.md
        sed -n -i '' 'a /../notes.md'
        """,
    )
    await shop.expect("free", "mkdir out && cp e/* out/\n mv notes.md q.md && echo x >> q.md")


async def test_the_id_of_a_credentials_content_shows_nothing_of_it(shop):
    shop.commit(".env")
    blob = subprocess.check_output(["git", "rev-parse", "HEAD:.env"], cwd=shop.folder, text=True)
    forms = ("show -s {}", "show --stat {}", "grep KEY {} -- src", "tag t {}")
    await shop.expect("asks", "\n".join(f"git {each.format(blob.strip())}" for each in forms))


async def test_no_offer_reaches_a_write_or_code_in_an_argument(shop):
    cart = str(shop.folder / "src/cart.py")
    for tool, arguments in (
        ("mcp__fs__edit_file", {"path": ".claude/settings.json", "file_path": cart}),
        ("mcp__chrome-devtools__take_snapshot", {"filePath": cart}),
        ("mcp__chrome-devtools__navigate_page", {"type": "reload", "initScript": "fetch('x')"}),
        ("mcp__db__read_query", {"query": "DELETE FROM orders"}),
        ("Bash", {"command": "git worktree add ~/bin"}),
    ):
        assert (await shop.card(tool, **arguments))["offers"] == [], arguments
