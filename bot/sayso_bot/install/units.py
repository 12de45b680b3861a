"""The files from which systemd and launchd run the service."""

import plistlib
from pathlib import Path

from sayso_bot.home.folder import SERVICE_USER, SYSTEM_HOME, Home

LAUNCHD_LABEL = "org.sayso.saysod"

_UNIT = """\
[Unit]
Description=sayso approval gate
After=network.target

[Service]
Type=exec
ExecStart={command} serve
ExecReload={command} reload
Restart=on-failure
RestartSec=2
UMask=0077
NoNewPrivileges=yes
{more}
[Install]
WantedBy={target}
"""

_HARDENING = """\
User={user}
Group={user}
StateDirectory=sayso
StateDirectoryMode=0700
RuntimeDirectory=sayso
RuntimeDirectoryMode=0755
RuntimeDirectoryPreserve=yes
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome={homes}
ProtectProc=invisible
ProcSubset=pid
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
PrivateDevices=yes
PrivateTmp=yes
# PrivateUsers stays off: it would hide the uid of a caller on the socket.
RemoveIPC=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
# The network guard lists this machine's own addresses through netlink.
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallFilter=~@privileged
SystemCallErrorNumber=EPERM
"""


def system_unit(saysod: Path, code: list[Path]) -> bytes:
    in_a_home = any(path.resolve().parts[1] in ("home", "root") for path in code)
    more = _HARDENING.format(user=SERVICE_USER, homes="read-only" if in_a_home else "yes")
    command = _command(saysod, SYSTEM_HOME)
    return _UNIT.format(command=command, more=more, target="multi-user.target").encode()


def user_unit(saysod: Path, home: Home) -> bytes:
    command = _command(saysod, home.path)
    return _UNIT.format(command=command, more="", target="default.target").encode()


def launchd_agent(saysod: Path, home: Home) -> bytes:
    return plistlib.dumps(
        {
            "Label": LAUNCHD_LABEL,
            "ProgramArguments": [str(saysod), "--home", str(home.path), "serve"],
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardErrorPath": str(home.path / "saysod.log"),
            "Umask": 0o077,
        }
    )


def is_for(unit: str, home: Home) -> bool:
    return f" --home {_quoted(home.path)} " in unit


def _command(saysod: Path, home: Path) -> str:
    return f"{_quoted(saysod)} --home {_quoted(home)}"


def _quoted(path: Path) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"})
    return f'"{str(path).translate(escapes)}"'
