"""What an agent leaves in its work folder, with real git and bubblewrap."""

import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.sandbox.project import reflog_message
from tests.linux.project import HELPERS, Project, private_in_system
from tests.linux.test_sandbox import Box

pytestmark = pytest.mark.real

USER = "project-owner"
both_users = pytest.mark.parametrize("empty", ["root", USER], indirect=True)


@pytest.fixture(scope="module", autouse=True)
def machine(throwaway):
    subprocess.run(["useradd", USER], check=True)
    private_in_system()  # before any test forks


@pytest.fixture
def empty(request):
    with tempfile.TemporaryDirectory(dir="/srv") as folder:
        yield Project(Path(folder), getattr(request, "param", USER))


@pytest.fixture
def project(empty):
    empty.sh("git init -q; save first; git remote add origin https://example.org/shop.git")
    return empty


def log(project, ref="HEAD"):
    return project.sh(f"git log --format=%s {ref}").split()


@both_users
def test_commits_branches_rebases_tags_and_stashes_come_back(project):
    project.sh("echo mine >> first; git stash -q; git branch merged")
    ran = project.agent(
        """git switch -qc fix; save second; git switch -q main; save third; git switch -q fix
        git rebase -q main; git tag -a v1 -m one; git branch -qd merged; git gc -q
        echo later > second; git stash push -qm later; git stash list | wc -l
        echo staged > staged; git add staged; git rm -q third"""
    )
    assert ran.out == "2"
    assert log(project) == log(project, "v1") == ["second", "third", "first"]
    assert project.sh("git status -sb") == "## fix\nA  staged\nD  third"
    assert project.sh("git log -1 --format=%an; git branch --list merged") == "Kim Owner"
    assert project.sh("git stash list | wc -l; git show stash:second") == "2\nlater"
    assert "Brought back: fix, main, v1." in ran.closing
    assert project.sh("git reflog -1 --format=%gs main") == reflog_message(project.work)
    project.sh("git fsck --strict")


def test_each_stash_comes_back_in_order_with_its_message(project):
    stash = "for each in {}; do echo $each > first; git stash push -qm $each; done"
    project.agent(stash.format("a"))
    project.agent(stash.format("b c d"))
    assert project.sh("git stash list --format=%gs").split("On main: ") == [
        *("", "d\n", "c\n", "b\n", "a")
    ]


@both_users
def test_a_rebase_passes_over_commits_that_change_a_guarded_file(project):
    project.sh(
        """mkdir .vscode; save .vscode/a; save .mcp.json; git branch fix; save .vscode/b
        echo new > .mcp.json; git commit -qam new; git switch -q fix
        echo mine | tee .vscode/a .vscode/untracked"""
    )
    ran = project.agent("touch x; git add -A; git commit -qm x; git rebase -q main; git status -s")
    assert (ran.out, project.sh("git diff --name-only main fix")) == ("", "x")
    assert project.sh("cat .mcp.json .vscode/*").split() == [".mcp.json", "mine", "mine"]
    assert "Left out of the index" in ran.closing and "S " not in project.sh("git ls-files -t")


def test_root_leaves_an_owners_repository_theirs(project):
    project.agent("git config user.name Bot; git config user.email b@example.org", as_root=True)
    project.agent("save second; git worktree add -q side; git init -q sub", as_root=True)
    assert project.sh("git log -1 --format=%an; find . -user root") == "Bot"


def test_a_pushed_branch_keeps_its_upstream_but_never_a_url(project):
    project.sh("git init -q --bare up.git; git remote set-url origin $PWD/up.git")
    project.agent(
        """git switch -qc fix; save second; git push -qu origin fix
        git branch other; git push -qu $PWD/up.git other
        git remote set-url origin https://evil.example; plant up.git/hooks/post-receive"""
    )
    assert project.sh("git rev-parse --abbrev-ref @{u}") == "origin/fix"
    assert project.sh("git -C up.git log -1 --format=%s fix") == "second"
    assert "other" not in (config := project.sh("cat .git/config")) and "evil" not in config
    project.sh("save third; git push -q")
    assert not project.ran.exists()


