"""docs/guides/mail.md, as a reader follows it, with an SMTP server on loopback."""

import json
import re
from asyncio import get_running_loop, to_thread
from email import message_from_bytes

import aiohttp
import pytest
from aiosmtpd.smtp import SMTP

from tests.inbox.conftest import Browser
from tests.link.test_mail import PASSWORD, Postbox
from tests.support.certificates import server_context
from tests.support.guides import Guide, Shell, succeeded
from tests.support.process import UUID, eventually, listening

pytestmark = [pytest.mark.real, pytest.mark.filterwarnings("ignore:Session.login_data")]


@pytest.fixture
async def postbox(tmp_path):
    postbox = Postbox(None, tmp_path / "ca.pem")
    options = {"tls_context": server_context(postbox.ca_file), "require_starttls": True}
    options |= {"hostname": "postbox", "authenticator": postbox.check, "auth_required": True}
    async with await get_running_loop().create_server(
        lambda: SMTP(postbox, **options), "127.0.0.1"
    ) as server:
        postbox.port = server.sockets[0].getsockname()[1]
        yield postbox


async def approve(inbox, asking):
    """Returns the card's page, and what the assistant's command printed."""
    found = await to_thread(next, filter(None, map(UUID.search, asking.stderr)))
    page = (await inbox.get(f"requests/{found[0]}")).text
    digest = re.search(r'name="digest" value="(\w+)"', page)[1]
    await inbox.answer({"id": found[0], "digest": digest}, "approve")
    return page, json.loads(await to_thread(succeeded, asking))


async def test_the_guide_leads_to_a_mail_and_a_reply(postbox, tmp_path):
    swaps = {"smtp.example.org": "127.0.0.1", "587": str(postbox.port)}
    with (
        Guide("mail.md", swaps) as guide,
        Shell(tmp_path / "ana", SSL_CERT_FILE=postbox.ca_file) as ana,
        Shell(tmp_path / "ana") as assistant,
    ):
        ana.run(guide.sh("init"))
        port = ana.use_a_free_port()
        ana.add_to_config(guide.toml())
        ana.run(guide.sh("secret set"), stdin=PASSWORD)
        succeeded(ana.start_and_agree(guide.sh("consent")))
        ana.start(guide.sh("serve"))
        eventually(lambda: listening("127.0.0.1", port))
        assistant.run(ana.run(guide.sh("agent add")))
        assert "target mail" in await to_thread(ana.run, guide.sh("doctor"))

        asking = assistant.start(guide.sh("sayso ask"))
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
            inbox = await Browser(http).sign_in(ana.run(guide.sh("login")).strip())
            assert postbox.mails == []
            first_card, result = await approve(inbox, asking)
            second_card, _ = await approve(inbox, assistant.start(guide.sh("in_reply_to")))
        refused = assistant.start(guide.sh("eve@")).finish()

    assert "First-time address: kim@example.net." in first_card
    assert "First-time address: bo@example.org." in second_card
    assert refused.returncode and "takes only *@example.org or kim@example.net" in refused.stderr
    recipients = [mail.rcpt_tos for mail in postbox.mails]
    assert recipients == [["kim@example.net"], ["kim@example.net", "bo@example.org"]]
    first, reply = (message_from_bytes(mail.content) for mail in postbox.mails)
    assert result == {"message_id": first["Message-ID"]}
    assert reply["In-Reply-To"] == reply["References"] == "<12@example.net>"
