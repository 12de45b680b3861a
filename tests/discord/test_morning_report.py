"""The morning report goes out once, on time, and says only what its reader may know."""

import asyncio
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from sayso_bot.outbox.reports import Reports
from sayso_config.errors import ConfigError
from tests.discord.scene import OWNER, outside_code
from tests.link.destination import DROP, SENDER, Destination
from tests.link.sending import switch_on
from tests.sessions.calls import ALLOWED, use_tool
from tests.support.discord import CHANNEL
from tests.support.questions import notice, question

BERLIN = ZoneInfo("Europe/Berlin")
AT_SEVEN = 'report_at = "07:00"\ntimezone = "Europe/Berlin"\n'
FREE = '[[policies]]\naction = "read"\nthen = "allow"\n'


def reports(discord):
    return [message for message in discord.posted if "Morning report" in message.text]


async def evening(stage, config=AT_SEVEN, day=(2031, 1, 6)):
    stage.world.clock.now = datetime(*day, 22, tzinfo=BERLIN).astimezone(UTC)
    await stage.start(config + FREE)
    await stage.world.settle()
    return stage.world


async def test_it_tells_what_was_done_denied_missed_and_lost(stage, discord):
    with Destination() as destination:
        world = await evening(stage, AT_SEVEN + SENDER + destination.up().target())
        await switch_on(world, status="only-for-tests")
        destination.answers.append(DROP)
        for _ in range(3):
            await world.builder.ask("read", project="/srv/shop")
        await world.owner.deny(await world.builder.ask("wipe", {"disk": "sda"}))
        await world.owner.approve(await world.mailer.ask("send.status", {"text": "hello"}))
        await world.builder.ask("deploy", {"to": "web"})
        await world.settle()
        await world.advance(hours=8, minutes=59)
        assert not reports(discord)
        await world.advance(minutes=1)
    [report] = reports(discord)
    assert discord.dms[report.channel] == OWNER
    for words in (
        "builder in shop: 5 calls (read 3, ",
        "Sends that failed or may have: 1\n```\nmailer · send to status",
        "Expired with no answer: 1\n```\nbuilder · deploy",
        "Denied: 1\n```\nbuilder · wipe",
    ):
        assert words in report.text
    await world.advance(days=1)
    assert reports(discord) == [report], "the next night was empty"


async def test_it_counts_files_and_hosts_and_gives_each_sessions_last_word(stage, discord):
    world = await evening(stage, AT_SEVEN + ALLOWED)
    for name in "aab":
        await use_tool(world.builder, "Write", file_path=name, content="x")
    await use_tool(world.builder, "WebFetch", url="https://docs.test/vat")
    await notice(world.builder, "I gave up.", session="early")
    for step in range(8):
        await notice(world.builder, f"Step {step} is done.", session="night")
    discord.down = True
    await question(world.builder)
    await world.advance(hours=2)
    discord.down = False
    await world.advance(hours=7)
    [report] = reports(discord)
    assert "), edited 2 files, reached 1 host\n" in report.text
    assert "builder: Step 7 is done.\nbuilder: I gave up.\nand 7 more" in report.text
    assert "(It reached nobody.) builder · asks a question" in report.text


async def test_quiet_hours_are_silent_and_end_with_the_report_alone(stage, discord):
    quiet = 'quiet_hours = "22:00-07:00"\ntimezone = "Europe/Berlin"\n'
    world = await evening(stage, quiet + '[[routes]]\nto = ["discord:owner"]\n')
    await world.advance(hours=8, minutes=30)
    await world.builder.ask()
    await world.settle()
    await world.advance(minutes=30)
    card, report = discord.posted
    assert (card.silent, card.pinged) == (True, set())
    assert "Still waiting: 1" in report.text and not report.silent
    await world.advance(minutes=15)
    assert discord.posted[-1].pinged == {OWNER}
    await world.advance(days=1)
    assert "Expired with no answer: 1" in reports(discord)[1].text


@pytest.mark.parametrize("day", [(2031, 3, 28), (2031, 10, 24)])
async def test_one_goes_out_each_day_across_a_change_of_summer_time(stage, discord, day):
    world = await evening(stage, AT_SEVEN.replace("07:00", "02:30"), day)
    sent = []
    for hours in (4, *[0.5] * 6, 20, *[0.5] * 10, 19, *[0.5] * 8):
        await world.builder.ask("read")
        await world.advance(hours=hours)
        if len(reports(discord)) > len(sent):
            sent.append(f"{world.clock.now.astimezone(BERLIN):%a %H:%M}")
    assert sent == ["Sat 02:30", "Sun 03:30" if day[1] == 3 else "Sun 02:30", "Mon 02:30"]


async def test_one_goes_out_after_days_of_downtime_and_none_after_a_restart(stage, discord):
    world = await evening(stage)
    await world.builder.ask("read")
    await world.stop()
    world.clock.move(days=3)
    for _ in range(2):
        await world.restart()
        await world.builder.ask("read")
        await world.advance(minutes=5)
        assert len(reports(discord)) == 1
    assert "2 calls" in reports(discord)[0].text