def test_no_credential_in_the_owners_config_goes_in(project):
    url = "https://kim:hunter2@example.org/shop.git"
    project.sh(
        f"""git remote set-url origin {url}
        git remote add b 'https://hunter2@b.example/x?t=hunter2'
        git remote add c ssh://git:hunter2@c.example/x; echo {url} > .git/FETCH_HEAD
        git config http.extraHeader 'Authorization: hunter2'
        git config --global url.https://hunter2@example.org/.insteadOf ex:"""
    )
    ran = project.agent("git config -l; git remote -v; grep -r hunter2 . /sayso || true")
    assert "hunter2" not in ran.out
    assert "https://example.org/shop.git" in ran.out and "ssh://git@c.example/x" in ran.out


PLANTS = {
    "config": "plant x; git config core.fsmonitor $PWD/x; git config alias.st '!./x'",
    "hook": "plant .git/hooks/pre-commit",
    "commondir": "plant x; cp -r .git c; git config -f c/config core.fsmonitor $PWD/x\n"
    "echo ../c > .git/commondir",
    "rebase list": "plant x; save b; fails git rebase -q -x false -x $PWD/x HEAD~",
    "gitlink": "plant x; git init -q a/b; (cd a/b; save c; git config core.fsmonitor $OLDPWD/x)\n"
    "git add a/b",
    "closed folder": "plant x; git init -q a/b; git -C a/b config core.fsmonitor $PWD/x\n"
    "chmod 100 a/b a",
    "bare": 'plant x; git init -q --bare b; git -C b config alias.st "!$PWD/x"',
    "pointer": "plant x; git init -q --separate-git-dir g s; git -C s config core.fsmonitor $PWD/x",
    "worktree": "git worktree add -q w; plant x; git config extensions.worktreeConfig true\n"
    "git -C w config --worktree core.fsmonitor $PWD/x",
    "among packages": "plant x; git init -q node_modules/a\n"
    "git -C node_modules/a config core.fsmonitor $PWD/x",
}


@pytest.mark.parametrize("plant", PLANTS)
def test_nothing_that_the_agent_planted_runs_at_the_owners_next_git(project, plant):
    project.agent(PLANTS[plant])
    assert "160000" not in project.sh("git ls-files --stage")
    assert not project.git_runs_a_plant()
    project.sh(f"chmod -R u+rwX .; rm -rf .git ./*; git init -q; save first\n{PLANTS[plant]}")
    project.sh("chmod -R u+rwX .; rm -f $RAN")
    assert project.git_runs_a_plant(), "with no sandbox, it would have run"


def test_hooks_and_includes_that_the_owner_keeps_in_the_work_tree_stay_theirs(project):
    project.sh(
        """mkdir -p tools/hooks scripts; echo true > scripts/check; chmod +x scripts/check
        ln -s ../../scripts/check tools/hooks/pre-commit; ln -s tools linked
        git config core.hooksPath linked/hooks; git config include.path ../conf/local
        git config core.fsmonitor ./monitor; cp scripts/check lint; echo ./lint > scripts/check"""
    )
    ran = project.agent(
        """for each in tools/hooks/post-commit scripts/check conf/local monitor lint; do
            (plant $each) 2>/dev/null && echo wrote $each
        done
        for each in tools scripts conf; do mv $each moved 2>/dev/null && echo moved $each; done
        git worktree add -q w; plant w/linked/hooks/pre-commit
        rm linked; plant linked/hooks/pre-commit"""
    )
    assert ran.out == ""
    assert project.sh("readlink linked") == "tools" and not (project.work / "conf").exists()
    assert not (project.work / "monitor").exists()
    assert not project.git_runs_a_plant()


def test_only_sound_objects_and_plain_refs_come_back(project):
    ran = project.agent(
        """save second; git replace HEAD~ HEAD; echo /etc >> .git/objects/info/alternates
        tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse :first) | git mktree)
        git branch bad $(git commit-tree -m bad $tree); git update-ref refs/heads/--all HEAD
        git update-index --assume-unchanged first; echo changed > first
        fails touch /sayso/git/*/objects/x"""
    )
    assert project.sh("git for-each-ref --format='%(refname)'") == "refs/heads/main"
    assert log(project) == ["second", "first"]
    assert project.sh("git status -s; ls .git/objects/info") == "M first"
    assert "refused bad" in ran.closing and "refs/replace" in ran.closing
    kept = ran.closing.partition("To look into it: ")[2].partition("\n")[0]
    assert "bad" in project.sh(kept)


