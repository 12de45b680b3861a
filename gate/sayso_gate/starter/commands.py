"""What a shell line needs a person for, apart from each file that it uses."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from sayso_gate.cards import hazards
from sayso_gate.cards.folders import is_within
from sayso_gate.offer import Draft
from sayso_gate.programs.line import steps_of
from sayso_gate.programs.step import Kind, Step, Use
from sayso_gate.starter.call import Part
from sayso_gate.starter.drafts import draft, short
from sayso_gate.starter.facts import Place, about_folder
from sayso_gate.starter.files import Files
from sayso_gate.starter.tools import CHANGES, FileUse
from sayso_gate.starter.verdict import Need, Project

_FREE = (Kind.READS, Kind.CHANGES_FILES, Kind.LOCAL_GIT)
_DESTRUCTIVE = (Use.OVERWRITE, Use.DELETE)
_NEVER_OFFERED = (Kind.INSTALL, Kind.NETWORK_WRITE, Kind.PUSH, Kind.DISCARDS, Kind.SAYSOD)
_LONGEST_NAME = 60
_MOST_SCRIPT_LINES = 200


@dataclass(frozen=True)
class Commands:
    parts: Sequence[Part]
    files: Files
    projects: Sequence[Project]

    def needs_of(self, part: Part, step: Step) -> Iterator[Need]:
        name = " ".join(step.prefixes[-1])[:_LONGEST_NAME] if step.prefixes else _subject(step)
        if step.kind is Kind.SAYSOD:
            yield Need("No agent may run saysod.", "saysod", is_denied=True)
            return
        if not step.kind.can_be_offered:
            yield Need(f"`{name}` {step.kind}.", name)
            return
        answers = [self.files.facts.answer(about_folder(each, step)) for each in part.folders]
        if not all(answers):
            yield Need("The hook could not look at where it runs.", name)
            return
        folders = [place for answer in answers if answer for place in answer]
        for folder in folders:
            yield from self._of_git(folder)
            yield from map(self.files.secret, folder.shows)
            if step.kind in _FREE:
                yield from self.files.outside(folder, is_change=step.kind is not Kind.READS)
        runs_tests = all(map(self._allows_tests, folders)) and self._stays_inside(part)
        if step.kind not in _FREE and not (step.kind is Kind.TESTS and runs_tests):
            drafts = self._drafts(part, step, folders)
            if step.family and all(each.project for each in folders) and self._stays_inside(part):
                drafts += (draft(step.family, "family", step.family),)
            yield Need(f"`{name}` {step.kind}.", name, drafts)
        elif any(each.has_hooks and not self._allows_tests(each) for each in folders):
            drafts = self._drafts(part, step, [each for each in folders if each.has_hooks])
            drafts = tuple(d._replace(may=f"{d.may} with the repository's hooks") for d in drafts)
            yield Need(f"`{name}` runs the repository's hooks.", name, drafts)

    def needs_of_the_whole(self) -> Iterator[Need]:
        """The facts date from before the line, which may change them as it runs."""
        replaced = [
            (use, place)
            for use, place in self._changes
            if use.target.use in _DESTRUCTIVE or use.edits
        ]
        for number, (move, landing) in enumerate(replaced):
            if move.is_moved and move.target.use is Use.OVERWRITE:
                others = (pair for n, pair in enumerate(replaced) if n != number)
                if any(_lands_on(use, place, move, landing) for use, place in others):
                    yield Need("It moves a file, and may then replace it.", landing.path)
        yield from self._globs_over_new_files()
        steps = [part.step for part in self.parts if part.step]
        if self.files.facts.has_cdpath and any(map(_may_follow_cdpath, steps)):
            yield Need("CDPATH is set, so `cd` may lead anywhere.", "cd")

    def _globs_over_new_files(self) -> Iterator[Need]:
        """A glob that copies or changes files may also match one that another command makes."""
        for part in self.parts:
            changed = [use.target for use in part.uses if use.target.use in CHANGES]
            sources = (source for each in changed for source in each.sources)
            for glob in (each.path for each in (*changed, *sources) if each.is_glob):
                made = (place.path for use, place in self._changes if use not in part.uses)
                if any(fnmatchcase(path, posixpath.normpath(glob)) for path in made):
                    yield Need("A glob may match a file that this line writes.", glob)

    @cached_property
    def _changes(self) -> list[tuple[FileUse, Place]]:
        uses = [use for part in self.parts for use in part.uses if use.target.use in CHANGES]
        return [(use, place) for use in uses for place in self.files.places_of(use) or ()]

    def _of_git(self, folder: Place) -> Iterator[Need]:
        if folder.is_bare:
            yield Need("Git would take its settings from a bare repository.", "git")
        elif root := folder.foreign_git:
            may = f"let git run the programs that `{self._short(root)}` is set up with"
            why = "Git would run programs that another repository names."
            yield Need(why, root, (draft(may, "git", root),))

    def _allows_tests(self, folder: Place) -> bool:
        return any(each.allows_tests and each.path == folder.project for each in self.projects)

    def _stays_inside(self, part: Part) -> bool:
        used = (use for use in part.uses if use.target.use in (Use.RUN, Use.MENTION))
        places = (place for use in used for place in self.files.places_of(use) or ())
        # A virtual environment's interpreter is a link to the system's.
        return all(p.project or (p.script and p.script.text is None) for p in places)

    def _drafts(self, part: Part, step: Step, folders: list[Place]) -> tuple[Draft, ...]:
        """A grant is tied to each script's content, and to any folder outside the project."""
        run = [self.files.places_of(use) for use in part.uses if use.target.use is Use.RUN]
        scripts = [place for places in run for place in places or ()]
        if None in run or any(is_within(s.path, p.path) for s in scripts for _, p in self._changes):
            return ()
        if any(_spells_out_a_risk(each, self.files.facts.home) for each in scripts):
            return ()
        hashes = sorted({p.script.sha256 for p in scripts if p.script and p.script.size})
        elsewhere = sorted({each.path for each in folders if not each.project})
        where = "".join(f" in `{self._short(each)}`" for each in elsewhere)
        pinned = " while its script is unchanged" if hashes else ""
        return tuple(
            draft(
                f"run `{' '.join(prefix)} …`{where}{pinned}", "run", prefix, (*hashes, *elsewhere)
            )
            for prefix in step.prefixes
        )

    def _short(self, path: str) -> str:
        return short(path, self.files.facts.home)


