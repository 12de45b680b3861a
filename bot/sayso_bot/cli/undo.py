"""`saysod changes` and `saysod undo`. They need no gate and no home."""

import shlex
from datetime import UTC, datetime
from pathlib import Path

import click

from sayso_adapters.terminal import confirm, say
from sayso_bot.sandbox.snapshots import report
from sayso_bot.sandbox.snapshots.comparing import Difference
from sayso_bot.sandbox.snapshots.locks import locked
from sayso_bot.sandbox.snapshots.store import Saved, open_store
from sayso_bot.sandbox.snapshots.undoing import Undo
from sayso_bot.sandbox.workspace.guard import recover

_workdir = click.option(
    "--workdir",
    default=".",
    type=click.Path(readable=False, resolve_path=True, path_type=Path),
    help="The folder of the start. Default: this one.",
)


@click.command()
@_workdir
def changes(workdir: Path) -> None:
    """List what the last `saysod start` in a folder changed."""
    _say_all(recover(workdir, may_be_running=True))
    with open_store(workdir) as store:
        last = Undo(store, workdir)
        difference = last.preview()
    lines = _listing(difference, last) + report.beyond_undo(difference)
    say(f"{'Changes' if lines else 'No changes'} since {_moment(last.target)}.")
    for line in lines:
        click.echo(line)


@click.command()
@_workdir
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--to", type=int, metavar="NUMBER", help="Go back to this snapshot instead.")
@click.option("--list", "only_list", is_flag=True, help="List the snapshots, and change nothing.")
def undo(workdir: Path, yes: bool, to: int | None, only_list: bool) -> None:
    """Put a folder and its git history back as they were before the last `saysod start`."""
    if only_list:
        with open_store(workdir) as store:
            for saved in store.listed():
                click.echo(f"{saved.number}  before {_moment(saved)}")
        return
    with locked(workdir), open_store(workdir) as store:
        going_back = Undo(store, workdir, to)
        _say_all(recover(workdir))
        difference = going_back.preview()
        if not difference.changes:
            say(
                f"There is nothing to put back from before {_moment(going_back.target)}. "
                "`saysod undo --list` shows other snapshots."
            )
            _say_all(report.first_few(report.beyond_undo(difference)))
            return
        say(f"To take back, since {_moment(going_back.target)}:")
        _say_all(report.indented(report.first_few(_listing(difference, going_back), 40)))
        if not yes and not confirm("Undo all of this?"):
            raise click.ClickException("Nothing was changed. To undo with no question, add --yes.")
        _put_back(going_back, workdir)


def _put_back(going_back: Undo, workdir: Path) -> None:
    replaced = going_back.save()
    number = going_back.interrupted.number if going_back.interrupted else replaced.number
    command = f"saysod undo --workdir {shlex.quote(str(workdir))} --to {number}"
    say(f"What this replaces is saved. To get it back: {click.format_filename(command)}")
    try:
        done = going_back.put_back(replaced)
    except KeyboardInterrupt:
        raise click.ClickException("Interrupted. Run the same command again to finish.") from None
    now = replaced.difference.now
    _say_all(report.first_few(report.beyond_undo(replaced.difference)))
    for path, aside in done.moved.items():
        say(f"{report.shown(path, now)} has no copy, so it is now {report.shown(aside, now)}.")
    if done.failed:
        lines = [f"{report.shown(path, now)}: {why}" for path, why in done.failed.items()]
        _say_all(report.indented(report.first_few(lines)))
        raise click.ClickException(
            "These could not be put back. Fix the cause, then run the same command again."
        )
    say("Undone.")


def _listing(difference: Difference, since: Undo) -> list[str]:
    """The owner's own work comes first, since it is what an undo could take by surprise."""
    owners, agents = [], []
    moved = {ref.path for ref in difference.refs if ref.is_owners}
    for line in report.file_lines(difference) + report.git_lines(difference):
        words = f"{line}  [runs later]" if line.runs else str(line)
        if since.touched is not None and line.path not in since.touched:
            owners.append(f"{words}  [after the start ended]")
        elif line.path in moved:
            owners.append(f"{words}  [you moved it too]")
        else:
            agents.append(words)
    return owners + agents


def _moment(saved: Saved) -> str:
    taken = datetime.fromtimestamp(saved.taken, UTC).astimezone()
    return f"the {saved.occasion} of {taken:%Y-%m-%d %H:%M:%S}"


def _say_all(lines: list[str]) -> None:
    for line in lines:
        say(line)
