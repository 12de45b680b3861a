"""Mail to addresses that an agent proposes, through a relay on loopback that needs no login."""

import asyncio
from email import message_from_bytes, policy

import aiohttp
import pytest
from aiosmtpd.smtp import SMTP

from sayso_config.errors import ConfigError
from tests.inbox.conftest import Browser, link_for
from tests.link.destination import SENDER, Destination
from tests.link.sending import send, start, switch_on
from tests.link.test_mail import Postbox
from tests.support.certificates import server_context
from tests.support.saysod import saysod_beside

LETTER = """
from = "me@home.test"
to = { param = "to", patterns = ["*@work.test", "*@*.school.test", "Kim@Club.test"] }
cc = { param = "cc", patterns = ["*@*"] }
in_reply_to = "{in_reply_to}"
references = "{references}"
"""
HELLO = {"to": "kim@work.test", "subject": "Hello", "text": "Hi."}


class Relay(Postbox):
    async def start(self, more="", tls=None):
        self.server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(self, hostname="relay", tls_context=tls), "127.0.0.1"
        )
        port = self.server.sockets[0].getsockname()[1]
        security = f'ca_file = "{self.ca_file}"' if tls else 'tls = "none"'
        table = f'type = "mail"\nhost = "127.0.0.1"\nport = {port}\n{security}\n{LETTER}{more}'
        await start(self.world, table, "unused")
        return self.world

    async def ask(self, editable=False, **params):
        return await self.world.mailer.ask("send.out", HELLO | params, editable=editable)

    async def card(self, **params):
        return (await self.world.owner.get(await self.ask(**params), card="true"))["card"]

    async def send(self, **params):
        return await send(self.world, **HELLO | params)

    def last(self):
        return message_from_bytes(self.mails[-1].content, policy=policy.compat32)


@pytest.fixture
async def relay(blank, tmp_path):
    relay = Relay(blank, tmp_path / "ca.pem")
    yield relay
    relay.server.close()


@pytest.mark.parametrize("has_tls", [True, False])
async def test_a_mail_reaches_exactly_the_proposed_addresses(relay, has_tls):
    world = await relay.start(tls=server_context(relay.ca_file) if has_tls else None)
    to = ["O'Neil+x@WORK.test", "kim@club.test", "a.b@c.d.school.test"]
    assert (await relay.send(to=to, cc=["bo@any.test", "kim@club.test"]))["status"] == "sent"
    assert relay.mails[0].rcpt_tos == ["O'Neil+x@work.test", *to[1:], "bo@any.test"]
    assert relay.last()["Cc"] == "bo@any.test, kim@club.test"
    assert (await saysod_beside(world, "doctor")).exit_code == 0


async def test_whatever_could_lead_elsewhere_is_refused_before_anyone_is_asked(relay):
    world = await relay.start()
    outside = ["eve@evil.test", "eve@work.test.evil.test", "eve@evilwork.test", "eve@w0rk.test"]
    outside += ["eve@a.work.test", "eve@school.test", "eve@evilschool.test", "eve@club.test"]
    malformed = [
        *["kim@w\u043erk.test", "kim@wor\u212a.test", "kim@work\u3002test", "k\u200bim@work.test"],
        *["Kim <kim@work.test>", "kim@work.test <eve@evil.test>", "(eve@evil.test)kim@work.test"],
        *[f"eve@evil.test{between}kim@work.test" for between in (",", ", ", ";", " ", ":")],
        *["kim@work.test\r\nBcc: eve@evil.test", "kim@work.test\n", "kim@work.test\0"],
        *["eve%evil.test@work.test", "evil.test!eve@work.test", '"eve@evil.test"@work.test'],
        *["eve@evil.test@work.test", "=?utf-8?q?eve=40evil.test?=@work.test", "|sh@work.test"],
        *["kim@work.test.", "kim@[127.0.0.1]", "kim@127.0.0.1", "root@localhost", "*@work.test"],
        *[
            "-f@work.test",
            "@work.test",
            "k" * 10**6 + "@work.test",
            7,
            True,
            {"a": "kim@work.test"},
        ],
        *[[["kim@work.test"]], ["kim@work.test", ""], [f"k{n}@work.test" for n in range(21)]],
    ]
    for to in [*outside, *malformed, ["kim@work.test", "eve@evil.test"], [], "", None]:
        assert (await relay.ask(to=to)).refusal == (422, "invalid"), to
    for cc in malformed:
        assert (await relay.ask(cc=cc)).refusal == (422, "invalid"), cc
    assert (await world.owner.call("GET", "/v1/requests"))["items"] == []


