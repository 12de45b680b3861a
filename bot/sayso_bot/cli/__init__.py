"""The `saysod` command. Each verb's module is imported only when it is used."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from sayso_adapters.registry import PROVIDERS
from sayso_adapters.store.engine import StoreError
from sayso_adapters.terminal import open_missing_streams
from sayso_bot.cli.common import HOME_HELP
from sayso_config.errors import ConfigError
from sayso_gate.errors import Refusal

_VERBS = {
    "agent": "principals:agent",
    "audit": "audit:audit",
    "backup": "backup:backup",
    "changes": "undo:changes",
    "check": "home:check",
    "consent": "consent:consent",
    "doctor": "doctor:doctor",
    "freeze": "freezing:freeze",
    "init": "home:init",
    "install": "install:install",
    "key": "principals:key",
    "login": "login:login",
    "permission": "permission:permission",
    "policy": "policy:policy",
    "reload": "serve:reload",
    "restore": "backup:restore",
    "rotate": "rotate:rotate",
    "sandbox": "sandbox:sandbox",
    "secret": "secrets:secret",
    "serve": "serve:serve",
    "setup": "setup:setup",
    "start": "start:start",
    "store": "backup:store",
    "thaw": "freezing:thaw",
    "trial": "trial:trial",
    "undo": "undo:undo",
    "uninstall": "install:uninstall",
}
_PROVIDER_VERBS = {verb: provider for provider in PROVIDERS.values() for verb in provider.verbs}


class _Saysod(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_VERBS, *_PROVIDER_VERBS])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if provider := _PROVIDER_VERBS.get(cmd_name):
            from sayso_bot.cli.setup import provider_verb

            return provider_verb(provider, provider.verbs[cmd_name])
        return resolve_name(f"{__name__}.{_VERBS[cmd_name]}") if cmd_name in _VERBS else None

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
