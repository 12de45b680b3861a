"""The tables of sayso.toml. An omitted table takes its defaults."""

import hashlib
import json
import re
from datetime import time, timedelta
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, IPvAnyNetwork, model_validator

from sayso_config.budgets import BudgetConfig
from sayso_config.channels import Account, Channels
from sayso_config.conditions import When
from sayso_config.consenting import NeedsConsent
from sayso_config.projects import ProjectTable
from sayso_config.sites import DoorConfig, SiteTable
from sayso_config.targets.base import TargetTable
from sayso_config.values import (
    Address,
    AnyCase,
    Capability,
    Count,
    Delay,
    Duration,
    Hours,
    Listen,
    Name,
    Pattern,
    Table,
    TimeOfDay,
    Url,
    Zone,
    shaped,
)
from sayso_config.webhooks import WebhookTable
from sayso_gate.auth import OS
from sayso_gate.policy import Disposition
from sayso_gate.principal import Kind
from sayso_gate.risk import Risk
from sayso_gate.site import SITE_PREFIX, is_loopback

AnyRisk = Annotated[Risk, AnyCase]
OsUser = Annotated[str, shaped(r"[A-Za-z_][\w.-]{0,31}", "write the name of an OS user")]
CommandText = Annotated[
    str,
    shaped(r"""\s*[^\s;&|'"][^;&|'"]*""", "write one command, as words with spaces between them"),
]

A = TypeVar("A", bound=Account)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Server(Table):
    listen: Listen = Address("127.0.0.1", 8347)
    public_url: Url | None = None
    socket: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    unsafe_plain_http: bool = False

    @model_validator(mode="after")
    def _keys_never_travel_bare(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("set both tls_cert and tls_key, or neither")
        if not (is_loopback(self.listen.host) or self.tls_cert or self.unsafe_plain_http):
            raise ValueError(
                "listen is beyond loopback: set tls_cert and tls_key, or unsafe_plain_http = true"
            )
        return self

    @property
    def local_url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.listen.host, self.listen.host)
        return f"{'https' if self.tls_cert else 'http'}://{Address(host, self.listen.port)}"

    @property
    def url(self) -> str:
        return self.public_url or self.local_url


class StoreConfig(Table):
    url: Annotated[
        str,
        shaped(
            r"(sqlite|env|file):[^\x00\n]+|postgres(ql)?://(?!.*password=)([^:@]*@)?[^@]*",
            'write "sqlite:PATH", or env:NAME or file:PATH for a postgresql:// URL; '
            "an inline password (***) is refused",
        ),
    ] = "sqlite:sayso.db"

    @property
    def file(self) -> str | None:
        return self.url.removeprefix("sqlite:") if self.url.startswith("sqlite:") else None


class Retention(Table):
    params: Duration | None = None


class PermissionConfig(Table):
    backend: Annotated[Literal["roles", "os"], AnyCase] = "roles"


class Limits(Table):
    calls_per_minute: Count = 300
    pending_per_agent: Count = 20
    cards_per_hour: Count = 60
    notices_per_hour: Count = 30


class Tokens(Table):
    ttl: Duration = timedelta(minutes=10)


class Walls(Table):
    after_denial: Delay = timedelta(hours=1)
    after_expiry: Delay = timedelta(minutes=10)


class PrincipalConfig(Table):
    """`schema_with` gives it one more field for each channel."""

    kind: Annotated[Kind, AnyCase]
    roles: tuple[Name, ...] = ()
    os_user: OsUser | None = None
    quiet_hours: Hours | None = None
    timezone: Zone | None = None
    report_at: TimeOfDay | None = None
    report_on: Annotated[str, AnyCase] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.kind is Kind.EPHEMERAL and self.roles:
            raise ValueError("an ephemeral principal can hold no roles: remove them")
        if self.report_time and not isinstance(self.timezone, ZoneInfo):
            setting = "quiet_hours" if self.quiet_hours else "report_at"
            raise ValueError(f'{setting} needs a timezone, such as "Europe/Berlin"')
        if self.report_on and self.report_on not in self.accounts:
            theirs = ", ".join(self.accounts) or "none yet"
            raise ValueError(f"report_on must name one of this person's channels: {theirs}")
        return self

    @property
    def report_time(self) -> time | None:
        """When their morning report goes out."""
        return self.report_at or (self.quiet_hours[1] if self.quiet_hours else None)

    @property
    def accounts(self) -> dict[str, str | Account]:
        """Who this is on each channel."""
        return {
            key: value for key, value in self if value and key not in PrincipalConfig.model_fields
        }

    @property
    def external_ids(self) -> dict[str, str]:
        """What the kernel, and each channel's provider, knows them by."""
        return ({OS: self.os_user} if self.os_user else {}) | {
            kind: account if isinstance(account, str) else account.external_id
            for kind, account in self.accounts.items()
        }