def _lands_on(use: FileUse, place: Place, move: FileUse, landing: Place) -> bool:
    return place.path == landing.path if use is move else is_within(place.path, landing.path)


def _spells_out_a_risk(place: Place, home: str) -> bool:
    """Whether it is a shell script, and one of its lines does what no offer may cover."""
    text = (place.script and place.script.text) or ""
    if not (place.path.endswith((".sh", ".bash", ".zsh")) or re.match(r"#!.*sh\b", text)):
        return False
    lines = text.split("\n")[:_MOST_SCRIPT_LINES]
    return any(step.kind in _NEVER_OFFERED for line in lines for step in steps_of(line, "/", home))


def _subject(step: Step) -> str:
    """The program and, where it has verbs, its verb."""
    # A line that could not be read is one word.
    line = step.words[0] if len(step.words) == 1 else shlex.join(step.words)
    commands = (words for words in hazards.commands_in(line) if words[0] not in ("cd", "sudo"))
    program, verb, *_ = (*next(commands, step.words), "", "")
    program = program.strip().partition(" ")[0]
    has_verb = hazards.HAS_VERBS.fullmatch(program) and re.fullmatch(r"[a-z][a-z-]*", verb)
    return (f"{program} {verb}" if has_verb else program)[:_LONGEST_NAME] or "the shell"


def _may_follow_cdpath(step: Step) -> bool:
    is_move = step.words[:1] in (("cd",), ("pushd",))
    return is_move and not step.words[-1].startswith(("/", "./", "../", "~"))
