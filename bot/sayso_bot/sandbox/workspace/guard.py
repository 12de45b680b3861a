"""Guards a work folder for as long as a sandbox runs in it."""

import os
import stat
from collections.abc import Awaitable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from msgspec import Struct

from sayso_adapters.linux import mounts
from sayso_adapters.linux.sandbox import Plan, SandboxError, owner_inside
from sayso_bot.sandbox.project import all_state
from sayso_bot.sandbox.workspace import files, private_git, runs, survivors, unwritable
from sayso_bot.sandbox.workspace.finishing import Finish
from sayso_bot.sandbox.workspace.masks import Masks, choose
from sayso_bot.sandbox.workspace.preparing import prepare
from sayso_bot.sandbox.workspace.record import Record, forget, load
from sayso_bot.sandbox.workspace.runs import Run
from sayso_bot.sandbox.workspace.survey import survey
from sayso_bot.sandbox.workspace.watching import Watch
from sayso_gate.cards.text import visible

_MOST_MOUNTS = 800  # bubblewrap takes 9,000 arguments


class Guard(Struct):
    plan: Plan
    notes: list[str]  # to print at the start
    _watch: Watch
    closing: list[str] = []  # to print once the block has ended

    def lost(self) -> Awaitable[None]:
        """Ends when a mask or a guard is lost, and the sandbox must then be ended."""
        return self._watch


@contextmanager
def guarding(plan: Plan, *, masks: bool = False, show: Sequence[Path] = ()) -> Iterator[Guard]:
    """Blocks. Whatever still runs in the sandbox when the block ends is killed."""
    workdir = plan.workdir
    if mounts.overlaps(workdir, all_state()):
        raise SandboxError(
            f"The work folder {workdir} would expose {all_state()}, which is private to sayso. "
            "Choose a folder apart from it."
        )
    closing: list[str] = []
    with ExitStack() as stack:
        with runs.one_at_a_time():
            notes, run = _recover(workdir, may_be_running=True)
            run, record, chosen = _enter(plan, run, masks, show)
            stack.callback(lambda: closing.extend(_printable(_leave(run))))
            stack.enter_context(run.joined())
        watch = Watch(filter(os.path.lexists, {*record.guarded(), *chosen.contents}))
        stack.callback(watch.close)
        stack.callback(lambda: closing.extend(_printable(_loss(watch))))
        notes = _printable([*notes, *record.notes, *chosen.notes])
        own = Path(mkdtemp(prefix="sandbox-", dir=run.folder))
        stack.callback(survivors.end, run.inside / own.name)
        yield Guard(_guarded(plan, run, own, record, chosen), notes, watch, closing)


def recover(workdir: Path, *, may_be_running: bool = False) -> list[str]:
    """Ends each run that was killed in, above or below the folder. Returns the lines to print."""
    with runs.one_at_a_time():
        return _printable(_recover(workdir, may_be_running=may_be_running)[0])


def _recover(workdir: Path, *, may_be_running: bool) -> tuple[list[str], Run | None]:
    lines, running = [], None
    for run in runs.overlapping(workdir):
        if not run.is_running():
            place = run.workdir()
            if said := _finish(run):
                lines += [f"The last run in {place} was cut short, and is now put in order.", *said]
        elif may_be_running and run.workdir() == workdir:
            running = run
        else:
            raise SandboxError(
                f"A sandbox is running in {visible(str(run.workdir()))}. Wait for it or end it, "
                "or choose a folder apart from it."
            )
    return lines, running


def _enter(
    plan: Plan, running: Run | None, masks: bool, show: Sequence[Path]
) -> tuple[Run, Record, Masks]:
    workdir, (uid, gid) = plan.workdir, owner_inside(plan)
    found = survey(workdir)
    if running and (record := load(running.folder)):
        if record.uid != uid:
            raise SandboxError(
                f"A sandbox is running in {workdir} as another user, and they cannot share its "
                "git. Wait for it or end it."
            )
        return running, record, choose(record, found, show) if masks else Masks()
    run, record = runs.begin(workdir), Record(workdir, uid)
    try:
        prepare(run, record, found)
        chosen = choose(record, found, show) if masks else Masks()
        record.masked = list(chosen.contents)
        _require_few(record)
        for repository in record.repositories:
            unwritable.tell_git(repository, record.masked, record.read_only)
            files.give(repository.private, uid, gid)
        record.save(run.folder)
        for name, is_folder in record.placeholders.items():
            files.make_as_owner(Path(name), is_folder=is_folder)
    except BaseException:
        _finish(run)
        raise
    return run, record, chosen


def _require_few(record: Record) -> None:
    paths = {*record.guarded(), *record.masked}
    count = len({step for path in paths for step in (path, *path.parents)})
    if count + 2 * len(record.repositories) > _MOST_MOUNTS:
        raise SandboxError(
            f"{record.workdir} holds {len(paths):,} repositories, settings and credential files, "
            f"and with their folders a sandbox can guard {_MOST_MOUNTS}. Choose a smaller folder, "
            "or move some out."
        )


def _guarded(plan: Plan, run: Run, own: Path, record: Record, masks: Masks) -> Plan:
    """`own` is a folder for this sandbox alone."""
    config = run.inside / own.name / "config"

    def readable(path: Path) -> Path:
        path.chmod(stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH)
        return path

    empty = readable(files.write(own / "empty", ""))
    shown = {path: path for path in record.read_only if os.path.lexists(path)}
    shown[config] = readable(run.git_config)
    for store in (store for each in record.repositories for store in each.stores):
        shown[private_git.store_inside(store)] = store
        if files.is_folder(large := store.parent / "lfs/objects"):  # Git LFS looks beside a store
            shown[private_git.store_inside(store).parent / "lfs/objects"] = large
        if files.is_file(store / "info/alternates"):  # its paths lead nowhere inside
            shown[private_git.store_inside(store) / "info/alternates"] = empty
    for number, (path, text) in enumerate(masks.contents.items()):
        shown[path] = readable(files.write(own / str(number), text)) if text else empty
    for path in (*record.guarded(), *masks.contents):
        if not files.is_direct(path):
            raise SandboxError(f"A link has taken the place of {visible(str(path))}. Remove it.")
    environment = {**plan.environment, "GIT_CONFIG_SYSTEM": str(config)}
    if any(path.name == ".husky" for path in record.read_only):
        environment["HUSKY"] = "0"  # or `npm install` would fail as it rewrites those hooks
    return replace(
        plan,
        shown={**plan.shown, **shown},
        writable={**plan.writable, **{each.common: each.private for each in record.repositories}},
        hidden=[*plan.hidden, *record.hidden],
        environment=environment,
    )


def _loss(watch: Watch) -> Iterator[str]:
    if path := watch.check():
        yield (
            f"{path} was replaced or removed from outside, which lifts its guard, so the sandbox "
            "was ended. The agent may have reached it for a moment: look it over, and start again."
        )


def _leave(run: Run) -> list[str]:
    with runs.one_at_a_time():
        if run.is_over():
            return []  # another sandbox has just ended it
        if run.is_running():
            return ["Another sandbox is running here. Git's work comes back when the last ends."]
        return _finish(run)


def _finish(run: Run) -> list[str]:
    lines = []
    if record := load(run.folder):
        survivors.end(run.inside)
        lines = Finish(run, record).run()
        forget(run.folder)
    run.remove()
    return lines


def _printable(lines: Iterable[str]) -> list[str]:
    return [visible(line) for line in lines]
