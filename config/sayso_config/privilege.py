"""Under sudo, a verb works as the service user, and is root only for the moments that need it."""

import errno
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MOST_LINKS = 40


def work_as(name: str) -> None:
    """All that this process creates from now on is that user's. `as_root` is the way back."""
    user = pwd.getpwnam(name)
    os.initgroups(name, user.pw_gid)
    os.setegid(user.pw_gid)
    os.seteuid(user.pw_uid)


@contextmanager
def working_as(name: str) -> Iterator[None]:
    """`work_as`, for one block. It does nothing in a process that is not root."""
    if os.geteuid() != 0:
        yield
        return
    groups, gid = os.getgroups(), os.getegid()
    try:
        work_as(name)
        yield
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)


def _can_return_to_root() -> bool:
    """Whether root started this process, which now works as another user."""
    return os.getuid() == 0 and os.geteuid() != 0


def give_up_root() -> None:
    """Makes `work_as` final."""
    uid, gid = os.geteuid(), os.getegid()
    if _can_return_to_root():
        os.seteuid(0)
        os.setgid(gid)
        os.setuid(uid)


@contextmanager
def as_root() -> Iterator[None]:
    """Does nothing in a process that root did not start."""
    uid, gid = os.geteuid(), os.getegid()
    if not _can_return_to_root():
        yield
        return
    os.seteuid(0)
    os.setegid(0)
    try:
        yield
    finally:
        os.setegid(gid)
        os.seteuid(uid)


def send_signal(pid: int, number: int) -> None:
    """The service user wrote that pid, so it must reach only that user's processes."""
    if not _can_return_to_root():
        os.kill(pid, number)
        return
    os.setresuid(os.geteuid(), -1, -1)  # the kernel lets a real uid of root signal root's processes
    try:
        os.kill(pid, number)
    finally:
        os.setresuid(0, -1, -1)


@contextmanager
def reaching(path: Path) -> Iterator[Path]:
    """Gives the block a way to a path that the operator named, and the rights to use it.

    The block runs as root only if the service user can change nothing along the way. Otherwise
    it goes on as that user from where they can, so a link of theirs gains them nothing.
    """
    if not _can_return_to_root():
        yield path
        return
    folder, rest = Path("/"), list(path.absolute().parts[1:])
    links = 0
    while not _can_service_change(folder):
        step = folder / rest[0] if rest else folder
        with as_root():
            status = step.lstat() if rest[1:] or os.path.lexists(step) else None
            if not rest or status is None:
                yield step
                return
            is_shared = folder.stat().st_mode & stat.S_ISVTX
            target = step.readlink() if stat.S_ISLNK(status.st_mode) else None
        if status.st_uid == os.geteuid() and (is_shared or target):
            break
        if target is None:
            folder, rest = step, rest[1:]
        elif is_shared and status.st_uid != 0:
            break  # anyone can leave a link in /tmp
        elif (links := links + 1) > _MOST_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
        else:
            rest[:1] = target.parts  # an absolute one starts with "/", which starts the walk again
    with _handle_on(folder) as handle:
        try:
            yield Path(f"/proc/self/fd/{handle}", *rest)
        except OSError as error:
            if error.filename:
                error.filename = str(path)
            raise


def _can_service_change(path: Path) -> bool:
    with _handle_on(path) as handle:
        status = os.fstat(handle)
        # In a sticky folder, others can add names but not replace root's.
        return status.st_uid == os.geteuid() or (
            stat.S_ISDIR(status.st_mode)
            and not status.st_mode & stat.S_ISVTX
            and os.access(".", os.W_OK, dir_fd=handle, effective_ids=True)
        )


@contextmanager
def _handle_on(path: Path) -> Iterator[int]:
    """It lets the service user start from there, even if a folder above is root's alone."""
    with as_root():
        handle = os.open(path, os.O_PATH)
    try:
        yield handle
    finally:
        os.close(handle)


def make_folders(path: Path) -> None:
    """`mkdir -p`, for a path that the operator named."""
    for folder in (*reversed(path.absolute().parents), path):
        with reaching(folder) as reached, suppress(FileExistsError):
            reached.mkdir()
