import shlex

import pytest

from tests.support.policies import bash, cmd, judge, rule

RESPELT = {
    "git push *": r"""
        git -C . push
        git --no-pager --git-dir=.git push origin
        /usr/bin/git push
        ./git push
        GIT push
        git PUSH
        git-push origin
        /usr/lib/git-core/git-push
        git pus
        git -C . pu?h
        git -c alias.p=push p
        git -c 'alias.p=!git push' p
        git -c help.autocorrect=immediate psuh
        git config alias.p 'push --force'
        git rebase -x 'git push' main
        git submodule foreach git push
        env git push
        env -S'git push'
        env GIT_CONFIG_GLOBAL=aliases git p
        command git push
        sudo -u me nice -n 5 timeout 9 git push
        sh -c 'cd a&&git push'
        sh -c 'g""it pu\sh'
        sh -c 'gi? push'
        sh -c '{git,push}'
        sh -c '$1$2 $3$4' _ gi t pu sh
        watch 'git $(echo hsup | rev)'
        python3 -c 'import os; os.execvp("git", ["git", "push"])'
        xargs -a words git
        echo push | xargs git
        cat words | xargs -I X git X
        echo git push | at now
        echo Z2l0IHB1c2g= | base64 -d | sh
        git rebase -x 'echo Z2l0IHB1c2g= | base64 -d | sh' main
        sudo /bin/bash -c 'g$9i?$8 p?$7sh'
        eval '$1'
        ln -s /usr/bin/git g
        git status; git -C . push
    """,
    "git push --force *": """
        git push origin main --force
        git push --forc
        git push -f
        git push -uf origin
        git -C . push -q --force
    """,
    "rm -rf *": """
        rm -fr a
        rm -r -f a
        rm a -Rf
        rm -vfr a
        rm --recursive --force a
        rm --rec -f a
        busybox rm -rf a
        find . -exec rm -rf '{}' +
    """,
    "rm -rf /srv/data": "rm -rf /srv/data/\nrm -rf a //srv/./data\nrm -rf ../data",
    "rm /etc/*": "rm -f /etc/a\nrm ../../etc/a\nrm //etc/a",
    "rm -rf /": "rm -rf ../../..",
    "cat *.env": "cat -n a/.*\ncat -n a/b*",
    "cat secrets.txt": "cat -n a/*",
    "rm -rf ~": "rm -rf /home/me",
    "curl -X POST *": "curl -XPOST a\ncurl -sXPOST a\ncurl a -X post",
    "docker-compose down *": "docker compose down",
    "python *": "python3.11 a.py",
    "terraform apply -auto-approve *": "terraform apply --auto-approve=true",
}
CASES = [
    (pattern, line.strip()) for pattern, s in RESPELT.items() for line in s.strip().split("\n")
]

ORDINARY = """
git status
git log --oneline -5
git -C src status --short
git diff HEAD~1 -- src/push.py '*.py'
git add -A && git commit -m 'Retry a failed push'
git commit -am 'push the button'
git pull --rebase
git -C /srv/p status
rg --files | rg 'eval|a\\.sh$'
git log | grep push | head -3
git show HEAD | awk '{print $1}'
echo git push
grep -rn 'git push' docs
rm -r build
rm -f a.o
env git status
timeout 60 make test
sh -c 'git status'
find . -name '*.py' -not -path './build/*'
ls -rf
"""


@pytest.mark.parametrize("then", ["deny", "ask"])
@pytest.mark.parametrize(("pattern", "line"), CASES)
def test_no_respelling_of_a_command_gets_past_its_rule(then, pattern, line):
    allow = rule("allow", "*", command="*")
    assert judge(allow)(*bash(line)) == "allow"
    ruling = judge(allow + rule(then, "*", command=pattern))
    assert ruling(*bash(line)) == "ask"
    if not set(line) & set("|;"):
        assert ruling(*cmd(*shlex.split(line))) == "ask"


@pytest.mark.parametrize("line", ORDINARY.strip().splitlines())
def test_an_ordinary_line_costs_no_press(line):
    denied = ["git push --force *", "git reset --hard *", "rm -rf *", "sudo *", "git push *"]
    assert judge(rule("allow", command="*") + rule("deny", command=denied))(*bash(line)) == "allow"


@pytest.mark.parametrize(
    ("allowed", "line", "expected"),
    [
        ("git *", "git stash push", "ask"),
        ("git stash push *", "git stash push -u", "allow"),
        ("git log --grep pus", "git log --grep pus", "allow"),
        ("git push origin docs", "git push origin docs", "allow"),
        ("xargs git *", "xargs git push", "ask"),
        ("git -C *", "git -C . push", "ask"),
    ],
)
def test_an_allow_covers_a_likeness_only_if_it_spells_it_out(allowed, line, expected):
    ruling = judge(rule("allow", command=allowed) + rule("deny", command="git push *"))
    assert ruling(*bash(line)) == expected


async def test_an_option_before_a_denied_subcommand_goes_to_a_person(blank):
    world = await blank.start(rule("allow", command="git *") + rule("deny", command="git push *"))
    lines = ("git status", "git -C . push", "git push")
    statuses = [(await world.builder.ask(*bash(line)))["status"] for line in lines]
    assert statuses == ["approved", "pending", "denied"]
