"""What ntfy and Home Assistant both promise, on an Android phone."""

from datetime import UTC, datetime
from hashlib import sha256

import pytest

from tests.contract.conftest import eventually
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on

pytestmark = pytest.mark.real

CRITICAL = '[actions.deploy]\nrisk = "critical"'
END = "DROP TABLE"


@pytest.fixture(params=["ntfy", "home_assistant"])
def driver(request):
    return request.getfixturevalue(f"{request.param}_driver")


async def sees(channel, words):
    async def found():
        await channel.world.settle()
        return [shown for shown in await channel.driver.showing("owner") if words in shown.text]

    return (await eventually(found))[-1]


async def status(channel, request):
    return (await channel.world.builder.get(request))["status"]


async def test_an_action_that_the_phone_would_cut_has_no_approve(channel):
    for number, filler in enumerate(
        ["x" * 2000, "\n" * 75, "a\n" * 12, "W" * 300, "語" * 200, "😀" * 200, "\ufdfd" * 30]
    ):
        await channel.world.builder.ask(f"sql{number}", {"query": filler + END}, "W" * 100)
        card = await sees(channel, f"builder · sql{number}")
        assert "Approve" not in card.buttons and "Deny" in card.buttons
        assert "Too long to show here. Approve it where" in card.drawn


async def test_wherever_approve_appears_the_end_of_the_action_is_drawn(channel):
    offered = []
    for words in range(40, 120, 10):
        params = {"query": "select " * words + END}
        await channel.world.builder.ask(f"sql{words}", params, "why " * 200)
        card = await sees(channel, f"builder · sql{words}")
        offered.append("Approve" in card.buttons)
        assert (END in card.drawn) == offered[-1]
    assert offered[0] and not offered[-1]


async def test_a_short_command_keeps_its_approve(channel):
    command = {
        "argv": ["git", "push"],
        "program": "/usr/bin/git",
        "cwd": "/home/sam/shop",
        "user": "sam",
        "env": {
            "PATH": "/home/sam/.local/bin:/usr/local/bin:/usr/bin:/bin",
            "HOME": "/home/sam",
            "LANG": "en_US.UTF-8",
            "TERM": "xterm-256color",
        },
        "files": [{"path": "/usr/bin/git", "sha256": "ab" * 32, "size": 3_713_416}],
    }
    _, card = await channel.ask("cmd", command)
    assert "Approve" in card.buttons
    assert "$ git push" in card.drawn


async def test_a_command_in_a_deep_folder_names_the_folder_once(channel):
    folder, text = "/srv" + "/checkouts" * 9, "#!/bin/sh\nmake\n"
    script = {"path": f"{folder}/go.sh", "sha256": sha256(text.encode()).hexdigest(), "size": 15}
    command = {
        "argv": ["./go.sh"],
        "program": script["path"],
        "cwd": folder,
        "user": "sam",
        "env": {"PATH": "/usr/bin:/bin", "A": "b C=d"},
        "files": [script | {"text": text}],
    }
    _, card = await channel.ask("cmd", command)
    assert "Approve" in card.buttons and card.drawn.count(folder) == 1
    assert "env: A='b C=d'\nprogram: ./go.sh\n│ #!/bin/sh\n│ make" in card.drawn


async def test_an_agents_text_stays_text_on_the_card_in_lists_and_in_outcomes(channel):
    text = r"a\nb\r<b>c</b>&lt;:x:"
    request, card = await channel.ask(params={"line": text}, reason=text)
    assert card.drawn.count(text) == 2
    await channel.ask("other")
    await channel.world.advance(minutes=10)
    assert text in (await sees(channel, "2 to look at")).drawn
    await channel.world.owner.deny(request)
    assert text in (await sees(channel, "Denied by owner")).drawn


async def test_indentation_survives_and_its_marks_cannot_be_forged(channel):
    _, card = await channel.ask(params={"code": "if a:\n    b()\n· •"})
    assert "│ if a:\n│ ····b()\n│ ⟦U+00B7⟧ ⟦U+2022⟧" in card.drawn