async def test_only_a_human_approves_it_and_only_for_once(relay):
    rule = '[[policies]]\naction = "send.out"\nthen = "allow"\nwhen = { to = "kim@work.test" }\n'
    world = await relay.start(rule)
    request = await world.mailer.ask("SEND.Out", HELLO)
    assert request["status"] == "pending"
    assert "grant" not in (await world.owner.get(request, card="true"))["card"]["choices"]
    assert (await world.owner.approve(request, grant_seconds=60)).refusal == (403, "forbidden")
    assert (await world.reviewer.approve(request)).refusal == (403, "forbidden")
    assert (await world.reviewer.call("GET", "/v1/requests"))["items"] == []
    assert "proposed recipients" in (await saysod_beside(world, "check")).output


async def test_an_address_is_flagged_until_a_mail_has_gone_to_it(relay):
    world = await relay.start('[retention]\nparams = "1s"\n')
    await world.owner.deny(await relay.ask(text="denied"))
    relay.verdict = "554 no"
    await relay.send(text="failed")
    assert (await relay.card())["warnings"] == ["First-time address: kim@work.test."]
    relay.verdict = "250 taken"
    await relay.send(text="sent")
    await world.advance(days=30)
    await world.service.erase_old()
    await world.restart()
    assert (await relay.card(to="KIM@Work.test"))["warnings"] == []
    card = await relay.card(to=["kim@work.test", "kin@work.test"], cc="kim@xn--wrk-sed.test")
    assert card["warnings"] == [
        "2 first-time addresses: kin@work.test, kim@xn--wrk-sed.test.",
        "An address's domain has letters that may look like others.",
    ]
    assert "kin@work.test\n  Cc: kim@xn--wrk-sed.test\n  Subject: Hello" in card["text"]


async def test_retention_erases_the_address_in_a_warning(relay):
    world = await relay.start('[retention]\nparams = "1s"\n')
    request = await relay.ask()
    await world.owner.deny(request)
    await world.advance(days=1)
    await world.service.erase_old()
    assert "kim" not in str((await world.owner.get(request, card="true")).body)


async def test_an_approvers_edit_is_held_to_the_patterns(relay):
    world = await relay.start()
    request = await relay.ask(editable=True, cc="eve@evil.test")
    refused = await world.owner.approve(request, params=HELLO | {"to": "eve@evil.test"})
    assert refused.refusal == (422, "invalid")
    typed = {"params.to": "ana@work.test, bo@work.test", "params.cc": ""}
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        inbox = await Browser(http).sign_in(await link_for(world))
        await inbox.answer(request, "approve", **typed)
    await world.settle()
    assert [mail.rcpt_tos for mail in relay.mails] == [["ana@work.test", "bo@work.test"]]
    assert (await relay.card(to="ana@work.test"))["warnings"] == []
    assert (await relay.card())["warnings"] == ["First-time address: kim@work.test."]