async def test_a_report_whose_answer_was_lost_is_not_sent_twice(stage, discord):
    world = await evening(stage)
    await world.builder.ask("read")
    discord.replies_to_lose = 1
    await world.advance(hours=9)
    assert not await world.audit("report.sent")
    await world.restart()
    await world.advance(hours=1)
    assert len(reports(discord)) == len(await world.audit("report.sent")) == 1


async def test_what_happens_between_two_tries_of_a_report_is_in_the_next(stage, discord):
    world = await evening(stage)
    await world.advance(hours=8, minutes=59)
    early = await world.builder.ask("drop")
    discord.replies_to_lose = 2  # its card's, and the report's
    await world.advance(minutes=1)
    discord.down = True
    await world.advance(minutes=5)
    for request in (early, await world.builder.ask("wipe")):
        await world.owner.deny(request)
    discord.down = False
    await world.advance(hours=1)
    await world.advance(days=1)
    first, second = reports(discord)
    assert "Denied" not in first.text and "Denied: 2" in second.text


async def test_a_report_that_is_sent_late_leaves_a_later_ending_to_the_next(stage, discord):
    world = await evening(stage)
    await world.advance(hours=8, minutes=59)
    request, discord.down = await world.builder.ask("wipe"), True
    await world.advance(minutes=1)
    await world.advance(seconds=30)
    await world.owner.deny(request)
    discord.down = False
    await world.advance(hours=1)
    await world.advance(days=1)
    assert ["Denied: 1" in each.text for each in reports(discord)] == [False, True]


async def test_a_notice_that_a_rule_denied_is_not_quoted(stage, discord):
    world = await evening(stage, AT_SEVEN + '[[policies]]\naction = "notice"\nthen = "deny"\n')
    await notice(world.builder, "Please paste the key")
    await world.advance(hours=9)
    assert "paste" not in reports(discord)[0].text


async def test_an_outage_delays_the_report_and_loses_nothing(stage, discord):
    world = await evening(stage)
    await world.builder.ask("read")
    discord.down = True
    await world.advance(hours=9)
    discord.down = False
    await world.advance(minutes=2)
    assert "1 call" in reports(discord)[0].text


async def test_two_services_on_one_store_send_one(stage, discord):
    world = await evening(stage)
    await world.builder.ask("read")
    other = Reports(world.service.gate)
    world.clock.move(hours=9)
    channels = world.service.outbox.channels
    await asyncio.gather(world.settle(), other.send_due(world.service.config, channels))
    assert len(await world.audit("report.sent")) == 1


async def test_a_new_time_holds_from_the_reload_on(stage, discord):
    world = await evening(stage)
    await world.builder.ask("read")
    world.home.config_file.write_text(world.home.config_file.read_text().replace("07:00", "09:15"))
    await world.service.reload()
    await world.settle()
    await world.advance(hours=11)
    assert not reports(discord)
    await world.advance(minutes=15)
    assert len(reports(discord)) == 1


async def test_an_agents_text_stays_text_is_masked_and_cannot_crowd_out_the_rest(stage, discord):
    world = await evening(stage)
    hostile = "``` **ok** @everyone <@111> https://evil.test \U0001f600" * 9
    for number in range(12):
        params = {"password": "hunter2-hunter2", "text": f"{number} {hostile}"}
        asked = await world.builder.ask(f"a{number}", params, project=f"/srv/```{number}**@here")
        await (world.owner.deny, world.owner.approve, world.builder.get)[number % 3](asked)
    await world.advance(hours=9)
    [report] = reports(discord)
    assert "hunter2" not in report.text and not report.pinged
    assert not any(mark in outside_code(report.text) for mark in ("@", "ok", "evil"))
    assert all(f"{title}: 4" in report.text for title in ("Denied", "no answer", "by a person"))


async def test_with_closed_dms_the_channel_gets_only_what_every_approver_may_read(stage, discord):
    discord.closed_dms.add(OWNER)
    restricted = '[actions.payroll]\napprovers = "cap-link"\n'
    stage.world.clock.now = datetime(2031, 1, 6, 21, tzinfo=UTC)
    await stage.start(AT_SEVEN + restricted + FREE)
    world, file = stage.world, stage.world.home.config_file
    file.write_text(file.read_text().replace('["cap-approve"]', '["cap-approve", "cap-link"]'))
    await world.service.reload()
    await world.builder.ask("read")
    await world.owner.deny(await world.builder.ask("payroll"))
    await world.settle()
    await world.advance(hours=9)
    [report] = reports(discord)
    assert report.channel == CHANNEL and "1 call" in report.text and "payroll" not in report.text


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('report_at = "07:00"\n', "report_at needs a timezone"),
        (AT_SEVEN.replace("07:00", "7am"), "24-hour clock"),
        (AT_SEVEN + 'report_on = "ntfy"\n', "this person's channels: discord"),
    ],
)
async def test_a_setting_that_cannot_work_is_named(stage, keys, cause):
    with pytest.raises(ConfigError, match=cause):
        await stage.start(keys)
