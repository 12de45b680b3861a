"""What the verbs share: finding the home, and opening its gate.

Opening a gate loads the config's schema, the rules and the store, so it is imported only then.
"""

import functools
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import click
import platformdirs

from sayso_adapters.terminal import say
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_HOME, Home
from sayso_config.privilege import work_as

if TYPE_CHECKING:
    from sayso_bot.home.opening import OpenHome

P = ParamSpec("P")
T = TypeVar("T")
GateVerb = Callable[Concatenate["OpenHome", P], Awaitable[None]]

HOME_HELP = "The gate's folder. Default: SAYSO_HOME, the installed one for root, or your own."


def find_home(option: Path | None) -> Home:
    named = option or click.get_current_context().obj or os.environ.get("SAYSO_HOME")
    if not named and os.getuid() == 0 and Home(SYSTEM_HOME).is_installed:
        return Home(SYSTEM_HOME)
    return own_home(named)


def own_home(named: Path | str | None = None) -> Home:
    named = named or os.environ.get("SAYSO_HOME")
    return Home(Path(named or platformdirs.user_data_path("sayso")).expanduser().absolute())


def with_home(verb: Callable[Concatenate[Home, P], None]) -> Callable[..., None]:
    """Passes the home, which `--home` may name before or after the verb."""

    @click.option("--home", type=Path, help=HOME_HELP)
    @functools.wraps(verb)
    def run(*args: Any, home: Path | None, **kwargs: Any) -> None:
        found = find_home(home)
        if found.is_installed and os.geteuid() == 0:
            work_as(SERVICE_USER)  # a file of root's in the home would break the service
        verb(found, *args, **kwargs)

    return run


def with_gate(verb: GateVerb[P]) -> Callable[..., None]:
    """Runs an async verb on the opened gate. The service may be running or not."""
    return _on_gate(verb, opened)


def with_gate_in_emergency(verb: GateVerb[P]) -> Callable[..., None]:
    """As `with_gate`, for a verb that must work while the config is broken."""
    return _on_gate(verb, opened_in_emergency)


def opened(home: Home) -> AbstractAsyncContextManager["OpenHome"]:
    from sayso_bot.home.opening import open_home

    return open_home(home)


def opened_in_emergency(home: Home) -> AbstractAsyncContextManager["OpenHome"]:
    from sayso_bot.home.emergency import open_in_emergency

    return open_in_emergency(home, warn)


def run_async(work: Coroutine[Any, Any, T]) -> T:
    import uvloop

    return uvloop.run(work)


def warn(text: str) -> None:
    say(f"Warning: {text}")


def _on_gate(
    verb: GateVerb[P], opening: Callable[[Home], AbstractAsyncContextManager["OpenHome"]]
) -> Callable[..., None]:
    @with_home
    @functools.wraps(verb)
    def run(home: Home, /, *args: Any, **kwargs: Any) -> None:
        async def within() -> None:
            async with opening(home) as open_home:
                await verb(open_home, *args, **kwargs)

        run_async(within())

    return run


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and nothing in a log."""
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=total, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield bar.update
