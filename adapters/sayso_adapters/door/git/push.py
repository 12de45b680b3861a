"""A push, described from its own objects and from nothing that the pusher merely claims."""

from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import BinaryIO

from sayso_adapters.door.bodies import SPOOL_FOLDER
from sayso_adapters.door.git.ancestry import Ancestry
from sayso_adapters.door.git.commands import Commands, read_commands
from sayso_adapters.door.git.history import History
from sayso_adapters.door.git.limits import malformed
from sayso_adapters.door.git.objects import Objects
from sayso_adapters.door.git.pack import Pack
from sayso_gate.action import Params


@dataclass(frozen=True)
class Push:
    commands: Commands
    refs: list[Params]
    size: int  # of its objects, unpacked

    def params(self) -> Params:
        """The same for a retry, however git packs it that time."""
        return {
            "refs": self.refs,
            "options": self.commands.options,
            "atomic": b"atomic" in self.commands.capabilities,
            "size": self.size,
        }


def read_push(body: BinaryIO, earlier: Ancestry | None = None) -> Push | None:
    """Reads the whole body of a POST to `git-receive-pack`, from a file that can seek.

    None if it updates no ref, as with git's probe. Such a body need not go to the remote.
    `earlier` lends what earlier pushes proved, and gains what this one proves.
    """
    earlier = earlier or Ancestry()
    commands = read_commands(body)
    tips = [update.new for update in commands.updates if not update.deletes]
    with TemporaryFile(dir=SPOOL_FOLDER) as scratch:
        pack = Pack(body, commands.hash_name, scratch)
        if tips:
            pack.unpack()
        if body.read(1):
            raise malformed("more bytes follow its end")
        if not commands.updates:
            return None
        objects = Objects(pack)
        objects.read_from(tips)
        history = History(commands, objects, earlier)
        refs = [history.describe(update) for update in sorted(commands.updates)]
    earlier.remember(objects.commits)
    return Push(commands, refs, sum(stored.size for stored in pack.objects.values()))
