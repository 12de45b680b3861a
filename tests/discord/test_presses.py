"""Who can decide with a button, and what each button does."""

import asyncio
import json

import pytest
from nacl.signing import SigningKey

from sayso_adapters.discord import handler
from sayso_config.errors import ConfigError
from tests.discord.scene import BUILDER, OWNER, PEOPLE, SECOND, STRANGER, settings
from tests.support.discord import CHANNEL

PING = b'{"type": 1}'


async def test_only_a_fresh_signature_from_discord_is_heard(scene, discord):
    request, card = await scene.ask()
    for signing in ({"key": SigningKey.generate()}, {"age": 301}, {"age": -301}):
        press = await discord.deliver(discord.pressing(card, "Approve", OWNER), **signing)
        assert press.status == 401
    assert await scene.status(request) == "pending"
    await discord.deliver(discord.pressing(card, "Approve", OWNER), age=300)
    assert await scene.status(request) == "approved"


async def test_a_ping_is_answered_only_when_its_own_bytes_are_signed(scene, discord):
    good = discord.sign(PING)
    assert await discord.send(PING, good) == (200, {"type": 1})
    assert (await discord.send(b'{"type":1}', good))[0] == 401
    for signature in ("", "zz", "ab"):
        assert (await discord.send(PING, good | {"X-Signature-Ed25519": signature}))[0] == 401
    assert (await discord.send(PING, {}))[0] == 401


async def test_a_signed_body_that_is_no_interaction_gets_400(scene, discord):
    bodies = [b"", b"[]", b'{"type": 3}', b"[" * 5000]
    assert [(await discord.send(body, discord.sign(body)))[0] for body in bodies] == [400] * 4


async def test_strangers_and_the_requester_are_refused_in_private(scene):
    request, card = await scene.ask(params={"token": "demo-secret"})
    for user, why in ((STRANGER, "needs cap-approve"), (BUILDER, "its own request")):
        for label in card.buttons:
            reply = await scene.press(card, label, user)
            assert reply.private and why in reply.text and "demo-secret" not in reply.text
    assert await scene.status(request) == "pending"
    refused = {entry["actor"] for entry in await scene.world.audit("refused")}
    assert refused == {f"discord:{STRANGER}", "builder"}
    await scene.press(card, "Deny")
    assert await scene.status(request) == "denied"


async def test_a_press_must_come_from_this_application_and_this_card(scene, discord):
    request, card = await scene.ask()
    foreign = discord.pressing(card, "Approve", OWNER)
    foreign.payload["application_id"] = "5"
    assert "another application" in (await discord.deliver(foreign)).reply.text
    copy = discord.create(CHANNEL, card.body)
    assert "not that request's card" in (await scene.press(copy, "Approve")).text
    assert await scene.status(request) == "pending"


async def test_a_button_approves_only_the_digest_that_it_was_shown_with(stage, discord):
    scene = await stage.start("[actions.deploy]\nquorum = 2\n")
    request, card = await scene.ask(editable=True)
    stale = discord.pressing(card, "Approve", OWNER)
    await scene.world.second.approve(request, params={"app": "db"})
    assert "not the action that you were shown" in (await discord.deliver(stale)).reply.text
    assert await scene.status(request) == "pending"


async def test_a_card_works_until_its_deadline_and_then_says_that_it_expired(scene, discord):
    _, early = await scene.ask("a")
    request, card = await scene.ask("b")
    await scene.world.advance(minutes=59)
    assert "Approved by owner" in (await scene.press(early, "Approve")).text
    scene.world.clock.move(minutes=1)
    assert "already expired" in (await scene.press(card, "Approve")).text
    await scene.world.settle()
    assert await scene.status(request) == "expired"
    assert "Expired" in card.text and list(card.buttons) == ["Lift wall"]


async def test_later_taps_are_told_who_decided(scene, discord):
    _, card = await scene.ask()
    labels = ("Approve", "Approve", "Deny", "Deny with a note")
    taps = [discord.pressing(card, label, OWNER) for label in labels]
    _, *later = [(await discord.deliver(tap)).reply.text for tap in taps]
    assert later == ["Too late: this request is already approved by owner."] * 3
    assert len(await scene.world.audit("request.approved")) == 1


async def test_a_press_and_an_api_answer_together_have_one_winner(scene):
    request, card = await scene.ask()
    reply, denial = await asyncio.gather(
        scene.press(card, "Approve"), scene.world.second.deny(request)
    )
    assert ("Too late" in reply.text, denial.status) in ((True, 200), (False, 409))


async def test_a_note_reaches_the_agent_and_the_wall_can_be_lifted(scene, discord):
    request, card = await scene.ask()
    form = await discord.press(card, "Deny with a note", OWNER)
    assert await scene.status(request) == "pending"
    await discord.submit(form, "use staging", OWNER)
    walled = await scene.world.builder.ask()
    assert (walled.outcome, walled["decision"]["note"]) == (("denied", "wall"), "use staging")
    assert "lifted" in (await scene.press(card, "Lift wall")).text
    again, new_card = await scene.ask()
    assert again["status"] == "pending" and card.buttons == {}
    assert "Recently denied (1)" in new_card.text


async def test_critical_needs_a_second_press(scene):
    request, card = await scene.ask(risk="critical")
    question = await scene.press(card, "Approve")
    assert question.private and 'app: "web"' in question.text
    assert await scene.status(request) == "pending"
    await scene.press(question, "Confirm")
    await scene.world.settle()
    assert await scene.status(request) == "approved"
    assert card.buttons == question.buttons == {}


async def test_a_quorum_keeps_its_buttons_until_it_is_met(stage):
    scene = await stage.start("[actions.deploy]\nquorum = 2\n")
    _, card = await scene.ask()
    assert "1 of 2" in (await scene.press(card, "Approve")).text
    assert "Approved by owner and second" in (await scene.press(card, "Approve", SECOND)).text


async def test_a_replayed_press_does_not_act_twice(scene, discord):
    _, card = await scene.ask()
    body = json.dumps((await discord.press(card, "Snooze", OWNER)).payload).encode()
    assert (await discord.send(body, discord.sign(body)))[0] == 200
    assert len(await scene.world.audit("request.snoozed")) == 1


async def test_a_press_is_answered_while_the_outbox_hangs(scene, discord):
    request, card = await scene.ask()
    discord.accepting_posts.clear()
    await scene.world.builder.ask("another")
    await scene.press(card, "Approve")
    assert await scene.status(request) == "approved"
    discord.accepting_posts.set()


async def test_a_press_is_answered_while_the_store_hangs(scene, discord, monkeypatch):
    monkeypatch.setattr(handler, "PATIENCE", 0.01)
    _, card = await scene.ask()
    freed = asyncio.Event()
    hanging = asyncio.create_task(scene.world.service.gate.run(lambda tx: freed.wait()))
    reply = await scene.press(card, "Approve")
    freed.set()
    await hanging
    await discord.until(lambda: "Approved by owner" in reply.text)
    assert reply.private


async def test_a_role_that_was_taken_away_counts_at_once(scene):
    _, card = await scene.ask()
    demoted = PEOPLE.replace(f'roles = ["approver"]\ndiscord = "{OWNER}"', f'discord = "{OWNER}"')
    await scene.world.reload(scene.settings, base=demoted)
    assert "which owner lacks" in (await scene.press(card, "Approve")).text


async def test_discord_with_no_approver_does_not_start(blank, discord, tmp_path):
    with pytest.raises(ConfigError, match=r"set principals\.NAME\.discord"):
        await blank.start(settings(discord, tmp_path / "token"))
