"""Changes users and groups, and keeps a root-owned record of what sayso made."""

import grp
import json
import os
import pwd
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sayso_adapters.linux.files import Entry
from sayso_config.errors import ConfigError

RECORD = Path("/var/lib/sayso-accounts.json")
_BEING_MADE = -1  # in place of an id


@dataclass(slots=True)
class Accounts:
    users: dict[str, int] = field(default_factory=dict)
    groups: dict[str, int] = field(default_factory=dict)
    members: set[tuple[str, str]] = field(default_factory=set)  # (user, group)


def existing() -> Accounts:
    groups = grp.getgrall()
    return Accounts(
        {user.pw_name: user.pw_uid for user in pwd.getpwall()},
        {group.gr_name: group.gr_gid for group in groups},
        {(user, group.gr_name) for group in groups for user in group.gr_mem},
    )


def created(host: Accounts) -> Accounts:
    """What the record lists and the host still has. A name with another id is someone else's."""
    try:
        status, record = RECORD.stat(), json.loads(RECORD.read_text())
        if status.st_uid != 0 or status.st_mode & 0o022:
            raise ValueError("someone other than root could have written it")
        users, groups = _same(record["users"], host.users), _same(record["groups"], host.groups)
        return Accounts(
            users,
            groups,
            {(user, group) for user, group in record["members"] if group in groups} & host.members,
        )
    except FileNotFoundError:
        return Accounts()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ConfigError(
            f"{RECORD} cannot be trusted: {error}. Restore it from a backup, as root with mode 644."
        ) from None


def _same(recorded: dict[str, int], there: dict[str, int]) -> dict[str, int]:
    return {name: id_ for name, id_ in there.items() if recorded.get(name) in (id_, _BEING_MADE)}


@contextmanager
def _making(name: str, *, is_user: bool) -> Iterator[None]:
    """The name is recorded first, so that a crash leaves no account that sayso would disown."""
    ours = created(existing())
    (ours.users if is_user else ours.groups)[name] = _BEING_MADE
    _save(ours)
    try:
        yield
    except ConfigError:
        del (ours.users if is_user else ours.groups)[name]
        _save(ours)
        raise
    _save(created(existing()))


@dataclass(frozen=True, slots=True)
class AddGroup:
    name: str

    def __str__(self) -> str:
        return f"create the group {self.name}"

    def apply(self) -> None:
        with _making(self.name, is_user=False):
            run("groupadd", "--system", self.name)


@dataclass(frozen=True, slots=True)
class AddUser:
    name: str
    service_home: Path | None = None

    def __str__(self) -> str:
        return f"create the user {self.name}" + (" (no login)" if self.service_home else "")

    def apply(self) -> None:
        options = ["--create-home", "--key", "HOME_MODE=0700", "--shell", "/bin/sh"]
        if self.service_home:
            options = ["--system", "--no-create-home", "--home-dir", str(self.service_home)]
            options += ["--shell", "/usr/sbin/nologin"]
        with _making(self.name, is_user=True):
            run("useradd", "--user-group", *options, self.name)


@dataclass(frozen=True, slots=True)
class Join:
    user: str
    group: str

    def __str__(self) -> str:
        return f"add {self.user} to {self.group}"

    def apply(self) -> None:
        ours = created(existing())
        ours.members.add((self.user, self.group))
        _save(ours)  # first, so that a crash leaves no grant that cannot be revoked
        run("gpasswd", "--add", self.user, self.group)


@dataclass(frozen=True, slots=True)
class Leave:
    user: str
    group: str

    def __str__(self) -> str:
        return f"remove {self.user} from {self.group}"

    def apply(self) -> None:
        run("gpasswd", "--delete", self.user, self.group)
        _save(created(existing()))


def lingering() -> Iterator[str]:
    """Processes that still carry one of sayso's groups, which their user has left."""
    host = existing()
    groups = {str(gid): name for name, gid in created(host).groups.items()}
    users = {str(uid): name for name, uid in host.users.items()}
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has ended
            rows = (row.partition(":") for row in status.read_text(errors="replace").split("\n"))
            fields = {key: value.split() for key, _, value in rows}
            uid, effective_uid, *_ = fields["Uid"]
            if effective_uid == "0":  # sudo itself has its caller's uid, and root's groups
                continue
            user = users.get(uid, uid)
            for gid in groups.keys() & fields.get("Groups", ()):
                if (user, groups[gid]) not in host.members:
                    yield f"process {status.parent.name} of {user} still has {groups[gid]}"


def run(*argv: str) -> None:
    """Runs one of the system's own tools, never one from the caller's PATH."""
    environment = {"PATH": os.pathsep.join(("/usr/sbin", "/usr/bin", "/sbin", "/bin"))}
    try:
        done = subprocess.run(argv, env=environment, capture_output=True, text=True)
    except FileNotFoundError:
        raise ConfigError(f"`{argv[0]}` is missing. Install it, then run this again.") from None
    if done.returncode:
        raise ConfigError(f"`{' '.join(argv)}` failed: {(done.stderr or done.stdout).strip()}")


def _save(ours: Accounts) -> None:
    record = {"users": ours.users, "groups": ours.groups, "members": sorted(ours.members)}
    Entry(RECORD, 0o644, content=json.dumps(record, sort_keys=True).encode()).apply()
