"""Files and folders that must be just so: compared first, and written whole."""

import grp
import os
import pwd
import shutil
import stat
import struct
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sayso_config.errors import ConfigError

_ACL = "system.posix_acl_access"


@dataclass(frozen=True, slots=True)
class Entry:
    path: Path
    mode: int
    owner: tuple[str, str] | None = ("root", "root")  # None: whoever writes it
    content: bytes | None = None  # None: a folder
    keep: bool = False  # the content is only a start, and then the operator's
    reader: str | None = None  # one more user who may look into this folder
    validate: Callable[[Path], None] | None = None

    def __str__(self) -> str:
        verb = "make" if self.content is None else "write"
        if self.keep and self.path.exists():
            verb = "keep the content, and guard"
        owner = f"{':'.join(self.owner)} " if self.owner else ""
        reader = f", readable by {self.reader}" if self.reader else ""
        return f"{verb} {self.path} ({owner}{self.mode:04o}{reader})"

    def is_in_place(self) -> bool:
        try:
            return (
                stat.S_IMODE(self.path.lstat().st_mode) == self.mode
                and self.owner in (None, (self.path.owner(), self.path.group()))
                and (self.content is None or self.keep or self.path.read_bytes() == self.content)
                and (not self.reader or os.getxattr(self.path, _ACL) == self._acl(self.reader))
            )
        except (OSError, KeyError):
            return False

    def apply(self) -> None:
        if self.path.is_symlink():
            raise ConfigError(f"{self.path} is a symbolic link. Put the real thing there instead.")
        for parent in reversed(self.path.parents):
            if not parent.exists():
                parent.mkdir()
                parent.chmod(0o755)
        if self.content is None:
            self.path.mkdir(exist_ok=True)
            self._guard(self.path)
        elif self.keep and self.path.exists():
            self._guard(self.path)
        else:
            self._write(self.content)

    def _write(self, content: bytes) -> None:
        # The dot matters: sudo skips such a name, so a draft in sudoers.d is never live.
        handle, name = tempfile.mkstemp(prefix=".sayso.", dir=self.path.parent)
        draft = Path(name)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(handle)
            self._guard(draft)
            if self.validate:
                self.validate(draft)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _guard(self, path: Path) -> None:
        if self.owner:
            shutil.chown(path, self.owner[0], grp.getgrnam(self.owner[1]).gr_gid)
        path.chmod(self.mode)
        if self.reader:
            try:
                os.setxattr(path, _ACL, self._acl(self.reader))
            except OSError as error:
                raise ConfigError(
                    f"{path} cannot take an ACL: {error.strerror}. Mount it with the `acl` option."
                ) from None

    def _acl(self, reader: str) -> bytes:
        """The kernel's form of `setfacl -m u:READER:rx`, which many systems do not ship."""
        owner, group, other = (self.mode >> shift & 7 for shift in (6, 3, 0))
        uid = pwd.getpwnam(reader).pw_uid
        rows = [(1, owner, -1), (2, 5, uid), (4, group, -1), (16, group, -1), (32, other, -1)]
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in rows)
