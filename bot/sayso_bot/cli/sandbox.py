"""`saysod sandbox`."""

import asyncio
import signal
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from sayso_adapters.linux.sandbox import Sandbox
from sayso_bot.cli.common import with_gate
from sayso_bot.cli.principals import principal_named
from sayso_bot.home.opening import OpenHome
from sayso_bot.sandbox.planning import plan
from sayso_bot.sandbox.relay import relaying
from sayso_config.privilege import as_root
from sayso_gate import auth


@click.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--workdir",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The only folder that the command can change. It starts there.",
)
@click.option("--env", "variables", multiple=True, metavar="NAME", help="Pass this variable in.")
@with_gate
async def sandbox(
    opened: OpenHome, name: str, command: tuple[str, ...], workdir: Path, variables: tuple[str, ...]
) -> None:
    """Run a command confined as an agent, and exit as it did. Put -- before the command."""
    agent, server = principal_named(opened, name), opened.config.server
    certificate = server.tls_cert and opened.home.path / server.tls_cert
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    # Not in TMPDIR: no work folder can hold /tmp, so no other sandbox can reach this socket.
    with as_root(), TemporaryDirectory(prefix="sayso-sandbox-", dir="/tmp") as private:
        socket = Path(private, "gate.sock")
        planned = plan(opened, agent, workdir, variables, socket)
        key = await opened.gate.run(auth.issue_key, agent, confined=True)
        try:
            async with relaying(socket, server.local_url, certificate, key):
                status = await _run(Sandbox(planned), command, signals)
        finally:
            await opened.gate.run(auth.revoke_keys, auth.hash_secret(key)[:12])
    raise click.exceptions.Exit(status)


async def _run(box: Sandbox, command: Sequence[str], signals: asyncio.Queue[int]) -> int:
    process = box.start(command)
    ended = asyncio.create_task(asyncio.to_thread(process.wait))
    signalled = asyncio.create_task(signals.get())
    try:
        await asyncio.wait((ended, signalled), return_when=asyncio.FIRST_COMPLETED)
    finally:
        process.kill()
    status = await ended
    if signalled.done():
        return 128 + signalled.result()
    signalled.cancel()
    return status if status >= 0 else 128 - status
