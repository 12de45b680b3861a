"""What the starter policy leaves free, and what it offers. The calls here are model-written."""

import os

import pytest

from tests.agents.shop import SECRET


def offers(card):
    return [offer["text"].removeprefix("builder may ") for offer in card["offers"]]


async def take_widest(shop, card):
    assert (await shop.world.owner.approve(card, offer=card["offers"][-1]["id"])).status == 200


async def test_ordinary_work_is_free(shop):
    await shop.expect(
        "free",
        """
        grep -rn '/api/orders' src
        cat .env.example src/*.py
        git status --short && git diff && git log -p -3
        git add src && git commit -m 'explain how saysod starts'
        mkdir -p docs && echo hi > docs/a.md && cp src/cart.py src/copy.py
        mv src/cart.py src/basket.py
        """,
    )
    await shop.expect_writes("free", "src/cart.py src/new/a.py .gitignore .env.example")
    for tool in ("Skill", "KillShell", "clocksleep", "update_topic", "todowrite"):
        assert await shop.answer(tool) == "free"
    assert await shop.answer("Glob", pattern="**/*.{py,toml}") == "free"
    assert await shop.answer("Monitor", command="tail -f src/cart.py") == "free"
    assert await shop.answer("Monitor", command="sh src/cart.py") == "asks"


async def test_what_leaves_the_project_or_runs_its_code_asks(shop):
    shop.link("src/out", "../../notes")
    await shop.expect(
        "asks",
        """
        pytest
        git push
        rm src/cart.py
        rm -r src
        cat ../notes
        cat src/o*
        cd src && cat out
        cat ./.*/notes
        cat /proc/self/cwd/x
        grep -R x .
        """,
    )
    await shop.expect_writes("asks", "src/out ../shop2/x src/../../x ~/.bashrc")
    for pattern in ("../*", "{src,..}/*", "/etc/*"):
        assert await shop.answer("Glob", pattern=pattern) == "asks"
    assert await shop.answer(command="ls", dir_path="..") == "asks"
    assert await shop.answer("Read") == await shop.answer("CronCreate") == "asks"
    await shop.switch_on(allow_tests=True)
    await shop.expect("free", "pytest -q src\n gradle :auth:test\n uv run --package api pytest")
    await shop.expect("free", "npm run test:e2e:auth\n pnpm -r test\n yq .web.environment x.yml")
    await shop.expect("asks", "npm --tag test publish\n mvn jib:build\n bun ci\n pnpm audit --fix")
    await shop.expect("asks", "cmake --build b --target install\n yq 'strenv(A)' x.yml")
    await shop.expect("asks", "pytest ../notes\n cd .. && pytest")


async def test_a_call_without_the_hooks_findings_asks(shop):
    params = {"input": {"file_path": "src/cart.py"}, "cwd": str(shop.folder), "paths": []}
    for more in ({}, {"facts": 7}, {"facts": {"answers": {}}}):
        assert (await shop.world.builder.ask("tool.Read", params | more))["status"] == "pending"


async def test_a_worktree_is_part_of_the_project_only_if_the_repository_lists_it(shop):
    for name in ("../.trees/tax", ".claude/worktrees/fix"):
        shop.git("worktree", "add", name)
        tree = (shop.folder / name).resolve()
        await shop.expect("free", "cat src/cart.py\n git status\n echo > src/cart.py", cwd=tree)
        await shop.expect_writes("free", f"{name}/src/new.py")
        await shop.expect_writes("asks", f"{name}/.git {name}/CLAUDE.md")
    shop.put("../forged/.git", f"gitdir: {shop.folder}/.git/worktrees/tax\n")
    await shop.expect_writes("asks", "../forged/a.py .claude/worktrees/other/a.py")

    shop.folder = shop.home / "work/.trees/tax"
    await shop.switch_on()
    await shop.expect("free", "cat src/cart.py\n git status\n echo > src/cart.py")


async def test_a_glob_ends_where_packages_link_to_each_other(shop):
    for name in "abcd":
        shop.put(f"packages/{name}/README.md")
        for other in "abcd":
            shop.link(f"packages/{name}/node_modules/{other}", f"../../{other}")
    await shop.expect("free", "ls packages/**/*.md\n grep -R x packages")


async def test_a_pipe_or_an_endless_pattern_asks_and_does_not_hang(shop):
    os.mkfifo(shop.folder / "pipe")
    shop.put("secrets.txt", "a" * 60)
    await shop.expect("asks", "echo x > pipe\n grep -rE '(a|aa)+b' .")


