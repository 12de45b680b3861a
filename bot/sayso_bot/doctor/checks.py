"""Examines an install."""

import asyncio
import stat
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import chain

from aiohttp import ClientSession

from sayso_adapters.channels.base import ChannelContext
from sayso_adapters.finding import Finding
from sayso_adapters.network.session import outbound_session
from sayso_adapters.registry import make_channels
from sayso_adapters.store.clock import SLACK
from sayso_adapters.store.damage import damaged_rows
from sayso_adapters.store.engine import StoreError
from sayso_bot.doctor.authority import examine_authority
from sayso_bot.doctor.hooks import examine_hooks
from sayso_bot.doctor.keys import examine_keys
from sayso_bot.doctor.sites import examine_site
from sayso_bot.doctor.targets import examine_senders, examine_target
from sayso_bot.doctor.webhooks import examine_webhook
from sayso_bot.home.folder import Home
from sayso_bot.home.host import TRIAL_NOTICE, runs_as_a_person
from sayso_bot.home.opening import OpenHome, open_home
from sayso_bot.runtime.clock import last_seen
from sayso_config import lint
from sayso_config.errors import ConfigError
from sayso_gate.audit import BrokenChain, verify
from sayso_gate.outbox.destinations import channel_of
from sayso_gate.outbox.progress import PROBLEM
from sayso_gate.records import Freeze, StoredValue


async def examine(home: Home) -> list[Finding]:
    findings: list[Finding] = []
    try:
        async with open_home(home) as opened, outbound_session() as http:
            findings += [*_config(opened), *_files(home), *_host(home), *examine_authority(opened)]
            findings += await _store(opened)
            findings += await examine_keys(opened)
            findings += await _channels(opened, http)
            findings += await _each(examine_target, opened.config.targets, opened, http)
            findings += examine_senders(opened.config)
            findings += await _each(examine_site, opened.config.sites, opened, http)
            findings += await _each(examine_webhook, opened.config.webhooks, opened, http)
    except ConfigError as error:
        fix = "correct that, then run `saysod check`"
        findings += [Finding("config", line, fix) for line in str(error).splitlines()]
    except StoreError as error:
        findings.append(Finding("store", str(error), "mend the cause, or restore a backup"))
    return [*findings, *examine_hooks()]


async def _each(
    examine_one: Callable[[OpenHome, str, ClientSession], Awaitable[list[Finding]]],
    names: Iterable[str],
    opened: OpenHome,
    http: ClientSession,
) -> list[Finding]:
    """All at once, since each may have to wait for a server."""
    found = await asyncio.gather(*(examine_one(opened, name, http) for name in names))
    return list(chain.from_iterable(found))


def _config(opened: OpenHome) -> Iterator[Finding]:
    yield Finding("config", f"{opened.home.config_file} is valid")
    for warning in lint.warnings(opened.config):
        yield Finding("config", warning, f"edit {opened.home.config_file}")


def _files(home: Home) -> Iterator[Finding]:
    paths = [home.path, *(path for path in home.path.iterdir() if path.suffix in (".key", ".db"))]
    exposed = [path for path in paths if path.stat().st_mode & (stat.S_IRWXO | stat.S_IWGRP)]
    for path in exposed:
        yield Finding("files", f"others can reach {path}", f"chmod go-rwx {path}")
    if not exposed:
        yield Finding("files", "the home, its keys and its store are private")
    for path in sorted([*home.path.glob("*.format-*.backup"), *home.path.glob("before-restore-*")]):
        kept = "is an old copy of the store, from which nothing is ever erased"
        yield Finding("files", f"{path} {kept}; delete it once you no longer need it")


def _host(home: Home) -> Iterator[Finding]:
    pid = home.serving_pid()
    yield Finding("service", f"running as process {pid}" if pid else "not running")
    if runs_as_a_person():
        yield Finding("host", TRIAL_NOTICE)


async def _store(opened: OpenHome) -> list[Finding]:
    if rows := await damaged_rows(opened.store.engine):
        fix = "restore a backup, or stop the service and delete that row"
        return [Finding("store", f"this row is damaged: {row}", fix) for row in rows]
    try:
        head = await verify(opened.store.history.audit())
    except BrokenChain as broken:
        return [Finding("store", str(broken), "compare it with a backup or an audit export")]
    findings = [Finding("store", f"the audit chain is whole, with {head.seq} entries")]
    latest = await last_seen(opened.store)
    if latest and latest > opened.store.now() + SLACK:
        detail = f"it is behind the last time on record, {latest:%Y-%m-%d %H:%M:%S} UTC"
        findings.append(Finding("clock", detail, "set the clock, and turn on time sync"))
    else:
        findings.append(Finding("clock", "it is not behind the audit log"))
    for freeze in await opened.store.state.all(Freeze):
        findings.append(Finding("freeze", f"{freeze.by} froze {freeze.scope}", "saysod thaw"))
    return findings


async def _channels(opened: OpenHome, http: ClientSession) -> list[Finding]:
    findings = []
    channels = make_channels(ChannelContext(opened.gate, opened.config, opened.secrets, http))
    for kind, channel in channels.items():
        try:
            findings += await channel.examine()
        except ConfigError as error:
            findings.append(Finding(kind, "its token is missing", str(error)))
    for stored in await opened.store.state.all(StoredValue):
        destination = stored.name.removeprefix(PROBLEM)
        if destination != stored.name and channel_of(destination) in channels:
            fix = "see the findings above; this clears with the next card that goes out"
            findings.append(Finding(destination, f"the last message failed: {stored.value}", fix))
    return findings or [Finding("channels", "none is on; `saysod setup --help` lists them")]
