"""What the door's cards offer: a host for the project, web search, and pushes to one branch."""

from collections.abc import Iterator

from msgspec.structs import replace

from sayso_gate.action import Params
from sayso_gate.offer import Draft, Scope
from sayso_gate.records import Session
from sayso_gate.site import WEB_SEARCH

_BRANCHES = "refs/heads/"
_MOST_TIPS = 50


def for_read(place: str) -> Iterator[Draft]:
    may = f"read from {place.removesuffix(':443')}"
    yield Draft("host", "Remember host", Scope.PROJECT, may, (place,))


def for_write(place: str, params: Params) -> Iterator[Draft]:
    # The door gives this reason only for an inference call that has nothing else against it.
    if params.get("why") == WEB_SEARCH:
        may = f"have its model at {place.removesuffix(':443')} search the web"
        yield Draft("search", "Allow search", Scope.SESSION, may, (place,))


def for_push(params: Params) -> Iterator[Draft]:
    ref, *others = params["refs"]
    only_adds = not (ref["forced"] or ref["deleted"]) and ref["tag_subject"] is None
    # A push need not hold the files that it removes or brings back, so only the digest tells.
    keeps_ci = not ref["ci_files"] and ref["ci_digest"] is not None
    is_one_branch = not others and ref["name"].startswith(_BRANCHES)
    if is_one_branch and only_adds and keeps_ci and not params["options"]:
        branch, url = ref["name"].removeprefix(_BRANCHES), params["url"]
        may = (
            f"push to {branch} at {url.removeprefix('https://')}, "
            "if that only adds commits and keeps CI's files"
        )
        bound_to = (url, branch, ref["ci_digest"], "with_token" in params)
        yield Draft("branch", "Allow branch", Scope.SESSION, may, bound_to)


def keeps_ci_files(session: Session, push: Params) -> bool:
    """A push does not hold the commit that it replaces, whose CI files may have been others."""
    return all((ref["old"], ref["ci_digest"]) in session.pushed for ref in push["refs"])


def with_push(session: Session, push: Params) -> Session:
    tips = [(ref["new"], ref["ci_digest"]) for ref in push["refs"] if ref["ci_digest"]]
    return replace(session, pushed=(*session.pushed, *tips)[-_MOST_TIPS:])