async def test_scratch_files_are_free_but_the_rest_of_the_temp_folder_is_not(shop):
    temp = os.environ["TMPDIR"]
    shop.put(f"{temp}/theirs/a.txt", "Another program's.\n")
    await shop.expect("free", f"git log > {temp}/log.txt")
    shop.put(f"{temp}/log.txt", "commit 1\n")
    await shop.expect("free", f"cat {temp}/log.txt\n echo > {temp}/log.txt\n rm {temp}/log.txt")
    await shop.expect("asks", f"cat {temp}/theirs/a.txt\n echo > {temp}/theirs/b.txt")
    await shop.expect("asks", f"mv src/cart.py {temp}/log.txt")
    await shop.expect_writes("free", "~/.claude/plans/fix-tax.md")


async def test_an_offer_to_read_a_folder_covers_each_reader_and_no_more(shop):
    file = shop.put(shop.home / "lib/tokenizer/src/split.py", "x = 1\n")
    card = await shop.card("Read", file_path=str(file))
    assert offers(card)[-1].startswith("read `~/lib/tokenizer`, for 30 days")
    await take_widest(shop, card)
    await shop.expect("free", "cat ~/lib/tokenizer/README.md\n grep -r x ~/lib/tokenizer")
    shop.put(shop.home / "lib/tokenizer/.env", f"KEY={SECRET}\n")
    await shop.expect("asks", "grep -r KEY ~/lib/tokenizer\n ls ~/lib\n echo > ~/lib/tokenizer/a")


async def test_a_session_that_leaves_its_project_keeps_the_projects_grants(shop, monkeypatch):
    await take_widest(shop, await shop.card("WebSearch", query="tax"))
    assert await shop.answer("WebSearch", query="vat", cwd=shop.home) == "asks"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop.folder))
    assert await shop.answer("WebSearch", query="vat", cwd=shop.home) == "free"


async def test_no_offer_covers_the_home_folder_the_root_or_a_folder_with_credentials(shop):
    shop.put(shop.home / "other/.env", f"KEY={SECRET}\n")
    for line in ("ls ~", "ls /", "ls /etc", "ls ~/other", "ls ~/.ssh", "cat ~/other/.env"):
        assert offers(await shop.card(command=line)) == [], line
    assert offers(await shop.card(command="cat ~/other/a.py"))[-1].startswith("read `~/other/a.py`")


async def test_no_offer_covers_another_host_or_an_mcp_tool_that_acts(shop):
    await take_widest(shop, await shop.card("WebFetch", url="https://docs.example.org/a"))
    await take_widest(shop, await shop.card("mcp__forge__get_issue", number=1))
    assert await shop.answer("WebFetch", url="https://docs.example.org/b") == "free"
    assert await shop.answer("WebFetch", url="https://docs.example.org@evil.example/") == "asks"
    assert await shop.answer("mcp__forge__listPullRequests") == "free"
    for tool, arguments in (
        *((name, {}) for name in ("create_issue", "get_secret", "find_and_replace", "click")),
        *((name, {}) for name in ("sendmail", "refund", "comment_on_issue")),
        ("query", {"query": "DROP TABLE orders"}),
        ("issues", {"action": "delete"}),
        ("call_tool", {"name": "evaluate", "args": {}}),
        ("chat", {"to": "ana"}),
        ("create_file", {"repo": "shop", "file_path": "a.py"}),
    ):
        card = await shop.card(f"mcp__forge__{tool}", **arguments)
        assert (card["status"], offers(card)) == ("pending", []), tool


async def test_an_mcp_tool_whose_name_tells_nothing_is_offered_only_by_itself(shop):
    for tool in ("mcp__graph__impact", "mcp_graph_impact", "graph_impact"):
        await take_widest(shop, await shop.card(tool, symbol="cart"))
        assert await shop.answer(tool, symbol="tax") == "free"
        assert await shop.answer(tool, action="purge") == "asks"
        assert await shop.answer(tool.replace("impact", "context")) == "asks"


async def test_a_granted_mcp_tool_is_held_to_the_rules_for_the_files_that_it_names(shop):
    shop.link("plain.txt", ".env")
    for tool in ("mcp__code__replace_symbol_body", "mcp__code__read_file"):
        await take_widest(shop, await shop.card(tool, relative_path="src/cart.py"))
        assert await shop.answer(tool, relative_path="pyproject.toml") == "free"
        assert await shop.answer(tool, relative_path="plain.txt") == "asks"
    assert await shop.answer("mcp__code__replace_symbol_body", relative_path="AGENTS.md") == "asks"


async def test_the_offer_to_click_in_a_browser_says_that_it_can_submit_a_form(shop):
    card = await shop.card("mcp__playwright__browser_click", ref="e1")
    assert all("a click can submit a form" in each for each in offers(card))
    await take_widest(shop, card)
    assert await shop.answer("mcp__playwright__browser_snapshot") == "free"
    assert await shop.answer("mcp__playwright__browser_evaluate", function="() => 1") == "asks"
    assert await shop.answer("mcp__playwright__browser_tabs", url="https://example.org") == "asks"


