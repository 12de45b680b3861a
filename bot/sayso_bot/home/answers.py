"""Answers a verb's call from an open home, whether the service or the verb has opened it."""

import tomllib
from collections.abc import Iterator

from sayso_adapters.door.attachment import socket_address
from sayso_adapters.linux.sandbox import SandboxError
from sayso_bot.home import calls, stores
from sayso_bot.home.opening import OpenHome
from sayso_config.links import sign_in_link
from sayso_config.loading import read
from sayso_gate.approval import freezing
from sayso_gate.auth import THE_OPERATOR
from sayso_gate.permission import APPROVE, LINK, NETWORK
from sayso_gate.principal import Kind, Principal
from sayso_gate.records import EVERYONE, Freeze
from sayso_gate.rulebook import Rulebook


async def freeze_or_thaw(opened: OpenHome, call: calls.Freeze | calls.Thaw) -> calls.Frozen:
    if isinstance(call, calls.Freeze):
        await freezing.freeze_all(opened.gate, THE_OPERATOR, call.agent or EVERYONE)
    else:
        await opened.gate.act(freezing.thaw, THE_OPERATOR, call.agent)
    scopes = [record.scope for record in await opened.store.state.all(Freeze)]
    return calls.Frozen(["every agent" if scope == EVERYONE else scope for scope in scopes])


async def terms(opened: OpenHome, call: calls.AskTerms) -> calls.Terms:
    """The agent must be in the config."""
    config, rules, server = opened.config, opened.gate.rules, opened.config.server
    agent = rules.principals[call.agent]
    if agent.kind is Kind.HUMAN:
        raise SandboxError(
            f"`{agent.name}` is a human, and the command would act with their authority. "
            "Name an agent; `saysod agent add NAME` adds one."
        )
    people = human_approvers(rules)
    link = None
    if call.wants_sign_in_link and len(people) == 1:
        link = await sign_in_link(opened.gate, server, people[0], "saysod")
    settings = list(_strings(tomllib.loads(read(opened.home.config_file))))
    return calls.Terms(
        sandbox_socket=socket_address(opened.home.path, server.socket),
        local_url=server.local_url,
        certificate=str(server.tls_cert) if server.tls_cert else None,
        own_ports=[address.port for address in config.listeners],
        private_files=[*_own_files(opened), *_named_by("file:", settings)],
        private_variables=_named_by("env:", settings),
        site_hosts=[place for site in config.sites.values() for place in site.hosts],
        has_network=rules.permissions.holds(agent, NETWORK),
        has_link=LINK in agent.capabilities,
        os_user=agent.os_user,
        approvers=[each.name for each in people],
        channels=list(config.channels.switched_on),
        url=server.url,
        sign_in_link=link,
    )


def human_approvers(rules: Rulebook) -> list[Principal]:
    everyone = rules.principals.values()
    return [each for each in everyone if each.kind is Kind.HUMAN and APPROVE in each.capabilities]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _named_by(prefix: str, settings: list[str]) -> list[str]:
    return [text.removeprefix(prefix) for text in settings if text.startswith(prefix)]


def _own_files(opened: OpenHome) -> list[str]:
    server = opened.config.server
    named = (server.tls_cert, server.tls_key, server.socket)
    return [*stores.files_of(opened.home, opened.store_url), *map(str, filter(None, named))]