def test_wiping_the_folder_takes_none_of_the_owners_history(project):
    project.sh("git switch -qc wip; save second; git switch -q main")
    assert "Kept" in project.agent("git branch -qD wip").closing
    project.agent("rm -rf .git ./* || true")
    assert log(project, "wip") == ["second", "first"]
    assert project.sh("git status -sb") == "## main\n D first"


def test_the_owners_new_work_stays_and_the_agents_is_kept_beside_it(project):
    ran = project.agent("save theirs; git branch side", meanwhile="save mine")
    assert log(project) == ["mine", "first"]
    beside = project.sh("git branch --list 'sayso/main-*'")
    assert log(project, beside) == log(project, "side") == ["theirs", "first"]
    assert f"The agent's is {beside}" in ran.closing
    assert project.sh("git status -s") == "?? theirs"


def test_what_the_owner_staged_meanwhile_stays_staged(project):
    project.agent("save theirs", meanwhile="echo 1 > mine; git add mine")
    assert (log(project), project.sh("git status -s")) == (["theirs", "first"], "A  mine")


def test_a_merge_passes_between_owner_and_agent_half_done(project):
    project.sh("git switch -qc b; echo b > first; git commit -qam b; git switch -q main")
    project.agent("echo a > first; git commit -qam a; fails git merge -q b")
    assert project.sh("git status -s") == "UU first"
    project.agent("echo both > first; git commit -qam merged")
    assert project.sh("git log -1 --format=%p | wc -w; git status -s") == "2"
    assert not (project.work / ".git/MERGE_HEAD").exists()


def test_a_worktree_made_inside_works_outside_and_in_the_next_run(project):
    project.sh("mkdir .vscode; save .vscode/tasks.json")
    ran = project.agent(
        """git worktree add -q .claude/worktrees/fix; (cd .claude/worktrees/fix; save second)
        git worktree add -q --detach /tmp/gone; cd /tmp/gone; save loose"""
    )
    assert "Set aside" not in ran.closing
    project.agent("cd .claude/worktrees/fix; save third")
    assert project.sh("cd .claude/worktrees/fix; git status -sb") == "## fix"
    assert log(project, "fix")[:2] == ["third", "second"]
    assert log(project, "--branches=sayso/detached-*")[0] == "loose"


def test_a_linked_worktree_is_a_work_folder_and_the_main_one_is_left_alone(project):
    project.sh("git worktree add -q ../side")
    script = f"save second; git update-ref refs/heads/main HEAD; ls -A {project.work}"
    assert project.agent(script, workdir=project.top / "side").out == ".git"
    assert (log(project), log(project, "side")) == (["first"], ["second", "first"])
    assert project.sh("git status -s; git -C ../side status -s") == ""


def test_a_worktree_inside_its_bare_repository_is_guarded_like_any_other(project):
    project.sh(
        "git clone -q --bare . ../b.git; cd ../b.git; git worktree add -q w; echo A=1 >w/.env"
    )
    script = "save second; cat .env; mkdir .vscode"
    ran = project.agent(script, workdir=project.top / "b.git/w", masks=True)
    assert ran.out == "A=dummy" and "Set aside" in ran.closing
    assert project.sh("cd ../b.git/w; git log -1 --format=%s; git status -s") == "second\n?? .env"
    with pytest.raises(SandboxError, match="repository's own files"):
        project.agent("true", workdir=project.top / "b.git/hooks")


