"""The `saysod` command. Each verb's module is imported only when it is used."""

import atexit
import gc
import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import click

from sayso_adapters.store.engine import StoreError
from sayso_adapters.terminal import open_missing_streams
from sayso_bot.cli.common import HOME_HELP
from sayso_config.errors import ConfigError
from sayso_gate.errors import Refusal

# Where each verb is, and its line in `saysod --help`. One with no place is a provider's.
_VERBS = {
    "agent": ("principals:agent", "Add agents."),
    "audit": ("audit:audit", "Read and check the audit log."),
    "backup": ("backup:backup", "Back up the store, the config and the keys."),
    "changes": ("undo:changes", "List what the last start in a folder changed."),
    "check": ("home:check", "Validate the config."),
    "consent": ("consent:consent", "Review new or changed targets and sites."),
    "doctor": ("doctor:doctor", "Look for problems in the whole set-up."),
    "freeze": ("freezing:freeze", "Stop one agent, or all of them, at once."),
    "init": ("home:init", "Create the home and a starter config."),
    "install": ("install:install", "Set up the gate as a system service."),
    "key": ("principals:key", "Issue, list and revoke API keys."),
    "login": ("login:login", "Print a sign-in link for the web inbox."),
    "pair": (None, "Tie a Discord account to an approver."),
    "permission": ("permission:permission", "Have the kernel enforce capabilities."),
    "policy": ("policy:policy", "Understand and improve the policies."),
    "reload": ("reload:reload", "Apply the config to the running service."),
    "restore": ("backup:restore", "Restore a backup."),
    "rotate": ("rotate:rotate", "Replace one of the gate's two keys."),
    "sandbox": ("sandbox:sandbox", "Run a command confined, as an agent."),
    "secret": ("secrets:secret", "Keep secrets in the encrypted store."),
    "serve": ("serve:serve", "Run the service."),
    "setup": ("setup:setup", "Connect a channel."),
    "start": ("start:start", "Run a coding agent confined, behind the door."),
    "store": ("backup:store", "Move the store."),
    "thaw": ("freezing:thaw", "End a freeze."),
    "trial": ("trial:trial", "Try sayso, with nothing set up yet."),
    "undo": ("undo:undo", "Put a folder back as it was before the last start."),
    "uninstall": ("install:uninstall", "Remove the system service."),
}


gc.set_threshold(20_000)  # importing makes many objects and no garbage
atexit.register(gc.freeze)  # or Python would go through all that it has loaded, only to exit


class _Saysod(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_VERBS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(verb, line) for verb, (_, line) in _VERBS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _VERBS:
            return None
        if place := _VERBS[cmd_name][0]:
            return cast(click.Command, resolve_name(f"{__name__}.{place}"))
        from sayso_bot.cli.setup import provider_verb_named

        return provider_verb_named(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ConfigError, StoreError, Refusal, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Saysod)
@click.version_option(package_name="sayso")
@click.option("--home", type=Path, help=HOME_HELP)
@click.pass_context
def main(context: click.Context, home: Path | None) -> None:
    """Run and manage a sayso gate."""
    context.obj = home
    open_missing_streams()
    os.umask(0o077)  # all that saysod writes is private
