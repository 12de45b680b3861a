"""Programs that only handle files, and never run one. Any other might run whatever it can reach."""

from collections.abc import Iterable, Sequence

_NAMES = {
    *("cat", "head", "tail", "wc", "grep", "cmp", "diff", "cut", "uniq", "sort", "base64", "tee"),
    *("cksum", "md5sum", "sha1sum", "sha256sum", "sha512sum", "ls", "stat", "du", "df", "test"),
    *("cp", "mv", "ln", "install", "rm", "rmdir", "mkdir", "touch", "chown", "chgrp", "chmod"),
    *("echo", "printf", "true", "readlink", "realpath"),
}
# The shortest spellings of --strip-program and --compress-program.
_RUNS_A_PROGRAM = {"install": "--st", "sort": "--co"}


def is_file_tool(name: str, arguments: Sequence[str], variables: Iterable[str]) -> bool:
    option = _RUNS_A_PROGRAM.get(name)
    if name not in _NAMES or (option and any(each.startswith(option) for each in arguments)):
        return False
    # With these, any program loads code.
    return not any(each.startswith("LD_") or each.endswith("PATH") for each in variables)
