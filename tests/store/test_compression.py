"""What is stored compressed reads, copies and proves the same as what is not."""

import zlib

import pytest

from sayso_adapters.store import audit_log
from sayso_adapters.store.compression import as_text
from sayso_bot.home.opening import open_home
from sayso_gate import audit
from sayso_gate.records import Request
from tests.support.saysod import saysod_beside
from tests.support.world import World

ALLOW = '[[policies]]\naction = "routine"\nthen = "allow"'
PARAMS = {"text": "Grüße \0 " * 50}


@pytest.fixture
async def packed(blank, monkeypatch):
    """The world, an allowed request, and the log as it was exported before it was packed."""
    world = await blank.start(ALLOW)
    requests = [await world.builder.ask("routine", PARAMS) for _ in range(5)]
    exported = (await saysod_beside(world, "audit", "export")).stdout
    monkeypatch.setattr(audit_log, "IN_A_BLOCK", 4)
    await world.service.tidy()
    [(rows,)] = await world.service.store.engine.scans.fetch("SELECT COUNT(*) FROM audit")
    assert 1 <= rows <= 4
    return world, requests[0], exported


async def test_a_packed_log_reads_the_same_from_any_entry(packed):
    world, _, exported = packed
    assert (await saysod_beside(world, "audit", "export")).stdout == exported
    history = world.service.store.history
    last = (await audit.verify(history.audit())).seq
    for after in range(last + 1):
        found = [entry.seq async for page in history.audit(after) for entry in page]
        assert found == list(range(after + 1, last + 1))


@pytest.mark.parametrize(
    ("tamper", "first_bad"),
    [
        (lambda block: zlib.compress(zlib.decompress(block).replace(b'q\\":6', b'q\\":9')), 6),
        (lambda block: block[:-9], 5),
    ],
    ids=["edited", "damaged"],
)
async def test_verify_names_the_first_bad_entry_of_a_block(packed, tamper, first_bad):
    store = packed[0].service.store
    async with store.engine.transaction() as writer:
        [(block,)] = await writer.fetch("SELECT entries FROM audit_blocks WHERE last_seq = 8")
        await writer.run(
            "UPDATE audit_blocks SET entries = ? WHERE last_seq = 8", [[tamper(block)]]
        )
    with pytest.raises(audit.BrokenChain, match=f"entry {first_bad} "):
        await audit.verify(store.history.audit())


async def test_a_backup_brings_back_what_was_compressed(packed, tmp_path):
    world, request, exported = packed
    assert (await saysod_beside(world, "backup", str(tmp_path / "backup"))).exit_code == 0
    other = World(tmp_path / "other")
    other.write(ALLOW)
    assert (await saysod_beside(other, "restore", str(tmp_path / "backup"))).exit_code == 0
    assert (await saysod_beside(other, "audit", "export")).stdout.startswith(exported)
    async with open_home(other.home) as home:
        assert (await home.store.state.get(Request, request["id"])).action.params == PARAMS


def test_a_body_that_was_once_stored_still_reads():
    stored = bytes.fromhex("78bb7e306b3aab262f946b011ce012bd")
    assert as_text(stored) == '{"reason":"A tool call from claude-code.","risk":"high"}'
    assert as_text(stored[:-1] + b"?") == ""