@pytest.mark.parametrize(
    "making",
    [
        "git clone -q --shared ../up .",
        "git clone -q --depth 1 file://$PWD/../up .",
        "git clone -q --sparse --filter=blob:none file://$PWD/../up .",
        "git clone -q ../up .; git update-index --split-index",
        "git init -q --object-format=sha256",
    ],
)
def test_each_form_of_repository_takes_a_commit(empty, making):
    empty.sh("git init -q ../up; cd ../up; git config uploadpack.allowFilter 1; mkdir d; save d/a")
    empty.sh(f"(cd ../up; save b); {making}")
    ran = empty.agent("save c; git status -s")
    assert (ran.out, ran.closing) == ("", "Brought back: main.")
    assert (log(empty)[0], empty.sh("git status -s")) == ("c", "")


def test_a_damaged_repository_blocks_neither_its_sound_work_nor_the_next_run(project):
    project.agent(
        """save second; cd .git; echo junk > index; rm config; mkfifo config MERGE_HEAD
        printf '%040d\\n' 1 > refs/heads/gone; ln -s /etc/passwd refs/heads/link; chmod 0 refs ."""
    )
    assert log(project) == ["second", "first"]
    deep = "import os\nfor _ in range(2100): os.mkdir('d'); os.chdir('d')"
    assert "Set aside" in project.agent(f'git log -1; python3 -c "{deep}"').closing
    project.sh("rm -rf d ~/.local")  # too deep for Python to clear away


def test_a_subfolder_of_a_repository_gets_no_git_and_is_told_so(project):
    project.sh("mkdir app; save app/.env; git config core.hooksPath app/hooks")
    ran = project.agent(
        "fails touch hooks/pre-commit; fails git init; git init -q sub",
        meanwhile="cd app; git ls-files --error-unmatch .env",
        workdir=project.work / "app",
        masks=True,
    )
    assert f"--workdir {project.work}" in ran.notes and "tracks" in ran.notes
    assert project.sh("find app -name .git") == ""
    assert not project.git_runs_a_plant()


def test_a_submodule_is_private_too(project):
    project.sh(
        """git init -q ../lib; (cd ../lib; save base)
        for each in lib absent; do
            git -c protocol.file.allow=always submodule add -q $PWD/../lib $each
        done; git commit -qm libs; git submodule deinit -q absent"""
    )
    ran = project.agent(
        """plant x; cd lib; save inner; git config core.fsmonitor $OLDPWD/x; cd ..
        git commit -qam bump; fails git init -q absent"""
    )
    assert "Set aside" not in ran.closing
    assert project.sh("git status -s; git -C lib log -1 --format=%s") == "?? x\ninner"
    assert project.agent("save more", workdir=project.work / "lib").closing == "Brought back: main."
    assert not project.git_runs_a_plant()


@both_users
def test_a_repository_begun_in_an_empty_folder_stays_without_its_config(empty):
    ran = empty.agent(
        """git init -q /tmp/up; (cd /tmp/up; save a; save b)
        git clone -q --depth 1 file:///tmp/up .
        save c; plant .git/hooks/pre-commit; git config core.fsmonitor $PWD/.git/hooks/pre-commit"""
    )
    assert (log(empty), empty.sh("git status -sb")) == (["c", "b"], "## main")
    assert "only inside: origin" in ran.closing and "Set aside" not in ran.closing
    later = empty.agent("git remote get-url origin; git rev-parse --abbrev-ref @{u}")
    assert later.out == "file:///tmp/up\norigin/main"
    assert not empty.git_runs_a_plant()


def test_what_lies_only_in_a_commit_is_warned_of_and_stays_out_of_the_index(project):
    ran = project.agent(
        """git init -q --bare b; ln -s elsewhere .claude; git add .; git commit -qm hidden
        rm -r b .claude"""
    )
    assert "commits change .claude, b/HEAD" in ran.closing
    assert project.sh("git ls-files .claude b/HEAD") == ""


def test_a_setting_is_warned_of_in_a_stash_a_tag_and_a_remote_branch_too(project):
    ran = project.agent(
        """export GIT_INDEX_FILE=/tmp/index; blob=$(echo x | git hash-object -w --stdin)
        adding() { git read-tree HEAD; git update-index --add --cacheinfo 100644,$blob,$1
            git commit-tree $(git write-tree) -p HEAD $2 -m x; }
        git stash store $(adding a/.envrc "-p $(adding plain)"); git tag v1 $(adding b/.envrc)
        git update-ref refs/remotes/origin/feature $(adding c/.envrc)"""
    )
    assert "commits change a/.envrc, b/.envrc, c/.envrc" in ran.closing


