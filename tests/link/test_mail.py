"""A mail target, against an SMTP server on loopback."""

import asyncio
from email import message_from_bytes, policy

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from tests.link.sending import send, start
from tests.support.certificates import FLAWS, server_context
from tests.support.saysod import saysod_beside

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")

PASSWORD = "only-for-tests"


class Postbox:
    def __init__(self, world, ca_file):
        self.world, self.ca_file = world, ca_file
        self.logins, self.mails = [], []
        self.refusals = {}  # by recipient
        self.verdict = "250 taken"  # None hangs up instead

    async def start(self, tls="starttls", flaw=None, **login):
        context = server_context(self.ca_file, flaw)
        options = {"hostname": "postbox", "authenticator": self.check, "auth_require_tls": False}
        if tls == "starttls" and context:
            options |= {"tls_context": context, "require_starttls": True}
        self.server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(self, **options), "127.0.0.1", ssl=context if tls == "implicit" else None
        )
        table = f"""
            type = "mail"
            host = "127.0.0.1"
            port = {self.server.sockets[0].getsockname()[1]}
            tls = "{tls}"
            ca_file = "{self.ca_file}"
            username = "gate"
            password = "secret:out"
            from = "gate@home.test"
            to = "ana@home.test, bo@home.test"
        """
        await start(self.world, table, login.get("password", PASSWORD))

    async def send(self, text="hello"):
        return await send(self.world, subject="Grüße", text=text)

    def check(self, server, session, envelope, mechanism, login):
        self.logins.append(login)
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 fine")

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(envelope)
        if self.verdict is None:
            server.transport.abort()
        return self.verdict or "250 unheard"


@pytest.fixture
async def postbox(blank, tmp_path):
    postbox = Postbox(blank, tmp_path / "ca.pem")
    yield postbox
    postbox.server.close()


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
async def test_a_mail_arrives_as_written_and_only_at_the_targets_addresses(postbox, tls):
    await postbox.start(tls)
    text = "Bcc: eve@evil.test\n.\nRCPT TO:<eve@evil.test>\nnaïve " + "x" * 2000
    assert (await postbox.send(text))["status"] == "sent"
    [envelope] = postbox.mails
    mail = message_from_bytes(envelope.content, policy=policy.default)
    assert envelope.rcpt_tos == ["ana@home.test", "bo@home.test"]
    assert (mail["Subject"], mail["Bcc"]) == ("Grüße", None)
    assert mail.get_content().splitlines() == text.splitlines()


@pytest.mark.parametrize(
    ("tls", "flaw"),
    [*(("starttls", flaw) for flaw in FLAWS), ("implicit", "untrusted"), ("implicit", "no TLS")],
)
async def test_without_verified_tls_nothing_leaves_and_the_cause_is_named(postbox, tls, flaw):
    await postbox.start(tls, flaw=flaw)
    cause = "offers no TLS" if (tls, flaw) == ("starttls", "no TLS") else FLAWS[flaw]
    delivery, doctor = await postbox.send(), await saysod_beside(postbox.world, "doctor")
    assert delivery["status"] == "blocked" and cause in delivery["detail"]
    assert doctor.exit_code == 1 and cause in doctor.stdout
    assert postbox.logins == postbox.mails == []


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@pytest.mark.usefixtures("strict_python")
async def test_a_ca_with_no_key_usage_passes_the_doctor_and_a_send(postbox, tls):
    await postbox.start(tls)
    assert (await saysod_beside(postbox.world, "doctor")).exit_code == 0
    assert postbox.logins == postbox.mails == []
    assert (await postbox.send())["status"] == "sent"


async def test_a_wrong_password_fails_the_send(postbox):
    await postbox.start(password="not-the-password")
    assert ((await postbox.send())["status"], postbox.mails) == ("failed", [])


async def test_a_mail_server_that_is_down_is_waited_for(postbox):
    await postbox.start()
    postbox.server.close()
    assert (await postbox.send())["status"] == "queued"


async def test_a_refused_recipient_is_reported_and_the_others_get_the_mail(postbox):
    await postbox.start()
    postbox.refusals = {"ana@home.test": "550 ana has left"}
    delivery = await postbox.send()
    assert (delivery["status"], postbox.mails[0].rcpt_tos) == ("sent", ["bo@home.test"])
    assert delivery["detail"] == "The mail server refused 1 of 2 recipients."


@pytest.mark.parametrize(("answer", "status"), [("550 no", "failed"), ("450 later", "queued")])
async def test_a_mail_that_no_recipient_takes_is_not_sent(postbox, answer, status):
    await postbox.start()
    postbox.refusals = {"ana@home.test": "550 no", "bo@home.test": answer}
    assert ((await postbox.send())["status"], postbox.mails) == (status, [])


@pytest.mark.parametrize(
    ("verdict", "status", "tries"),
    [("451 GOSSIP", "queued", 2), ("554 GOSSIP", "failed", 1), (None, "unknown", 1)],
)
async def test_a_mail_is_repeated_only_if_the_server_asked_for_it(postbox, verdict, status, tries):
    await postbox.start()
    postbox.verdict = verdict
    delivery = await postbox.send()
    await postbox.world.advance(minutes=1)
    assert (delivery["status"], len(postbox.mails)) == (status, tries)
    assert "GOSSIP" not in str(delivery)
    [identity] = {message_from_bytes(each.content)["Message-ID"] for each in postbox.mails}
    assert identity.endswith("@home.test>")
