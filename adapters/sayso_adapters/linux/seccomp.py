"""The system calls that a sandboxed command may not make."""

import errno
import platform
import stat
from importlib import import_module
from types import ModuleType
from typing import IO

_DENIED = (
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
    *("mount", "umount2", "pivot_root", "chroot", "setns", "open_by_handle_at"),
    *("open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr"),
    *("add_key", "keyctl", "request_key"),
    *("bpf", "perf_event_open", "userfaultfd", "syslog"),
    *("init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load"),
)
# A filter cannot see the arguments of these. Told that they are absent, programs fall back.
_OPAQUE = ("clone3", "openat2", "io_uring_setup", "io_uring_enter", "io_uring_register")
_FCHMODAT2 = 452  # by number, as only the newest libseccomp knows its name
_MODE_ARGUMENT: dict[str | int, int] = {
    **dict.fromkeys(("chmod", "fchmod", "creat", "mknod"), 1),
    **dict.fromkeys(("fchmodat", _FCHMODAT2, "open", "mknodat"), 2),
    "openat": 3,
}
_CLONE_NEWUSER = 0x10000000
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_AF_VSOCK = 40
_INT = 0xFFFFFFFF  # the kernel ignores the upper half of an int, so the filter must too


def library() -> ModuleType:
    """Raises OSError, with the fix, if it is missing."""
    try:
        return import_module("pyseccomp")
    except (ImportError, RuntimeError) as error:
        raise OSError(
            f"The sandbox needs libseccomp ({error}). Install it: `apt install libseccomp2` "
            "or `dnf install libseccomp`."
        ) from None


def write_filter(file: IO[bytes], *, as_root: bool) -> None:
    """Writes the compiled filter. Raises OSError, with the fix, if it cannot be built."""
    seccomp = library()
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    # Another architecture numbers its calls differently, and would pass every rule.
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)

    def deny(call: str | int, *conditions: object, code: int = errno.EPERM) -> None:
        try:
            rules.add_rule(seccomp.ERRNO(code), call, *conditions)
        except (OSError, ValueError) as error:
            raise OSError(
                f"libseccomp cannot filter {call} ({error}). Upgrade it to 2.5.2 or later."
            ) from None

    def deny_when(call: str | int, argument: int, mask: int, value: int) -> None:
        deny(call, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value))

    for name in _DENIED:
        deny(name)
    for name in _OPAQUE:
        deny(name, code=errno.ENOSYS)
    deny_when("unshare", 0, _CLONE_NEWUSER, _CLONE_NEWUSER)
    clone_flags = 1 if platform.machine().startswith("s390") else 0
    deny_when("clone", clone_flags, _CLONE_NEWUSER, _CLONE_NEWUSER)
    deny_when("ioctl", 1, _INT, _TIOCSTI)
    deny_when("ioctl", 1, _INT, _TIOCLINUX)
    deny_when("socket", 0, _INT, _AF_VSOCK)  # it reaches a hypervisor from any network namespace
    if as_root:
        # A set-id file left in the work folder would make root of whoever runs it outside.
        for call, argument in _MODE_ARGUMENT.items():
            for bit in (stat.S_ISUID, stat.S_ISGID):
                deny_when(call, argument, bit, bit)
    rules.export_bpf(file)