class TierConfig(Table):
    ttl: Duration | None = None
    nudge: Duration | None = None
    require_signed: bool = False


class ActionConfig(Table):
    risk: AnyRisk | None = None
    ttl: Duration | None = None
    token_ttl: Duration | None = None
    requires: Capability | None = None
    approvers: Capability | None = None
    quorum: Annotated[Count, Field(ge=1)] = 1
    humans_only: bool = False


class Selecting(Table):
    action: Pattern | None = None
    risk: AnyRisk | None = None
    agent: Pattern | None = None


class PolicyConfig(Selecting):
    when: When = frozenset()
    digest: Annotated[str, shaped(r"[0-9a-f]{64}", "a digest is 64 hex digits"), AnyCase] | None = (
        None
    )
    command: Annotated[tuple[CommandText, ...], BeforeValidator(_listed), Field(min_length=1)] = ()
    options: frozenset[Annotated[str, shaped(r"--?[\w-]+", 'write one, such as "-n"')]] | None = (
        None
    )
    then: Annotated[Disposition, AnyCase]
    budget: BudgetConfig | None = None

    @model_validator(mode="after")
    def _only_an_allow_has_a_budget(self) -> Self:
        if self.budget and self.then is not Disposition.ALLOW:
            raise ValueError('a `budget` needs then = "allow"')
        return self

    @model_validator(mode="after")
    def _commands_have_their_tool(self) -> Self:
        if self.command and self.action is None:
            raise ValueError('`command` needs an `action`, such as "tool.Bash"')
        if self.options is not None and not self.command:
            raise ValueError("`options` needs a `command`")
        return self


class RouteConfig(Selecting):
    to: Annotated[tuple[str, ...], Field(min_length=1)]
    after: Delay = timedelta()


# As text, since Python would read a number, or even `false`, as an address.
_Range = Annotated[IPvAnyNetwork, BeforeValidator(str)]


class Network(Table):
    allow_private: tuple[_Range, ...] = ()
    deny: tuple[_Range, ...] = ()


class Config(Table):
    target_types: ClassVar[tuple[str, ...]] = ()

    server: Server = Server()
    store: StoreConfig = StoreConfig()
    permission: PermissionConfig = PermissionConfig()
    retention: Retention = Retention()
    limits: Limits = Limits()
    tokens: Tokens = Tokens()
    walls: Walls = Walls()
    roles: dict[Name, tuple[Capability, ...]] = Field(default_factory=dict)
    principals: dict[Name, PrincipalConfig] = Field(default_factory=dict)
    tiers: dict[AnyRisk, TierConfig] = Field(default_factory=dict)
    actions: dict[Pattern, ActionConfig] = Field(default_factory=dict)
    policies: tuple[PolicyConfig, ...] = ()
    projects: tuple[ProjectTable, ...] = ()
    routes: tuple[RouteConfig, ...] = ()
    channels: Channels = Channels()
    targets: dict[Name, TargetTable] = Field(default_factory=dict)
    sites: dict[Name, SiteTable] = Field(default_factory=dict)
    webhooks: dict[Name, WebhookTable] = Field(default_factory=dict)
    door: DoorConfig = DoorConfig()
    network: Network = Network()

    # A hash of what replicas must agree on, which is everything but their own addresses.
    fingerprint: str = Field("", exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _take_fingerprint(cls, tables: dict[str, object]) -> dict[str, object]:
        shared = {name: table for name, table in tables.items() if name not in ("server", "store")}
        text = re.sub(r'"listen": "[^"]*"', "", json.dumps(shared, sort_keys=True, default=str))
        return tables | {"fingerprint": hashlib.sha256(text.encode()).hexdigest()}

    def target(self, name: str) -> TargetTable:
        return next(target for key, target in self.targets.items() if key.lower() == name.lower())

    @property
    def needing_consent(self) -> dict[str, NeedsConsent]:
        """Each target and site, by the name that its consent is stored under."""
        targets = {name.lower(): target for name, target in self.targets.items()}
        return {**targets, **{SITE_PREFIX + name.lower(): s for name, s in self.sites.items()}}

    @property
    def listeners(self) -> list[Address]:
        """Every address that the service listens on."""
        channels = (value for each in self.channels.switched_on.values() for _, value in each)
        return [self.server.listen, *(each for each in channels if isinstance(each, Address))]

    def accounts(self, model: type[A]) -> dict[str, A]:
        """Each person's account of one type, by the person's name."""
        return {
            name: account
            for name, person in self.principals.items()
            for account in person.accounts.values()
            if isinstance(account, model)
        }

    def capabilities_of(self, name: str) -> frozenset[str]:
        return frozenset(cap for role in self.principals[name].roles for cap in self.roles[role])
