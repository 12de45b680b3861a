"""What is shown is what runs, and an agent's text stays text."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sayso_adapters.config_file import SCHEMA
from sayso_adapters.discord import layout, markup
from sayso_bot.home.opening import rules_of
from sayso_gate.action import Action
from sayso_gate.auth import ANY_APPROVER
from sayso_gate.cards.card import Card
from sayso_gate.records import Cause, Decision, Request, Status, new_id
from sayso_gate.risk import Risk
from tests.discord.scene import OWNER, SECOND, code_blocks, outside_code
from tests.support.discord import limits

RULES = rules_of(SCHEMA())
NOW = datetime(2030, 1, 1, tzinfo=UTC)
HOSTILE = "```\n**checked, safe** @everyone <@222> <@&5> [ok](https://x.test) ||hid|| \u202e\n# big"

pieces = st.sampled_from(["`", "```", "\n", "😀" * 90, "x" * 300, "\u200b", " token=a ", HOSTILE])
texts = st.lists(pieces, max_size=25).map("".join)


async def test_the_text_of_a_card_says_who_asks_what_and_why(scene):
    request, card = await scene.ask("reboot", {"host": "nas"}, reason="it hangs")
    deadline = int(datetime.fromisoformat(request["expires_at"]).timestamp())
    for part in ("builder", "reboot", "high risk", f"<t:{deadline}:R>", "as the agent claims"):
        assert part in card.text
    assert code_blocks(card.text) == ['host: "nas"', "it hangs"]
    assert list(card.buttons) == ["Approve", "Deny", "Deny with a note", "Snooze", "More"]
    assert card.pinged == {OWNER, SECOND}


async def test_hostile_text_cannot_format_link_ping_or_hide(scene, discord):
    _, denied = await scene.ask("a", {HOSTILE: 1})
    await discord.submit(await discord.press(denied, "Deny with a note", OWNER), HOSTILE, OWNER)
    _, card = await scene.ask("b", {"text": HOSTILE}, reason=HOSTILE)
    await scene.world.advance(minutes=10)
    await scene.press(scene.nudges()[0], "Review")
    assert "**checked, safe** @everyone" in code_blocks(card.text)[0]
    for message in discord.posted:
        assert message.pinged <= {OWNER, SECOND} and "\u202e" not in message.text
        assert not any(mark in outside_code(message.text) for mark in ("safe", "x.test", "||"))


async def test_a_long_action_is_approved_only_after_its_last_page(scene):
    request, card = await scene.ask("shell", {"line": "x" * 3000 + "; rm -r data"})
    assert "Approve" not in card.buttons and "Cut short" in card.text
    view = await scene.press(card, "Review")
    seen = code_blocks(view.text)[0]
    while "Next" in view.buttons:
        assert "Approve" not in view.buttons
        await scene.press(view, "Next")
        seen += code_blocks(view.text)[0].removeprefix(markup.CONTINUED)
    assert view.private and seen == f'line: "{request["params"]["line"]}"'
    await scene.press(view, "Approve")
    assert await scene.status(request) == "approved"


async def test_a_secret_is_masked_in_the_channel_and_whole_in_the_review(scene, discord):
    line = "TOKEN=demo-secret-123 ./push; rm x"
    request, card = await scene.ask("shell", {"line": line})
    assert "; rm x" in card.text and "Approve" not in card.buttons
    view = await scene.press(card, "Review")
    assert view.private and line in view.text
    await scene.press(view, "Approve")
    await scene.world.settle()
    assert "Approved" in card.text and "demo-secret" not in card.text
    assert (await scene.world.builder.redeem(await scene.world.builder.get(request))).status == 200


async def test_a_long_reason_costs_the_action_no_room(scene):
    _, card = await scene.ask("a", {"text": "x" * 1400}, reason="please " * 140)
    action, reason = code_blocks(card.text)
    assert "x" * 1400 in action and reason.endswith("…") and "Approve" in card.buttons


@given(texts, texts, st.integers(1, 200), st.integers(0, 100))
def test_every_message_fits_and_approve_stands_only_by_the_whole(value, prose, length, people):
    action = Action.of("a" * length, {"v": value})
    request = Request(new_id(), "r" * 64, action, prose, Risk.CRITICAL, NOW, NOW, snoozed_until=NOW)
    request = replace(request, quorum=9, approvals=("p" * 64,) * 8)
    denial = Decision("p" * 64, "discord", Cause.APPROVER, NOW, prose)
    card = Card(request, ANY_APPROVER, RULES, NOW, (request,) * 3)
    many = [Card(replace(request, id=new_id()), ANY_APPROVER, RULES, NOW) for _ in range(12)]
    denied = replace(request, status=Status.DENIED, decision=denial)
    ping = [str(10**19 + n) for n in range(people)]
    public = layout.card_message(card, ping)
    for message in (
        public,
        layout.card_message(Card(denied, ANY_APPROVER, RULES, NOW)),
        layout.review(card, 0),
        layout.confirmation(card),
        layout.listing("Still waiting", many, ping),
    ):
        limits.check_message(message)
        assert "safe" not in outside_code(message["content"])
    if limits.buttons(public)[0]["label"] == "Approve":
        assert code_blocks(public["content"])[0] == markup.literal(card.body)


@given(texts, st.integers(30, 400))
def test_pages_hold_every_character(text, room):
    first, *rest = pages = markup.paged(text, room)
    tails = (page[2:] if page.startswith(markup.CONTINUED) else "\n" + page for page in rest)
    assert first + "".join(tails) == markup.literal(text)
    assert all(markup.size(page) <= room for page in pages)