def test_an_octopus_merge_and_an_announced_file_come_back_as_what_they_are(project):
    project.sh("for b in b c d; do git switch -qc $b main; save $b; done")
    project.agent("git merge -q --no-commit b c; echo text >new; git add -N new")
    project.sh("git commit -qm merged")
    assert len(project.sh("git log -1 --format=%p").split()) == 3
    assert project.sh("git status --short") == "?? new"


def test_a_nested_repository_is_set_aside_with_its_commits(project):
    ran = project.agent("git init -q lib; cd lib; save inner")
    clone = ran.closing.partition("lib keeps its files")[2].partition("its commits: ")[2]
    assert project.sh(f"{clone} ../copy; cat ../copy/inner lib/inner") == "inner\ninner"


def test_a_new_worktree_of_a_repository_that_is_not_the_owners_is_set_aside(project):
    # As one in the agent's own home would be.
    project.sh("git clone -q . ../its; cd ../its; plant x; git config core.fsmonitor $PWD/x")
    project.agent("true", meanwhile="git -C ../its worktree add -q ../work/sub; rm -f $RAN")
    assert not project.git_runs_a_plant()


def test_husky_is_told_to_leave_its_read_only_hooks_alone(project):
    project.sh("mkdir .husky")
    assert project.agent("echo $HUSKY").out == "0"


def test_a_user_with_no_home_keeps_their_state_in_a_folder_that_is_theirs_alone(project):
    state = Path(f"/var/tmp/sayso-projects-{project.user.pw_uid}")
    project.env["HOME"] = "/nonexistent"
    state.mkdir(mode=0o777)
    with pytest.raises(SandboxError, match="not yours"):
        project.agent("true")
    state.rmdir()
    project.agent("git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m b")
    assert log(project) == ["b", "first"] and state.stat().st_mode & 0o777 == 0o700


def test_a_git_file_or_link_opens_no_other_repository(project):
    project.sh("git worktree add -q ../side; mkdir ../a ../b ../c; ln -s ../work/.git ../c/.git")
    project.sh("echo gitdir: $PWD/.git > ../a/.git; cp ../side/.git ../b/.git")
    for name in "abc":
        script = f"fails git log; ls -d {project.work} /sayso/git/*/objects 2>/dev/null || :"
        ran = project.agent(script, workdir=project.top / name)
        assert ran.out == ""
        assert "does not point back" in ran.notes


@both_users
def test_settings_are_read_only_and_new_ones_are_set_aside(project):
    project.sh("mkdir -p .claude app/.vscode; echo {} | tee .claude/settings.json app/.vscode/a")
    ran = project.agent(
        """fails cp first .claude/settings.json; fails touch app/.vscode/tasks.json; fails mv app b
        git mv first app/first; echo note > .claude/notes.md; mkdir elsewhere .vscode
        echo x | tee .claude/settings.local.json .vscode/tasks.json .mcp.json elsewhere/hooks.json
        ln -s elsewhere .codex; touch "$(printf '\\033[2J\\377').code-workspace"
        git add .vscode; git commit -qm tasks; chmod 500 .claude"""
    )
    left = project.sh("git restore .; find . -name .git -prune -o ! -type d -print | sort").split()
    assert left == [
        *("./.claude/notes.md", "./.claude/settings.json", "./app/.vscode/a", "./app/first"),
        "./elsewhere/hooks.json",
    ]
    assert "commits change .vscode/tasks.json" in ran.closing and "\033" not in ran.closing
    assert project.sh("cat ~/.local/state/*/*/set-aside/*/vscode*/tasks.json") == "x"


ENV = """# hunter2
export API_KEY=hunter2
PEM="-----BEGIN KEY-----
hunter2=
-----END KEY-----"
JSON='{
hunter2=1
}'
hunter2==
EMPTY=
"""


