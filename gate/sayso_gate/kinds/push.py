"""A git push at the door. The door has read its params from the objects that it holds."""

from collections.abc import Iterable, Iterator, Sequence

from sayso_gate.action import Action, Params
from sayso_gate.cards.description import Description
from sayso_gate.cards.text import counted
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.kinds import door_offers
from sayso_gate.kinds.door import DoorKind
from sayso_gate.offer import Draft
from sayso_gate.records import Session
from sayso_gate.site import PUSH

_COMMITS_IN_BODY = 5  # of each ref, so that a phone has room. The others follow as remarks
_SHORT_ID = 8


class PushKind(DoorKind):
    names = PUSH

    def offers(self, action: Action) -> Iterable[Draft]:
        return door_offers.for_push(action.params)

    def offer_holds_in(self, session: Session, action: Action) -> bool:
        return door_offers.keeps_ci_files(session, action.params)

    def after_going_out(self, session: Session, action: Action) -> Session:
        return door_offers.with_push(session, action.params)

    def is_worth_repeating(self, action: Action) -> bool:
        return False  # the next push has other commits

    def describe_call(self, action: Action, writer: BodyWriter) -> Description:
        params = action.params
        return Description(
            "push",
            writer.gist(_subject(params["repository"], params["refs"])),
            _lines(params, writer),
            _warnings(params),
            f"{params['size']:,} bytes of objects{', all refs or none' * params['atomic']}",
            list(_remarks(params["refs"], writer)),
        )


def _name(ref: Params) -> str:
    """A ref's name has no spaces, so no branch can pass for a tag."""
    name: str = ref["name"]
    if name.startswith("refs/tags/"):
        return f"tag {name.removeprefix('refs/tags/')}"
    return name if name.startswith("refs/heads/refs/") else name.removeprefix("refs/heads/")


def _subject(repository: str, refs: Sequence[Params]) -> str:
    if len(refs) > 1:
        return f"{len(refs)} refs to {repository}: {', '.join(map(_name, refs))}"
    [ref] = refs
    if ref["deleted"]:
        return f"delete {_name(ref)} from {repository}"
    if ref["commit_count"]:
        return f"{counted(ref['commit_count'], 'commit')} to {repository}, {_name(ref)}"
    return f"{'create' if ref['created'] else 'move'} {_name(ref)} in {repository}"


def _warnings(params: Params) -> Iterator[str]:
    refs = params["refs"]
    if deleted := sum(ref["deleted"] for ref in refs):
        yield f"Deletes {counted(deleted, 'ref')} on the remote."
    if any(ref["forced"] for ref in refs):
        yield "A forced push, as far as sayso can tell: commits on the remote may be lost."
    if any(ref["ci_files"] for ref in refs):
        yield "Changes CI files, which can run with the repository's secrets."
    if params["options"]:
        yield "Has push options, which the remote may act on."


def _lines(params: Params, writer: BodyWriter) -> Iterator[str]:
    yield writer.line(params["url"])
    for ref in params["refs"]:
        yield f"{writer.line(_name(ref))}: {_move(ref)}"
        yield from (f"  {line}" for line in _contents(ref, writer))
    for option in params["options"]:
        yield f"Push option: {writer.line(option)}"


def _move(ref: Params) -> str:
    old, new = ref["old"][:_SHORT_ID], ref["new"][:_SHORT_ID]
    if ref["deleted"]:
        return f"deleted, was {old}"
    if ref["created"]:
        return f"new, at {new}"
    return f"{old} → {new}{', forced' * ref['forced']}"


def _contents(ref: Params, writer: BodyWriter) -> Iterator[str]:
    if ref["tag_subject"] is not None:
        yield f"Message: {writer.line(ref['tag_subject'])}"
    shown = ref["commits"][:_COMMITS_IN_BODY]
    yield from (_commit(commit, writer) for commit in shown)
    if others := ref["commit_count"] - len(shown):
        yield f"and {counted(others, 'more commit')}" if shown else counted(others, "commit")
    if bases := ", ".join(commit[:_SHORT_ID] for commit in ref["builds_on"]):
        yield f"with the history of {bases}, already on the remote"
    if ref["ci_files"]:
        yield f"CI: {', '.join(map(writer.path, ref['ci_files']))}"


def _commit(commit: Params, writer: BodyWriter) -> str:
    return f"{commit['id'][:_SHORT_ID]} {writer.line(commit['subject'])}"


def _remarks(refs: Sequence[Params], writer: BodyWriter) -> Iterator[str]:
    for ref in refs:
        where = f" in {writer.gist(_name(ref))}" if len(refs) > 1 else ""
        if files := ref["files"]:
            others = ref["file_count"] - len(files)
            more = f", and {others:,} more" if others else ""
            yield f"Files sent{where}: {', '.join(map(writer.path, files))}{more}"
        if earlier := ref["commits"][_COMMITS_IN_BODY:]:
            yield f"Earlier commits{where}: {'; '.join(_commit(each, writer) for each in earlier)}"
