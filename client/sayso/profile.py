"""Where the gate is and which keys to show it: from a private file, or the environment."""

# ruff: noqa: PTH110, PTH111, PTH116, PTH117, PTH118, PTH120, PTH123
# pathlib is slow to import, so a hook, which names its profile by absolute path, does without.

import os
import re
import stat

from sayso.errors import Invalid, Json
from sayso.light_typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

DEFAULT_URL = "http://127.0.0.1:8347"
SYSTEM_SOCKET = "/run/sayso/sayso.sock"  # where `saysod install` puts it
SANDBOX_URL = "unix:/sayso/gate.sock"  # what SAYSO_URL is in a sandbox


class Profile(NamedTuple):
    url: str = DEFAULT_URL
    key: str | None = None
    approver_key: str | None = None
    ca: str | None = None

    def __repr__(self) -> str:
        return f"Profile(url={self.url!r})"  # Keys stay out of tracebacks and logs.


def load(name: str | None = None) -> Profile:
    """Read the profile `name` or SAYSO_PROFILE; with neither, the SAYSO_* variables.

    The two sources never mix, so a key from one is never sent to the other's URL.
    """
    if name := name or os.environ.get("SAYSO_PROFILE"):
        return _read(name if os.path.isabs(name) else str(locate(name)))
    found = {field: os.environ.get(f"SAYSO_{field.upper()}") for field in Profile._fields}
    if not any(found.values()) and _is_socket(SYSTEM_SOCKET):
        return Profile(f"unix:{SYSTEM_SOCKET}")
    return Profile(**{field: value for field, value in found.items() if value})


def locate(name: str) -> "Path":
    if os.sep in name or name.endswith(".toml"):
        return _expanded(name)
    return folder() / f"{name}.toml"


def folder() -> "Path":
    return _expanded(folder_name())


def folder_name() -> str:
    config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return os.path.join(os.path.expanduser(config), "sayso")


def _expanded(name: str) -> "Path":
    from pathlib import Path

    # Path.expanduser raises for an unknown user; this leaves a path that is reported as missing.
    return Path(os.path.expanduser(name))


def _is_socket(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISSOCK(os.stat(path).st_mode)


def _values(text: str) -> Json:
    # Importing tomllib would slow every hook call, so plain `name = "text"` lines do without it.
    plain = dict(re.findall(r'(?m)^([a-z_]+) = "([ !#-\[\]-~]*)"$', text))
    if text == "".join(f'{name} = "{value}"\n' for name, value in plain.items()):
        return plain
    import tomllib

    return tomllib.loads(text)


def _read(path: str) -> Profile:
    def bad(why: str) -> Invalid:
        return Invalid("bad_profile", f"The profile {path} {why}")

    try:
        with open(path, encoding="utf-8") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                raise bad(f"is open to other users. Run: chmod 600 {path}")
            values = _values(file.read().removeprefix("\ufeff"))
    except OSError as error:
        raise bad(f"cannot be read: {error.strerror}. Check --profile or SAYSO_PROFILE.") from None
    except ValueError as error:
        raise bad(f"is not valid TOML: {error}.") from None
    for field, value in values.items():
        if field not in Profile._fields:
            raise bad(f"has an unknown setting `{field}`. Use {', '.join(Profile._fields)}.")
        if not isinstance(value, str):
            raise bad(f"needs a quoted string for `{field}`.")
    if values.get("ca"):
        values["ca"] = os.path.join(os.path.dirname(path), os.path.expanduser(values["ca"]))
    return Profile(**values)