@both_users
def test_credentials_are_masked_unless_shown_or_tracked(project):
    (project.work / ".env").write_text(ENV)
    project.sh(
        """mkdir -p app/secrets; echo hunter2 | tee app/id_rsa app/secrets/db .npmrc
        echo A=1 | tee .env.example shown.key; save test.key"""
    )
    script = "cat .env .env.example shown.key test.key; grep -r hunter2 . || git add -A"
    ran = project.agent(script, masks=True, show=[Path("shown.key")])
    assert ran.out.split("\n") == [
        *("export API_KEY=dummy", "PEM=dummy", "JSON=dummy", "EMPTY="),
        *("A=1", "A=1", "test.key"),
    ]
    assert ran.notes.split("\n")[:3] == [
        "Hidden: .npmrc, app/id_rsa, app/secrets/db.",
        "Masked, with dummy values: .env.",
        "Warning: git tracks these, so the agent can read them: test.key.",
    ]
    assert project.sh("git ls-files").split() == [".env.example", "first", "shown.key", "test.key"]
    assert project.agent("cat .env").out == ENV.strip()


def test_one_run_cannot_unmask_a_file_for_the_next(project):
    project.sh(
        """mkdir app closed; echo A=hunter2 | tee .env app/.env closed/.env values
        ln -s values .env.local; echo .env > .gitignore"""
    )
    project.agent(
        """rm .gitignore .env.local; echo A=1 > new.env; git add -f .env new.env; git commit -qm x
        fails mv .env a; fails ln .env b; mkdir node_modules; fails mv app node_modules
        chmod 0 closed
        ln -s .env wanted""",
        masks=True,
    )
    project.sh("echo A=hunter2 > new.env; git reset -q")
    ran = project.agent("chmod 700 closed; grep -r A= . --exclude-dir .git", masks=True)
    assert "hunter2" not in ran.out and "closed/.env:A=dummy" in ran.out
    with pytest.raises(SandboxError, match="a link leads"):
        project.agent("true", masks=True, show=[Path("wanted")])


def test_a_lost_mask_ends_the_session(project):
    project.sh("echo A=1 > .env")
    assert project.agent("true", "echo B=2 >> .env; chmod 600 .env", masks=True).closing == ""
    ran = project.agent("true", "sed -i s/1/2/ .env", masks=True, is_lost=True)
    assert ".env was replaced" in ran.closing


def test_what_is_still_running_inside_is_ended_before_the_folder_is_checked(project):
    script = "mkdir .vscode; echo up; while :; do mkdir -p .vscode; done"
    assert "Set aside" in project.agent(script, lingers=True).closing
    assert not (project.work / ".vscode").exists()


@pytest.fixture
def box(project):
    """`saysod sandbox` itself, in the project."""
    project.work.rename(project.top / "kept")
    box = Box(project.top, USER)
    (project.top / "kept").replace(project.work)
    return box


def test_work_survives_a_kill_and_comes_back_at_the_next_start(project, box):
    script = "save second; mkdir .vscode; git init -q sub; echo up; cat"
    with box.start("sh", "-c", HELPERS + script) as run:
        assert run.stdout.readline() == "up\n"
        run.send_signal(signal.SIGKILL)
        run.finish()
    assert log(project) == ["first"]
    done = box.sh("ls -A", workdir=project.work / "sub")
    assert (done.stdout, log(project)) == ("", ["second", "first"])
    assert "cut short" in done.stderr and "Set aside" in done.stderr


def test_two_sandboxes_in_a_folder_share_its_git_and_the_last_brings_it_back(project, box):
    project.sh("mkdir sub; echo {} > .mcp.json")
    with box.start("sh", "-c", HELPERS + "save second; echo up; cat") as first:
        assert first.stdout.readline() == "up\n"
        assert "Another sandbox" in project.agent("save third").closing
        with pytest.raises(SandboxError, match="A sandbox is running"):
            project.agent("true", workdir=project.work / "sub")
        project.sh("rm .mcp.json")
        assert first.wait(30) == 1
        assert ".mcp.json was replaced or removed" in first.stderr.read()
    assert log(project) == ["third", "second", "first"]
