"""The card of a push, from params that the door has read."""

from io import BytesIO

from dulwich.protocol import pkt_seq

from sayso_adapters.door.git import read_push
from sayso_gate.action import Action
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds.push import PushKind
from tests.door.pushing import OLD, ZERO, Forged

PLACE = {"host": "git.test", "port": 443, "url": "https://git.test/a/b.git", "repository": "a/b"}


def described(body):
    action = Action.of("git.push", PLACE | read_push(BytesIO(body)).params())
    return PushKind().describe(action, BodyWriter(None, False, False))


def test_a_long_push_counts_all_its_commits_and_names_the_newest():
    forged, tip = Forged(), OLD
    for number in range(1, 61):
        tip = forged.change(tip, rest=f"\nStep {number}\n")
    card = described(forged.body(tip))
    _, move, newest, *_, rest = card.lines
    assert card.subject == "60 commits to a/b, main"
    assert (move, newest) == (f"main: {OLD[:8]} → {tip[:8]}", f"  {tip[:8]} Step 60")
    assert rest == "  and 55 more commits"
    assert "Step 55;" in " ".join(card.remarks)


def test_every_ref_and_option_is_shown_and_none_can_pose_as_another():
    names = ["refs/heads/refs/notes/x", "refs/heads/v1", "refs/notes/x", "refs/tags/v1"]
    first, *others = (f"{OLD} {ZERO} {name}".encode() for name in names)
    card = described(pkt_seq(first + b"\0push-options", *others) + pkt_seq(b"ci.skip\r\x1b[2K"))
    _, *refs, option = card.lines
    assert [line.partition(":")[0] for line in refs] == [names[0], "v1", names[2], "tag v1"]
    assert option.startswith("Push option: ci.skip") and option.isprintable()
    assert card.warnings[0] == "Deletes 4 refs on the remote."
