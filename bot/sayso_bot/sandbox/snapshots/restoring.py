"""Puts saved entries back. Each step is atomic, and a second run finishes an interrupted one."""

import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby

from sayso_bot.sandbox.snapshots import disk
from sayso_bot.sandbox.snapshots.comparing import Change, Difference
from sayso_bot.sandbox.snapshots.model import Entry, name_of, parent
from sayso_bot.sandbox.snapshots.store import Store, content_of


class Restoring:
    """`difference.now` must be in the store: only what it holds is ever deleted or replaced."""

    def __init__(self, difference: Difference, store: Store) -> None:
        self._difference, self._store = difference, store
        self.moved: dict[bytes, bytes] = {}
        self.failed: dict[bytes, str] = {}

    def run(self) -> None:
        changes = self._difference.changes
        in_the_way = [change for change in changes if _must_go_first(change)]
        self._each(sorted(in_the_way, key=_by_folder, reverse=True), self._remove)
        wanted = [change for change in changes if change.old and change.path not in self.failed]
        self._each(sorted(wanted, key=self._order), self._put_back)

    def _order(self, change: Change) -> tuple[int, bytes]:
        """Objects come before the refs that need them, and HEAD marks git's data as whole."""
        if change.old and change.old.is_folder:
            return 0, parent(change.path)
        if self._difference.then.is_git_data(change.path) and b"/objects/" not in change.path:
            return {b"packed-refs": 3, b"HEAD": 4}.get(name_of(change.path), 2), parent(change.path)
        return 1, parent(change.path)

    def _each(self, changes: list[Change], step: Callable[[int, bytes, Change], None]) -> None:
        outside = {parent(root) for root in self._difference.then.roots}
        for above, grouped in groupby(changes, lambda change: parent(change.path)):
            group, is_outside = list(grouped), above in outside
            needs = disk.PASS if is_outside else disk.CHANGE
            try:
                with disk.folder_at(above, needs, make=is_outside) as folder:
                    for change in group:
                        try:
                            step(folder, name_of(change.path), change)
                        except OSError as error:
                            self._fail([change], error)
            except OSError as error:
                self._fail(group, error)

    def _fail(self, changes: Iterable[Change], error: OSError) -> None:
        self.failed |= {change.path: error.strerror or str(error) for change in changes}

    def _remove(self, folder: int, name: bytes, change: Change) -> None:
        assert change.new
        if change.new.content is None:
            self._move_aside(folder, name, change.path)
        elif change.new.is_folder:
            try:
                os.rmdir(name, dir_fd=folder)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:
                    raise
                if change.old:  # what it still holds has no copy
                    self._move_aside(folder, name, change.path)
        elif _require_saved(folder, name, change.new):
            os.unlink(name, dir_fd=folder)

    def _move_aside(self, folder: int, name: bytes, path: bytes) -> None:
        aside = name[:200] + b".kept-" + secrets.token_hex(4).encode()
        os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
        self.moved[path] = parent(path) + b"/" + aside

    def _put_back(self, folder: int, name: bytes, change: Change) -> None:
        entry, present = change.old, None if _must_go_first(change) else change.new
        assert entry
        if entry.is_folder:
            if present is None:
                os.mkdir(name, 0o700, dir_fd=folder)
            _set_owner_and_mode(folder, name, entry)
            return
        # Never in place, not even the mode: the name may be a hard link to a file outside.
        draft = b".sayso-undo-" + secrets.token_hex(8).encode()
        try:
            self._make(folder, draft, change.path, entry)
            _set_owner_and_mode(folder, draft, entry)
            _require_saved(folder, name, present)
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft, dir_fd=folder)
            raise

    def _make(self, folder: int, name: bytes, path: bytes, entry: Entry) -> None:
        if entry.is_file:
            text = self._difference.texts.get(path)
            made = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
            with os.fdopen(made, "wb") as file:
                file.writelines([text] if text else self._store.pieces(entry))
        elif entry.is_link:
            os.symlink(entry.content or b"", name, dir_fd=folder)
        else:
            os.mknod(name, entry.kind | 0o600, dir_fd=folder)


def _by_folder(change: Change) -> bytes:
    return parent(change.path)


def _must_go_first(change: Change) -> bool:
    """Otherwise the old entry takes the new one's place in one step."""
    old, new = change.old, change.new
    return bool(new and (old is None or new.content is None or old.is_folder != new.is_folder))


def _require_saved(folder: int, name: bytes, saved: Entry | None) -> bool:
    """Whether the name exists. Refuses if it holds anything but what was saved."""
    seen = disk.look(folder, name)
    if seen is None:
        return False
    if saved and saved.kind == stat.S_IFMT(seen.st_mode):
        content = b""
        if saved.is_link:
            content = os.readlink(name, dir_fd=folder)
        elif saved.is_file:
            if saved.is_untouched(seen):
                return True
            with disk.reading(folder, name) as file:
                content = content_of(file, seen.st_size)
        if content == saved.content:
            return True
    raise FileExistsError(errno.EEXIST, "Something else changed it during the undo")


def _set_owner_and_mode(folder: int, name: bytes, entry: Entry) -> None:
    with disk.held(folder, name, entry.kind) as handle:
        mode = stat.S_IMODE(entry.mode)
        try:
            os.chown(name, entry.user, entry.group, dir_fd=folder, follow_symlinks=False)
        except OSError:  # only root gives files away, and a set-id bit was not meant for us
            mode &= ~(stat.S_ISUID | stat.S_ISGID) if entry.is_file else mode
        if not entry.is_link:
            disk.set_mode(handle, mode)
