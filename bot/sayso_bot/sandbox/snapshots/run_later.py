"""Which files run without being asked for by name, or are made to be run."""

import re
import stat

from sayso_bot.sandbox.snapshots import disk
from sayso_bot.sandbox.snapshots.model import Entry

# Left uncompiled, since a start needs them only at its end, and only if it changed a file.
# Tools take their orders from hidden files and folders: CI, hooks, editors, shells.
_HIDDEN = rb"(^|/)\.(?![^/]*cache(/|$)|git(ignore|keep)$|coverage$|DS_Store$)"
# And from files that they look for by name.
_FOUND_BY_NAME = rb"""(?xi)
    (^|/)(
        (gnu|bsd)?(make|just|rake|task|docker|container|jenkins|vagrant|earth|tilt|proc|gem|pod
            |brew|fast|pip|snake|gulp|grunt|nox|fab|mage|cake|guard|danger)file(\.[^/]*)?
        | (package(-lock)?|npm-shrinkwrap|composer|deno|turbo|nx|project|devcontainer)\.jsonc?
        | (setup|conftest|sitecustomize|usercustomize|manage|tasks|dodo|hatch_build)\.py
        | (requirements|constraints)[^/]*\.txt | cmakelists\.txt | meson\.build | build\.(rs|zig)
        | (pom|build)\.xml | go\.(mod|work) | mix\.exs | package\.swift | sconstruct
        | (?-i:BUILD|WORKSPACE|AGENTS\.md|CLAUDE\.md|GEMINI\.md) | configure\.ac
        | gradle[^/]*\.properties | [^/]*[._-](config|conf)\.([cm]?[jt]s|py|rb)
        | [^/]*\.(sh|bash|zsh|fish|ps1|bat|cmd|mk|cmake|gradle|kts|sbt|bazel|bzl|nix|tf|pth|gyp
            |gemspec|rake|[a-z]*proj|targets|service|desktop|dockerfile|lock|toml|ya?ml|ini|cfg)
    )\Z
"""


def is_run_later(path: bytes, workdir: bytes, entry: Entry) -> bool:
    name = path[len(workdir) + 1 :]
    # Only the data in a new repository is the agent's.
    if entry.is_folder or (b"/.git/" in b"/" + name and b"/hooks/" not in name):
        return False
    return bool(
        entry.mode & (stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH)  # as every link is
        or re.search(_HIDDEN, name)
        or re.search(_FOUND_BY_NAME, name)
        or disk.read(path, 2) == b"#!"
    )