async def test_a_reply_carries_the_headers_that_thread_it(relay):
    await relay.start()
    first = (await relay.send())["result"]["message_id"]
    assert (relay.last()["Message-ID"], relay.last()["In-Reply-To"]) == (first, None)
    theirs = "AM0PR07MB" + "A1=+" * 25 + "@mail.work.test"  # longer than a line
    await relay.send(subject="Re: Hello", in_reply_to=theirs, references=first)
    assert relay.last()["In-Reply-To"] == f"<{theirs}>"
    assert relay.last()["References"].split() == [first, f"<{theirs}>"]
    assert (await relay.ask(references="<1@b.test><2@b.test>")).status == 201
    for bad in (
        "<a@b>\r\nBcc: eve@evil.test",
        "<a@b>,<c@d>",
        "no id",
        "<=?utf-8?q?a?=@b>",
        ["a@b"],
    ):
        assert (await relay.ask(in_reply_to=bad)).refusal == (422, "invalid")
        assert (await relay.ask(references=bad)).refusal == (422, "invalid")


async def test_a_reply_can_keep_a_subject_in_any_language(relay):
    await relay.start()
    for subject in ("Re: Facture\u00a0: 12", "Re:\u3000請求書", "Re: می\u200cروم 👩\u200d💻"):
        await relay.send(subject=subject)
        read = message_from_bytes(relay.mails[-1].content, policy=policy.default)
        assert read["Subject"] == subject
    for subject in ("a\u2028Bcc: eve@evil.test", "a\u202eb", "=?utf-8?q?a=0ABcc:?="):
        assert (await relay.ask(subject=subject)).refusal == (422, "invalid")


async def test_the_agent_and_the_approver_hear_of_a_refused_recipient(relay):
    world = await relay.start()
    relay.refusals = {"gone@work.test": "550 no such user"}
    request = await relay.ask(cc="gone@work.test")
    await world.owner.approve(request)
    await world.settle()
    sent = await world.owner.get(request, card="true")
    assert sent["delivery"]["result"]["refused"] == ["gone@work.test"]
    assert sent["card"]["status_line"].endswith("Sent. The mail server refused 1 of 2 recipients.")
    assert "gone@" not in str(await world.audit("send.sent"))


async def test_a_mail_by_http_is_held_to_the_same_and_may_need_no_credential(blank):
    with Destination() as server:
        target = f'[targets.out]\ntype = "http"\nurl = "{server.up().url}"\n[targets.out.mail]'
        allow = '[[policies]]\naction = "send.out"\nthen = "allow"\n'
        world = await blank.start(SENDER + allow + target + LETTER)
        await switch_on(world)
        assert (await world.mailer.ask("send.out", HELLO))["status"] == "pending"
        assert (await send(world, **HELLO, cc="bo@any.test"))["status"] == "sent"
    [received] = server.received
    assert "Authorization" not in received.headers
    assert message_from_bytes(received.body)["Cc"] == "bo@any.test"


async def test_a_send_that_an_earlier_release_queued_still_reads_the_same(blank):
    target = '[targets.out]\ntype = "http"\nurl = "https://mail.test"\ntoken = "env:T"\n'
    world = await blank.start(target + 'mail = { from = "me@home.test", to = "kim@work.test" }')
    # Before each attempt, this is compared with what was stored at the ask.
    preview = world.service.gate.rules.targets["out"].preview({"subject": "Hello", "text": "Hi."})
    assert preview["mail"] == HELLO | {"sender": "me@home.test"}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        *(
            (f'to = {{ param = "to", patterns = ["{pattern}"] }}', "write each pattern like")
            for pattern in ("*", "work.test", "*@*work.test", "*@work.*", "*@w?rk.test", "a%*@b.c")
        ),
        ('to = "{to}"', "patterns"),
        ('to = "a@b.test"\nusername = "me"', "both `username` and `password`"),
        ('to = "a@b.test"\ntls = "none"', "unsafe_plain_smtp"),
        (
            'to = "a@b.test"\ntls = "none"\nusername = "me"\npassword = "env:P"',
            "never goes without",
        ),
    ],
)
async def test_a_target_that_would_be_too_open_stops_the_start(blank, lines, cause):
    table = '[targets.out]\ntype = "mail"\nhost = "mail.test"\nfrom = "me@home.test"\n'
    with pytest.raises(ConfigError, match=cause):
        await blank.start(table + lines)
