"""A gate with every channel and every type of target, each on a loopback server of its own."""

import asyncio
import socket
import ssl
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from unittest.mock import patch

import tomlkit
import trustme
from aiosmtpd.smtp import SMTP, AuthResult
from yarl import URL

from tests.link.destination import Destination
from tests.support.discord import TOKEN, Discord
from tests.support.process import TIMEOUT, free_port
from tests.support.saysod import saysod_beside
from tests.upgrade.phones import HomeAssistant, Ntfy

OWNER, SECOND, STRANGER = "111", "112", "222"
NEWS = "900000000000000004"
SECRET = "only-for-tests"
TARGETS = ("status", "news", "family", "list", "letter")


async def until(probe):
    async with asyncio.timeout(TIMEOUT):
        while not (found := await probe()):
            await asyncio.sleep(0.01)
    return found


def _redirected(ports):
    """Consent is to a target as it is written, port and all, so the connections move instead."""
    connect = socket.socket.connect

    def redirect(self, address):
        if self.family == socket.AF_UNIX:
            return connect(self, address)
        host, port = address
        return connect(self, (host, ports.get(port, port)))

    return patch.object(socket.socket, "connect", redirect)


class Scene:
    def __init__(self, world):
        self.world, self.mails = world, []

    async def start_servers(self, stack):
        self.discord = await stack.enter_async_context(Discord(self.world.clock))
        self.discord.channels[NEWS] = "news"
        self.ntfy = await stack.enter_async_context(Ntfy())
        self.home_assistant = await stack.enter_async_context(HomeAssistant())
        self.http = stack.enter_context(Destination()).up()
        mail = await stack.enter_async_context(await self._mail_server())
        ports = {
            101: URL(self.discord.api_url).port,
            102: self.ntfy.port,
            103: self.home_assistant.port,
            104: self.http.server_port,
            105: mail.sockets[0].getsockname()[1],
        }
        stack.enter_context(_redirected(ports))

    async def _mail_server(self):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.world.home.path.mkdir(mode=0o700, exist_ok=True)
        authority.cert_pem.write_to_path(self.world.home.path / "mail-ca.pem")

        def check(_server, _session, _envelope, _mechanism, login):
            return AuthResult(success=login.password.decode() == SECRET, handled=False)

        return await asyncio.get_running_loop().create_server(
            lambda: SMTP(self, hostname="postbox", authenticator=check, auth_require_tls=False),
            "127.0.0.1",
            ssl=context,
        )

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(envelope)
        return "250 taken"

    def create_home(self):
        home = self.world.home
        home.create()
        home.config_file.write_text(Path(__file__).with_name("sayso.toml").read_text())
        self.connect_discord()
        for channel in ("discord", "ntfy", "home_assistant"):
            (home.path / f"{channel}.key").touch(mode=0o600)
            (home.path / f"{channel}.key").write_text(TOKEN)

    def connect_discord(self):
        listen = f"127.0.0.1:{free_port()}"
        self.discord.endpoint = f"http://{listen}/interactions"
        config = tomlkit.parse(self.world.home.config_file.read_text())
        config["channels"]["discord"].update(listen=listen, public_key=self.discord.public_key)
        self.world.home.config_file.write_text(tomlkit.dumps(config))

    async def saysod(self, *words, stdin=None):
        done = await saysod_beside(self.world, *map(str, words), stdin=stdin)
        assert done.exit_code == 0, done.output
        return done.stdout

    async def slash(self, verb, user, **options):
        await self.discord.until(lambda: self.discord.commands)
        return await self.discord.command(f"/sayso {verb}", user, **options)

    async def ended(self, request):
        """The request as its agent sees it, once it is decided and no longer queued."""

        async def probe():
            await self.world.settle()
            found = await self.world.builder.get(request)
            is_queued = (found["delivery"] or {}).get("status") == "queued"
            return found["status"] != "pending" and not is_queued and found

        return await until(probe)


@asynccontextmanager
async def scene_around(world):
    async with AsyncExitStack() as stack:
        scene = Scene(world)
        await scene.start_servers(stack)
        stack.push_async_callback(world.stop)
        yield scene
