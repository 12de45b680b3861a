"""Pushes that real git would never make."""

import contextlib
import random
import tracemalloc
from io import BytesIO

import pytest
from dulwich.protocol import pkt_line, pkt_seq

from sayso_adapters.door.git import (
    advertisement_for_client,
    limits,
    read_push,
    refusal_for,
    succeeded,
)
from sayso_gate.action import Action
from sayso_gate.errors import Refusal
from tests.door.pushing import OLD, ZERO, Forged, entry
from tests.hostile.fuzzing import EFFORT

DELETE = f"{OLD} {ZERO} refs/heads/main".encode()


@pytest.fixture
def forged():
    return Forged()


def described(body):
    return read_push(BytesIO(body)).params()["refs"][0]


def why_refused(body):
    with pytest.raises(Refusal) as refusal:
        read_push(BytesIO(body))
    assert refusal.value.code == "invalid"
    return refusal.value.detail


@pytest.mark.parametrize("body", [b"0000", pkt_seq(f"shallow {OLD}\n".encode())])
def test_a_body_that_updates_no_ref_is_no_push(body):
    assert read_push(BytesIO(body)) is None


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b"", "cut short"),
        (b"0000secret", "more bytes"),
        (pkt_seq(DELETE) + Forged().pack(), "more bytes"),
        (pkt_line(DELETE) + b"0001", "wrongly framed"),
        (pkt_line(DELETE) + b"0004", "wrongly framed"),
        (pkt_seq(DELETE, DELETE), "one ref twice"),
        (pkt_seq(DELETE, DELETE + b"2\0push-options"), "not a ref name"),
        (pkt_seq(DELETE + b"/../x"), "not a ref name"),
        (pkt_seq(DELETE + b"\xff"), "UTF-8"),
        (pkt_seq(DELETE + b"\0agent=x\tpush-options"), "unknown capability"),
        (pkt_seq(DELETE + b"\0object-format=sha1 object-format=sha256"), "capability twice"),
        (pkt_seq(DELETE + b"\0push-options") + pkt_seq(b"a\0b"), "makes no sense"),
        (pkt_seq(b"push-cert\0report-status"), "--no-signed"),
        (pkt_seq(f"{OLD} {OLD} refs/heads/main".encode()), "pack is missing"),
        (pkt_seq(*(DELETE + b"%d" % n for n in range(501))), "500 refs"),
        (pkt_seq(*[DELETE + b"x" * 60_000] * 20), "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_odd_commands_are_refused(body, why):
    assert why in why_refused(body)


def test_a_pack_must_be_whole_and_alone(forged):
    body = forged.body(forged.change(OLD))
    assert not described(body)["forced"]
    assert "more bytes" in why_refused(body + b"x")
    assert "checksum" in why_refused(body[:-1] + bytes([body[-1] ^ 1]))
    assert "cut short" in why_refused(body[:-25])


def test_nothing_rides_along_unseen(forged):
    secret = forged.add("blob", b"secret")
    assert "none of its refs reach" in why_refused(forged.body(forged.change(OLD)))
    forged.entries[1:] = []
    as_submodule = forged.commit(forged.tree(("160000 lib", secret)), OLD)
    assert "none of its refs reach" in why_refused(forged.body(as_submodule))
    forged.entries[1:] = []
    assert "used as a commit" in why_refused(forged.body(forged.change(OLD, secret)))


def test_commits_behind_a_false_old_commit_are_shown(forged):
    secret = forged.change()
    assert described(forged.body(forged.change(secret), old=secret))["commit_count"] == 2


def test_a_parent_line_that_git_ignores_proves_nothing(forged):
    assert described(forged.body(forged.change(rest=f"parent {OLD}\n\nA change")))["forced"]


def test_history_that_the_remote_may_cut_off_proves_nothing(forged):
    tip = forged.change(OLD)
    assert described(pkt_line(f"shallow {tip}".encode()) + forged.body(tip))["forced"]


@pytest.mark.parametrize("names", [["a", "a"], ["x/../.github"], [".."]])
def test_a_tree_cannot_hide_a_path(forged, names):
    blob = forged.add("blob", b"text")
    tree = forged.tree(*((f"100644 {name}", blob) for name in names))
    assert "no file name" in why_refused(forged.body(forged.commit(tree, OLD)))


def test_a_thin_pack_is_refused_with_the_fix(forged):
    forged.delta(OLD, 1, 1, b"\x01x")
    assert "--no-thin" in why_refused(forged.body(OLD))


@pytest.mark.parametrize(
    ("size", "steps"), [(4, b"\x91\x02\x04"), (1, b"\x00"), (3, b"\x03x"), (1, b"\x90\x04")]
)
def test_a_delta_cannot_reach_past_its_base_or_its_size(forged, size, steps):
    forged.delta(forged.add("blob", b"text"), 4, size, steps)
    assert "well-formed" in why_refused(forged.body(OLD))


def test_bombs_are_refused_before_they_are_built(forged):
    head = pkt_seq(f"{OLD} {OLD} refs/heads/main".encode())
    assert "250,000 objects" in why_refused(head + b"PACK\0\0\0\2\xff\xff\xff\xff")
    forged.entries = [entry(3, b"x", size=1 << 40)]
    assert "1,024 MiB once unpacked" in why_refused(forged.body(OLD))
    forged.entries = [entry(3, bytes(1 << 20), size=1)]
    assert "size that it declares" in why_refused(forged.body(OLD))
    forged.entries = [entry(2, b"x", size=9 << 20)]
    assert "8 MiB" in why_refused(forged.body(OLD))
    forged.entries = []
    base = forged.add("blob", bytes(1 << 16))
    for _ in range(20):
        forged.delta(base, 1 << 16, 1 << 26, b"\x80" * 1024)
    assert "1,024 MiB once unpacked" in why_refused(forged.body(OLD))


def test_a_delta_cannot_take_endless_small_steps(forged, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DELTA_STEPS", 1000)
    forged.delta(forged.add("blob", b"text"), 4, 1001, b"\x90\x01" * 1001)
    assert "1,000 delta instructions" in why_refused(forged.body(OLD))


def test_a_few_trees_cannot_stand_for_a_billion_files(forged, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHANGED_PATHS", 1000)
    tree = forged.tree(("100644 a", forged.add("blob", b"text")))
    for _ in range(9):
        tree = forged.tree(*((f"40000 {n}", tree) for n in range(10)))
    assert "1,000 changes" in why_refused(forged.body(forged.commit(tree, OLD)))


def test_large_files_and_their_deltas_are_never_held_in_memory(forged):
    size = 16 << 20
    base = forged.add("blob", bytes(size))
    forged.delta(base, size, size + 1, b"\x80" * 256 + b"\x01x")
    changed = Forged().add("blob", bytes(size) + b"x")
    body = forged.body(forged.commit(forged.tree(("100644 a", base), ("100644 b", changed)), OLD))
    tracemalloc.start()
    ref = described(body)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert ref["files"] == ["a", "b"]
    assert peak < 2 << 20


def test_the_most_refs_still_make_an_action(forged):
    tip = forged.commit(forged.tree(("100644 .travis.yml", forged.add("blob", b"x"))), OLD)
    lines = (f"{ZERO} {tip} refs/tags/{n}".encode() for n in range(limits.MAX_REFS))
    params = read_push(BytesIO(pkt_seq(*lines) + forged.pack())).params()
    assert len(Action.of("git.push", params).params["refs"]) == limits.MAX_REFS


def test_a_client_without_side_bands_gets_the_note_as_the_reason():
    push = read_push(BytesIO(pkt_seq(DELETE + b"\0report-status")))
    assert b"ng refs/heads/main Not now, sorry\n" in refusal_for(push, "Not now,\nsorry")
    assert succeeded(push, pkt_seq(b"unpack ok\n", b"ok refs/heads/main\n"))
    assert not succeeded(push, b"<html>")


def mutated(dice, data):
    at = dice.randrange(len(data))
    return data[:at] + dice.randbytes(dice.randrange(3)) + data[at + dice.randrange(3) :]


def test_damage_anywhere_gives_a_description_or_a_refusal():
    dice = random.Random(1)

    class Damaged(Forged):
        """Damages objects before they are hashed, so that checksums do not stop them."""

        def add(self, kind, content):
            return super().add(kind, mutated(dice, content) if dice.random() < 0.1 else content)

    read = 0
    for _ in range(600 * EFFORT):
        forged = Damaged()
        tip = forged.change(forged.change(OLD))
        tip = forged.add("tag", f"object {tip}\ntype commit\n\nA tag".encode())
        if dice.random() < 0.2:
            forged.delta(forged.add("blob", b"base"), 4, 3, mutated(dice, b"\x91\x01\x02\x01x"))
        if dice.random() < 0.2:
            forged.entries[0] = mutated(dice, forged.entries[0])
        body = mutated(dice, forged.body(tip)) if dice.random() < 0.4 else forged.body(tip)
        advertisement_for_client(b"0005#0000" + body)
        with contextlib.suppress(Refusal):
            push = read_push(BytesIO(body))
            Action.of("git.push", push.params())
            assert not succeeded(push, body)
            read += 1
    assert read > 100