async def test_a_critical_yes_takes_approve_and_then_confirm(unstarted):
    channel = await unstarted.start(CRITICAL)
    request, card = await channel.ask()
    for _ in range(2):
        assert (await channel.press(card, "Approve"))["code"] == "confirmation_required"
    step = await sees(channel, "Confirm to approve")
    assert 'app: "web"' in step.drawn and await status(channel, request) == "pending"
    await channel.press(step, "Confirm")
    assert await status(channel, request) == "approved"
    await sees(channel, "Approved by owner")
    assert not await channel.with_button("Deny")


async def test_a_second_tap_in_the_same_place_never_confirms(unstarted):
    channel = await unstarted.start(CRITICAL)
    request, card = await channel.ask()
    await channel.press(card, "Approve")
    step = await sees(channel, "Confirm to approve")
    assert list(card.buttons) == ["Approve", "Deny"]
    assert list(step.buttons) == ["Not now", "Deny", "Confirm"]
    await channel.driver.press("owner", step, "Not now")

    async def card_is_back():
        return "Approve" in (await channel.driver.showing("owner"))[-1].buttons

    await eventually(card_is_back)
    assert await status(channel, request) == "pending"


async def test_approve_on_a_card_whose_risk_has_risen_is_told_so(unstarted):
    channel = await unstarted.start('[actions.deploy]\nrisk = "low"')
    request, card = await channel.ask()
    await channel.world.builder.ask(risk="high")
    assert (await channel.press(card, "Approve"))["code"] == "request_changed"
    await sees(channel, "Your Approve did not count. The request was edited, or its risk raised")
    await channel.press(await sees(channel, "High risk."), "Approve")
    assert await status(channel, request) == "approved"


async def test_the_title_names_the_action_and_the_time_is_the_readers(unstarted):
    people = unstarted.people().replace(
        "[principals.owner]", '[principals.owner]\ntimezone = "Asia/Tokyo"'
    )
    unstarted.world.clock.now = datetime.now(UTC).replace(hour=3, minute=0)
    await unstarted.world.start("", people)
    await unstarted.driver.ready(unstarted.world)
    call = {"input": {"command": "rm -r\tlogs"}, "cwd": "/srv/shop", "paths": []}
    _, card = await unstarted.ask("tool.Bash", call)
    assert card.text.split("\n")[0] == "builder · shop · run: rm -r logs"
    assert card.drawn.startswith("⚠ Deletes files.\n$ rm -r⇥logs\nin /srv/shop\n")
    assert "Expires at 13:00, in 1 h." in card.drawn and "Approve" in card.buttons


async def test_whoever_has_voted_is_not_alerted_again(unstarted):
    channel = await unstarted.start("[actions.deploy]\nquorum = 2")
    _, card = await channel.ask()
    assert not card.is_quiet
    await channel.press(card, "Approve")
    await channel.world.advance(minutes=10)
    assert (await sees(channel, "1 of 2 approvals")).is_quiet
    await channel.world.advance(minutes=10)
    await eventually(lambda: still_waiting(channel, "second"))
    assert not await still_waiting(channel, "owner")


async def still_waiting(channel, person):
    return [shown for shown in await channel.driver.showing(person) if "Still wait" in shown.text]


async def test_an_unknown_send_rings_and_can_be_marked_as_arrived(unstarted):
    with Destination() as destination:
        world = (await unstarted.start(SENDER + destination.up().target())).world
        await switch_on(world, status="only-for-tests")
        await unstarted.driver.ready(world)
        destination.answers.append(DROP)
        request = await world.mailer.ask("send.status", {"text": "hello"})
        await world.settle()
        await world.second.approve(request)
        unknown = await sees(unstarted, "Outcome unknown: mailer · send to status")
        assert list(unknown.buttons) == ["It arrived"] and not unknown.is_quiet
        await unstarted.driver.press("owner", unknown, "It arrived")
        await sees(unstarted, "owner says that it arrived.")
        assert len(destination.received) == 1 and not await unstarted.with_button("It arrived")
