"""What a push by real git is said to do."""

import threading

import pytest

from sayso_adapters.door.git import Ancestry
from tests.door.pushing import ZERO, Remote, shell


@pytest.fixture
def remote(tmp_path):
    with Remote(tmp_path / "shop.git") as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def start(tmp_path, remote, hash_name="sha1"):
    init = f"git init -q --template= -b main --object-format={hash_name}"
    shell(
        tmp_path,
        f"{init} --bare shop.git; git -C shop.git config receive.advertisePushOptions true;"
        f"{init} work; cd work; git remote add origin {remote.url};"
        "mkdir -p src .github/workflows; seq 2000 >src/tax.py; echo on >.github/workflows/test.yml;"
        "c Start; git push -q origin main",
    )
    return lambda line, **more: shell(tmp_path / "work", line, **more)


@pytest.fixture
def run(tmp_path, remote):
    return start(tmp_path, remote)


def last(remote):
    (ref,) = remote.pushes[-1]["refs"]
    return ref


def subjects(ref):
    return [commit["subject"] for commit in ref["commits"]]


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_a_push_names_its_commits_and_files(tmp_path, remote, hash_name):
    run = start(tmp_path, remote, hash_name)
    first = last(remote)
    assert (first["created"], first["forced"], first["builds_on"]) == (True, False, [])
    assert first["ci_files"] == [".github/workflows/test.yml"]

    run("echo 1 >>src/tax.py; c One; echo 2 >>src/tax.py; echo >new; c 'Twö'; git push origin main")
    ref = last(remote)
    assert [ref["new"], ref["old"]] == run("git rev-parse HEAD HEAD~2").stdout.split()
    assert (ref["commit_count"], subjects(ref)) == (2, ["Twö", "One"])
    assert (ref["files"], ref["ci_files"], ref["builds_on"]) == (["new", "src/tax.py"], [], [])
    assert not (ref["forced"] or ref["created"] or ref["deleted"])
    assert remote.outcomes == [True, True]


def test_a_no_is_printed_and_a_retry_has_the_same_params_however_it_is_packed(run, remote):
    remote.note = "Denied by kim:\nnot on a Friday"
    run("for n in 1 2 3; do echo $n >>src/tax.py; c $n; done")
    for packing in ("", "-c pack.window=0 -c pack.compression=0", "-c pack.threads=1"):
        refused = run(f"git {packing} push -q origin main", check=False)
        assert refused.returncode == 1
        assert "remote: not on a Friday" in refused.stderr
    assert remote.pushes[1] == remote.pushes[2] == remote.pushes[3]
    assert remote.outcomes[1:] == [False] * 3


def test_only_a_push_that_may_drop_commits_is_forced(run, remote):
    run("git switch -qc fix; echo >fix; c Fix; git push origin fix")
    run("git switch -q main; echo >up; c Upstream; git push origin main")
    upstream = last(remote)["new"]
    run("git switch -q fix; git merge -q main -m Merge; git push origin fix")
    merge = last(remote)
    assert (merge["forced"], subjects(merge), merge["builds_on"]) == (False, ["Merge"], [upstream])

    run("git push --force origin HEAD:refs/heads/copy")
    assert (last(remote)["forced"], last(remote)["builds_on"]) == (False, [merge["new"]])
    run("git commit -q --amend -m Again; git push --force origin fix")
    assert last(remote)["forced"]
    run("git push origin :fix")
    assert [last(remote)[key] for key in ("deleted", "forced", "new")] == [True, False, ZERO]


def test_an_earlier_push_can_prove_that_a_later_one_only_adds(run, remote):
    run("git switch -qc fix; for n in 1 2 3; do echo >$n; c $n; done; git push origin fix")
    run("git push origin fix~1:main")
    assert (last(remote)["forced"], last(remote)["commit_count"]) == (False, 0)
    run("git push --force origin fix~2:main")
    assert last(remote)["forced"]
    remote.earlier = Ancestry()
    run("git push origin fix:main")
    assert last(remote)["forced"]


def test_tags_options_and_several_refs_are_all_told(run, remote):
    run("echo >a; c A; git tag -am 'Release 1' v1; git push --atomic -o ci.skip origin main v1")
    push = remote.pushes[-1]
    main, tag = push["refs"]
    assert (push["options"], push["atomic"]) == (["ci.skip"], True)
    assert (tag["name"], tag["tag_subject"]) == ("refs/tags/v1", "Release 1")
    assert subjects(main) == subjects(tag) == ["A"]
    run("git tag light; git push origin light; echo >b; c B; git tag -f light")
    run("git push -f origin light")
    assert last(remote)["forced"]


def test_a_shallow_clone_with_a_submodule_pushes(run, remote):
    run("echo >a; c A; git push origin main; git clone -q --depth 1 file://$PWD ../shallow")
    run(
        f"cd ../shallow; git update-index --add --cacheinfo 160000,{'2' * 40},lib; echo >b;"
        f"git add b; git commit -qm B; git push {remote.url} main"
    )
    assert (last(remote)["forced"], subjects(last(remote))) == (False, ["B"])


def test_ci_files_that_change_unseen_still_change_the_digest(run, remote):
    run("mkdir -p docs/workflows; echo evil >docs/workflows/x.yml; c Docs; git push origin main")
    assert last(remote)["ci_digest"] == remote.pushes[0]["refs"][0]["ci_digest"]
    run("git rm -qr .github; git mv docs .github; c Move; git push origin main")
    assert last(remote)["ci_digest"] != remote.pushes[0]["refs"][0]["ci_digest"]


def test_removed_and_moved_files_show_where_the_pack_tells(run, remote):
    run("echo >a; c A; git mv a b; git rm -qr .github; c B; git push origin main")
    assert last(remote)["files"] == [".github/", "a", "b"]
    assert last(remote)["ci_files"] == [".github/"]


def test_git_prints_why_a_push_cannot_be_read_and_a_remote_no_is_no_success(run, remote):
    refused = run("git push origin $(echo x | git hash-object -w --stdin):refs/x/y", check=False)
    assert refused.returncode == 1
    assert "Commit it, and push the commit." in refused.stderr
    run("git -C ../shop.git config receive.denyDeletes true")
    run("git push origin :main main:refs/heads/other", check=False)
    assert remote.outcomes == [True, False]


def test_git_is_not_offered_signed_pushes(run):
    run("git -C ../shop.git config receive.certNonceSeed seed; echo >a; c A")
    assert "not support --signed" in run("git push --signed origin main", check=False).stderr
