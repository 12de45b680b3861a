"""The commits, tags and trees of a pack, and which objects each of them reaches."""

import re
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dulwich.errors import ObjectFormatException
from dulwich.objects import S_IFGITLINK, parse_tree

from sayso_adapters.door.git import limits
from sayso_adapters.door.git.limits import Budget, malformed
from sayso_adapters.door.git.pack import Pack
from sayso_gate.errors import Refusal

LONGEST_SUBJECT = 120

# A submodule's commit lives in another repository, so it reaches nothing here.
_ENTRY_TYPES = {stat.S_IFDIR: "tree", stat.S_IFREG: "blob", stat.S_IFLNK: "blob", S_IFGITLINK: None}


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    subject: str


class Tag(NamedTuple):
    target: str
    target_type: str
    subject: str


Entry = tuple[bytes, int, bytes]  # of a tree: a name, a mode, and an id in hex


class Objects:
    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.commits: dict[str, Commit] = {}
        self.tags: dict[str, Tag] = {}
        self._tree_bytes = Budget(limits.MAX_TREE_BYTES_READ, "of folder listings to compare")
        self._parents = Budget(2 * limits.MAX_OBJECTS, "parents of commits")
        # As git reads them: a `parent` line anywhere else is no parent, and proves nothing.
        hex_id = rb"[0-9a-f]{%d}" % (2 * pack.id_size)
        self._commit = re.compile(rb"tree (%s)\n((?:parent %s\n)*+)(?!parent )" % (hex_id, hex_id))
        self._tag = re.compile(rb"object (%s)\ntype (commit|tag|tree|blob)\n" % hex_id)

    def read_from(self, tips: Iterable[str]) -> None:
        """Reads all that the tips reach, which must be all that there is."""
        reached = {tip for tip in tips if tip in self.pack.objects}
        waiting = list(reached)
        while waiting:
            for linked, expected_type in self._links(waiting.pop()):
                found_type = self.pack.type_of(linked)
                if found_type and found_type != expected_type:
                    raise malformed(f"{linked} is a {found_type}, but is used as a {expected_type}")
                if found_type and linked not in reached:
                    reached.add(linked)
                    waiting.append(linked)
        if len(reached) < len(self.pack.objects):
            raise Refusal(
                "invalid",
                "This push holds objects that none of its refs reach, which the approver would "
                "not see. If git rejected one of several refs, push the others without it.",
            )

    def entries(self, tree: str) -> list[Entry] | None:
        """None for a tree that is not in the pack."""
        if self.pack.type_of(tree) != "tree":
            return None
        content = self.pack.content(tree)
        self._tree_bytes.spend(len(content))
        try:
            return list(parse_tree(content, self.pack.id_size))
        except (ObjectFormatException, ValueError):
            raise malformed(f"the tree {tree} is damaged") from None

    def _links(self, object_id: str) -> Iterator[tuple[str, str]]:
        match self.pack.type_of(object_id):
            case "commit":
                tree, parents, subject = self._parse(self._commit, object_id)
                self._parents.spend(parents.count("\n"))
                commit = self.commits[object_id] = Commit(tree, parents.split()[1::2], subject)
                yield tree, "tree"
                yield from ((parent, "commit") for parent in commit.parents)
            case "tag":
                tag = self.tags[object_id] = Tag(*self._parse(self._tag, object_id))
                yield tag.target, tag.target_type
            case "tree":
                yield from self._tree_links(object_id)

    def _tree_links(self, tree: str) -> Iterator[tuple[str, str]]:
        entries = self.entries(tree) or []
        # Either would let a file be checked out under a path that the card does not show.
        names = {name for name, _, _ in entries}
        if len(names) < len(entries) or b"/" in b"".join(names) or names & {b"", b".", b".."}:
            raise malformed(f"the tree {tree} holds a name twice, or one that is no file name")
        for _, mode, entry_id in entries:
            if (kind := mode & ~0o7777) not in _ENTRY_TYPES:
                raise malformed(f"the tree {tree} holds an unknown kind of file")
            if entry_type := _ENTRY_TYPES[kind]:
                yield entry_id.decode(), entry_type

    def _parse(self, pattern: re.Pattern[bytes], object_id: str) -> tuple[str, str, str]:
        content = self.pack.content(object_id)
        if not (found := pattern.match(content)):
            raise malformed(f"the {self.pack.type_of(object_id)} {object_id} is damaged")
        first_line = content.partition(b"\n\n")[2].lstrip().partition(b"\n")[0]
        return found[1].decode(), found[2].decode(), shortened(first_line, LONGEST_SUBJECT)


def shortened(raw: bytes, most: int) -> str:
    text = raw[: 4 * most + 1].decode(errors="replace")
    return text if len(text) <= most else f"{text[:most]}…"
