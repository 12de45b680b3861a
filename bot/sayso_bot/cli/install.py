"""`saysod install` and `saysod uninstall`."""

import os
import shlex
import sys
from pathlib import Path

import click

from sayso_adapters.config_file import load
from sayso_adapters.linux import accounts
from sayso_adapters.terminal import say
from sayso_bot.cli.applying import apply_option, carry_out
from sayso_bot.cli.common import HOME_HELP, find_home, own_home, warn
from sayso_bot.home.folder import SERVICE_USER, SYSTEM_CONFIG, SYSTEM_HOME, SYSTEM_UNIT, Home
from sayso_bot.home.host import TRIAL_NOTICE
from sayso_bot.install import code, moving, personal, removing, service, settings, system
from sayso_bot.install.trial import Trial, usual_home
from sayso_config.errors import ConfigError

home_option = click.option("--home", type=Path, help=f"With --user. {HOME_HELP}")


@click.command()
@click.option("--from", "source", type=Path, help="The trial to move. Default: your own.")
@click.option("--fresh", is_flag=True, help="Leave your trial where it is, and start with nothing.")
@click.option("--python", type=Path, help="The Python to make /opt/sayso with.")
@click.option("--keep-code", is_flag=True, help="Serve this very sayso, and make no /opt/sayso.")
@click.option("--user", is_flag=True, help="Start at your login instead, with no root needed.")
@home_option
@apply_option
def install(
    source: Path | None,
    fresh: bool,
    python: Path | None,
    keep_code: bool,
    user: bool,
    home: Path | None,
    apply: bool,
) -> None:
    """Show, then set up, the gate as a system service. Your trial moves into it."""
    if source and fresh:
        raise click.UsageError("Choose one of --from and --fresh.")
    if user:
        if source or fresh or python or keep_code:
            raise click.UsageError("--user takes only --home and --apply.")
        steps, start = personal.plan(code.own_programs() / "saysod", _mine(home), sys.platform)
        if carry_out(steps, agreed=apply, needs_root=False):
            say(f"{TRIAL_NOTICE}\nStart the service with: {start}")
        return
    _require_system(home, may_preview=not SYSTEM_CONFIG.parent.exists())
    trial = None if fresh else Trial.at(source) if source else _usual_trial()
    planned = system.plan(code.running() if keep_code else code.planned(python), trial)
    named = ["--from", str(trial.home.path)] if trial and not source else []
    if carry_out(planned.steps, agreed=apply, for_sudo=named):
        for note in planned.notes:
            say(note)
        for gap in settings.gaps(load(SYSTEM_CONFIG)):
            warn(f"{gap}, in {SYSTEM_CONFIG}.")
        say(f"The config is {SYSTEM_CONFIG}, and `sudo saysod doctor` checks the install.")
        if not service.has_systemd():
            say("systemd is not running here. Run `sudo saysod serve`, or where it does run:")
            say(f"  {service.START}")
        elif not planned.steps:
            say(f"If the service is not running, start it with: {service.START}")


def _usual_trial() -> Trial | None:
    """The caller's own, on a first install or if its move was cut short."""
    home = usual_home(own_home())
    is_first = moving.is_system_home_free() and not SYSTEM_UNIT.exists()
    if home.is_installed or not (home.config_file.exists() or home.moved_note.exists()):
        if is_first:  # sudo drops SAYSO_HOME and XDG_DATA_HOME, so a trial may be elsewhere
            say(f"There is no trial in {home.path}. If yours is elsewhere, name it with --from.")
        return None
    trial = Trial.at(home.path)
    if is_first or moving.note_of(trial) is not None:
        return trial
    say(f"The trial in {home.path} is left alone. To move it, add --from {home.path}.")
    return None


def _mine(home: Path | None) -> Home:
    if (found := find_home(home)).is_installed:
        raise click.ClickException("That home is the system's. Run --user without sudo.")
    return found


def _require_system(home: Path | None, *, may_preview: bool) -> None:
    if sys.platform != "linux":
        raise click.ClickException("The system install needs Linux. Add --user.")
    if (home or click.get_current_context().obj or SYSTEM_HOME) != SYSTEM_HOME:
        raise click.ClickException(
            f"The system's home is {SYSTEM_HOME}. --home goes with --user, and "
            "`saysod install --from` names a trial to move."
        )
    if os.getuid() != 0 and not may_preview:
        raise ConfigError(f"Only root can do this. Run: sudo {shlex.join(sys.argv)}")


@click.command()
@click.option("--delete-data", is_flag=True, help="Also delete the config, keys and history.")
@click.option("--user", is_flag=True, help="Undo `saysod install --user` instead.")
@home_option
@apply_option
def uninstall(delete_data: bool, user: bool, home: Path | None, apply: bool) -> None:
    """Show, then remove, what `saysod install` set up. The config and the data stay."""
    if user:
        mine = _mine(home)
        if delete_data:
            raise click.UsageError(f"With --user, delete {mine.path} yourself afterwards.")
        if carry_out(list(removing.for_user(mine)), agreed=apply, needs_root=False):
            say(f"The config and the data are still in {mine.path}.")
        return
    _require_system(home, may_preview=False)
    if not carry_out(list(removing.system(delete_data=delete_data)), agreed=apply):
        return
    if SYSTEM_HOME.exists():
        say(f"The config is still in {SYSTEM_CONFIG}, and the data in {SYSTEM_HOME}.")
        say("`saysod install` takes them up again.")
    elif delete_data:
        say("Backups, and a store outside the home, such as one in PostgreSQL, are not deleted.")
    ours = accounts.created(accounts.existing())
    if left := sorted({*ours.users, *ours.groups} - {SERVICE_USER}):
        say(f"These users and groups stay, since they may own files: {', '.join(left)}.")
