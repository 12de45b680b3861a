"""On every channel, a person gets the morning report, with the offers worth taking."""

from datetime import UTC, datetime

from sayso_gate.morning.report import MorningReport, Section
from tests.contract.conftest import eventually
from tests.support.door_session import AGENTS, DoorSession


async def test_the_report_arrives_and_names_the_offer_that_would_have_saved_most(unstarted):
    channel, world = unstarted, unstarted.world
    world.clock.now = datetime.now(UTC).replace(hour=6, minute=50)
    owner = '[principals.owner]\nreport_at = "07:00"\ntimezone = "UTC"\n'
    people = channel.people().replace('"cap-approve"', '"cap-approve", "cap-admin"')
    await world.start(AGENTS, people.replace("[principals.owner]\n", owner))
    await channel.driver.ready(world)
    await world.settle()
    session = await DoorSession.open(world)
    for _ in range(3):
        request = await session.push()
        await world.owner.approve(request)
        assert await session.goes_out(request)
    await world.advance(minutes=10)

    async def reports():
        return [each for each in await channel.driver.showing("owner") if "Morning" in each.text]

    [report] = await eventually(reports)
    assert "coder in shop: 3 calls (git.push 3)" in report.text and not report.buttons
    assert f"2 fewer: {request['offers'][0]['text']}" in report.text


def test_a_report_too_full_for_a_line_in_each_section_still_has_lines_in_the_first():
    sections = [Section(f"Title {number}", [f"{number}" * 110] * 6, 40) for number in range(8)]
    report = MorningReport("Morning report", datetime.now(UTC), sections)
    text = report.text(lambda title, lines: f"{title}\n{lines}", lambda text: len(text) <= 800)
    assert len(text) <= 800 and text.count(": 40") == 8
    assert [f"{number}" * 110 in text for number in range(8)] == [True] * 5 + [False] * 3