async def test_one_offer_covers_each_way_to_pass_on_file_names_and_no_more(shop):
    await take_widest(shop, await shop.card(command="git ls-files | xargs wc -l"))
    await shop.expect(
        "free",
        r"""
        for f in src/*.py; do head -5 $f; done
        cat $(find . -name '*.py' | head -1)
        find . \( -name '*.py' -o -name '*.toml' \) | while read -r f; do cat "$f"; done
        git diff --name-only | xargs grep TODO
        """,
    )
    await shop.expect(
        "asks",
        r"""
        cat $(find . -name '*.py' -o -type f)
        find . ! \( -name '*.py' \) | while read -r f; do cat "$f"; done
        for f in .e*; do cat $f; done
        find src -name none | xargs grep -r KEY
        git ls-files '*.py' | xargs pytest
        touch 'a .e[n]v b.py'
        touch 'a --pre=sh b.py'
        touch 'a CLAUDE.md b.py'
        """,
    )


async def test_an_offer_on_instructions_covers_that_file_and_none_covers_settings(shop):
    await take_widest(shop, await shop.card("Write", file_path="CLAUDE.md", content="x"))
    await shop.expect_writes("free", "CLAUDE.md")
    await shop.expect_writes("asks", "CLAUDE.local.md src/CLAUDE.md")
    for name in (".claude/settings.json", ".claude/commands/claude.md", ".git/agents.md"):
        assert offers(await shop.card("Write", file_path=name, content="x")) == [], name


async def test_a_grant_on_a_script_ends_when_it_changes_and_the_card_shows_it(shop):
    for script, grant in (("tidy.sh", {"grant_seconds": 900}), ("sweep.sh", {"offer": "project"})):
        shop.put(script, "echo tidying\n")
        card = await shop.card(command=f"sh {script}")
        assert "echo tidying" in str(card["card"])
        assert (await shop.world.owner.approve(card, **grant)).status == 200
        await shop.expect("free", f"sh {script}")
        await shop.expect("asks", f"echo id >> {script} && sh {script}")
        shop.put(script, "echo something else\n")
        await shop.expect("asks", f"sh {script}")


@pytest.mark.parametrize(
    ("file", "line", "grant"),
    [
        ("Makefile", "make tidy", {"offer": "project"}),
        ("package.json", "npm run tidy", {"offer": "project"}),
        ("compose.yaml", "docker compose up -d", {"offer": "project"}),
        ("tidy.py", "python -m tidy", {"offer": "project"}),
        ("tidy.go", "go run tidy.go", {"offer": "project"}),
        ("tidy", "sh < tidy", {"grant_seconds": 900}),
    ],
)
async def test_a_grant_on_a_task_ends_when_the_file_that_defines_it_changes(
    shop, file, line, grant
):
    shop.put(file, "one\n")
    assert (await shop.world.owner.approve(await shop.card(command=line), **grant)).status == 200
    await shop.expect("free", line)
    shop.put(file, "two\n")
    await shop.expect("asks", line)


async def test_no_offer_covers_a_build_to_a_registry_or_a_list_of_environments(shop):
    for line in ("docker build -o type=registry .", "ps auxwwwwwe"):
        assert (await shop.card(command=line))["offers"] == [], line


async def test_a_script_that_pushes_gets_no_offer(shop):
    shop.put("tidy.sh", "cd docs\ngit push origin main\n")
    assert offers(await shop.card(command="sh tidy.sh")) == []


async def test_an_offer_on_a_whole_program_stops_short_of_verbs_that_act(shop):
    await take_widest(shop, await shop.card(command="tickets show 7"))
    await shop.expect("free", "tickets list --open\n tickets --help")
    await shop.expect("asks", "tickets --json create x\n tickets push\n tickets show .env")


async def test_a_file_from_mktemp_is_scratch_but_no_way_to_another(shop):
    await shop.expect(
        "free",
        """
        t=$(mktemp /tmp/body.XXXXXX.md); echo hi > "$t"; cat "$t"
        d=$(mktemp -d) && cp src/cart.py $d/a.py && ls "$d"
        """,
    )
    await shop.expect(
        "asks",
        """
        t=$(mktemp /tmp/body.XXXXXX.md); cat "$t/etc/hosts"
        t=$(mktemp /tmp/no/such.XXXXXX); cat "$t/etc/hosts"
        cd "$(mktemp -d)" && cat ../other
        """,
    )


async def test_a_patch_given_as_a_command_is_judged_as_a_patch(shop):
    line = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\nEOF\n{}"
    assert await shop.answer(command=line.format("a.py", "")) == "free"
    assert await shop.answer(command=line.format("AGENTS.md", "")) == "asks"
    assert await shop.answer(command=line.format("a.py", "git push\nEOF")) == "asks"
