"""The search for what to mask in the system's folders, which is a start's longest single step."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sayso_adapters.linux import mounts, private_files
from sayso_bot.sandbox.project import made_state
from sayso_config.privilege import as_root


@contextmanager
def searching_system() -> Iterator[Callable[[], list[Path]]]:
    """Enter this before the rest of the launcher is imported, so that both go on at once."""
    with ExitStack() as stack:
        with as_root():
            search = private_files.searching(mounts.system_folders(), made_state())
            found = stack.enter_context(search)
        yield found
