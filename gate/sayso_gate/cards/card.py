"""What the approver sees, made once. Channels only lay it out.

Each text here has its control, bidi and invisible characters escaped, but is still the agent's:
a channel must keep its own markup from reading it. Each part is made when it is first read.
"""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import regex
from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.approval.choices import Choice, choices_for, offers_for
from sayso_gate.approval.guards import may_read
from sayso_gate.auth import ANY_APPROVER
from sayso_gate.cards import editing
from sayso_gate.cards.body import body
from sayso_gate.cards.description import Description
from sayso_gate.cards.folders import project_of
from sayso_gate.cards.masking import masked
from sayso_gate.cards.story import Story
from sayso_gate.cards.text import ESCAPE_START, counted, cut, escape, visible
from sayso_gate.cards.writer import BodyWriter, one_line
from sayso_gate.kinds import kind_of, story_of
from sayso_gate.kinds.question import Wording, caution_for
from sayso_gate.offer import Offer
from sayso_gate.principal import Principal
from sayso_gate.records import Request, Status
from sayso_gate.rulebook import Rulebook
from sayso_gate.target import Editable

BODY_START = 8192
SUMMARY_LENGTH = 100
REASON_LENGTH = 1000
WHERE_LENGTH = 24
NAME_LENGTH = 40  # of a project, a session or a subagent
MOST_DENIALS = 3

_SEPARATOR = regex.compile(r"(?!\p{ASCII})[\p{Other_Punctuation}\p{Math_Symbol}]")


class Note(NamedTuple):
    by: str
    text: str


class Card:
    """One request, as one reader may see it. `View` makes these."""

    def __init__(
        self,
        request: Request,
        reader: Principal,
        rules: Rulebook,
        now: datetime,
        denied: Iterable[Request] = (),  # what approvers lately denied this agent, newest first
    ) -> None:
        # The operator's routes choose what a shared channel is shown.
        is_readable = reader is ANY_APPROVER or may_read(rules, reader, request)
        self.request = request if is_readable else request.without_text()
        self.reader = reader
        self.choices = choices_for(rules, reader, request, now)
        self._rules, self._now, self._denied = rules, now, denied
        self._kind = kind_of(request.action)

    # The headline: masked, and never enough to approve by.

    @property
    def headline(self) -> str:
        """Who wants to do what, and where: `builder · shop · run: make deploy`."""
        return f"{self.heading}: {self.subject}" if self.subject else self.heading

    @property
    def heading(self) -> str:
        return " · ".join(filter(None, [self.request.requester, self.where, self.verb]))

    @cached_property
    def where(self) -> str:
        """The name of the project or, where the action happens outside it, of that folder."""
        folder, project = self._described.folder, self.request.project
        folder = project_of(folder, project) if folder else project or ""
        return cut(claimed_name(posixpath.basename(folder.rstrip("/")) or folder), WHERE_LENGTH)

    @property
    def verb(self) -> str:
        return self._described.verb

    @property
    def subject(self) -> str:
        return self._described.subject

    @cached_property
    def lead(self) -> str:
        """The subject, to stand above the body. It is empty if the body opens with the same."""
        opening = one_line(self.masked_body_start.split("\n", SUMMARY_LENGTH), SUMMARY_LENGTH * 2)
        is_repeated = opening.startswith("$ ") or self.subject.removesuffix("…") in opening
        return "" if is_repeated else self.subject

    @cached_property
    def summary(self) -> str:
        """The action's name, and the start of its body."""
        start = self._body(SUMMARY_LENGTH * 4, hide_secrets=True)
        gist = start.split("\n")[0] if start.startswith("$ ") else start
        return cut(" ".join([self.request.action.name, *gist.split()]), SUMMARY_LENGTH)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Short sentences of the gate's own. That a card has none proves nothing."""
        found = [*map(masked, self.request.warnings), *self._described.warnings]
        if ESCAPE_START in self.body_start:
            found.append("Has hidden or look-alike characters.")
        if self.request.unedited:
            found.append("Edited by an approver.")
        return tuple(dict.fromkeys(found))

    # The action

    @cached_property
    def body(self) -> str:
        """All that changes what runs. Approve may appear only beside this and the heading."""
        return self._body()

    @cached_property
    def body_start(self) -> str:
        """The body, or its first BODY_START characters: more than any channel has room for."""
        return self._body(BODY_START)

    @cached_property
    def masked_body_start(self) -> str:
        """For third-party channels."""
        return self._body(BODY_START, hide_secrets=True)

    @property
    def is_masked(self) -> bool:
        return self.masked_body_start != self.body_start

    @property
    def routine(self) -> str:
        """One line, in the gate's own words, for what the body leaves out."""
        return self._described.routine

    @cached_property
    def wording(self) -> Wording:
        """The parts of a question or a notice, for a face that lays them out itself."""
        return Wording.of(self._shown, BodyWriter(None, True, self.request.secrets_erased))

    # The background

    @cached_property
    def reason(self) -> str:
        """The agent's claim: one masked line. Cut it further before it costs the action room."""
        return cut(visible(masked(cut(self.request.reason, REASON_LENGTH * 2))), REASON_LENGTH)

    @cached_property
    def origin(self) -> str:
        """One line on the project, the session and the subagent, which says who vouches for it."""
        request = self.request
        project = posixpath.basename((request.project or "").rstrip("/"))
        parts = {"project": project, "session": request.session, "subagent": request.subagent}
        if request.origin_proven:  # a key tells nothing about subagents
            parts["claimed subagent"] = parts.pop("subagent")
        named = ", ".join(f"{label} {claimed_name(name)}" for label, name in parts.items() if name)
        source = "In a sandbox" if request.origin_proven else "As the agent claims"
        return f"{source}: {named}" if named else ""

    @cached_property
    def remarks(self) -> tuple[str, ...]:
        """Background that may bear on the answer. It holds the agent's text, and has no limit."""
        return (*filter(None, [self.hosts_read]), *self._described.remarks)

    @cached_property
    def hosts_read(self) -> str:
        """One line on what may be steering the agent."""
        hosts = [host.removesuffix(":443") for host in reversed(self.request.hosts_read)]
        count = counted(len(hosts), "unlisted host") + ", newest first" * (len(hosts) > 1)
        return f"This session has read {count}: {visible(', '.join(hosts))}" if hosts else ""

    @property
    def caution(self) -> str:
        """The gate's own warning on a question or a notice."""
        return caution_for(self.request.action)

    @cached_property
    def denials(self) -> tuple[str, ...]:
        """What was lately denied and is like this: the same command, path, target or action."""
        related = (
            Card(each, self.reader, self._rules, self._now)
            for each in self._denied
            if may_read(self._rules, self.reader, each) and self._is_related(each.asked)
        )
        gists = (f"{card.verb} {card.subject}".rstrip() for card in related)
        return tuple(islice(gists, MOST_DENIALS))

    @cached_property
    def offers(self) -> tuple[Offer, ...]:
        """Each one's button needs the heading, the warnings and all of its text beside it."""
        return offers_for(self._rules, self.reader, self.request)

    # The outcome

    @cached_property
    def story(self) -> Story:
        return story_of(self.request, self._now)

    @property
    def status_line(self) -> str:
        """The request's state, in sentences that hold none of the agent's text."""
        erased = " Its secrets were erased." if self.request.secrets_erased else ""
        return self.story.text + erased

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """What people wrote on this very request, in order."""
        newline = escape("\n") if self.request.is_approval else " ↵ "
        return tuple(
            Note(each.by, visible(masked(each.note), newline))
            for each in self.request.decisions
            if each.note
        )

    @property
    def note_label(self) -> str:
        return "Note" if self.request.is_approval else "Answer"

    # Editing

    @cached_property
    def fields(self) -> tuple[editing.Field, ...]:
        """The boxes of its edit form, unmasked. With none, an edit is of the params, as JSON."""
        return editing.fields_of(self._editables, self.request.action.params)

    def edited_params(self, typed: Mapping[str, str]) -> Params:
        """From what was typed in each of the `fields`, by name. It may raise a Refusal."""
        return editing.edited_params(self._editables, self.request.action.params, typed)

    def text(self, *, whole: bool) -> str:
        """The card, unmasked, for a terminal."""
        request, shown = self.request, self.body if whole else cut(self.body_start, BODY_START - 1)
        lines = [
            f"{self.heading}{self.lead and ': '}{self.lead} ({request.risk} risk)"
            if request.is_approval
            else self.heading,
            *(f"! {warning}" for warning in self.warnings),
            shown and f"  {shown}".replace("\n", "\n  "),
            self.reason and f"Reason, as the agent claims: {self.reason}",
            *(f"Recently denied: {denial}" for denial in self.denials),
            *self.remarks,
            self.origin,
            self.routine and f"Routine: {self.routine}",
            *(f"Offer `{offer.id}`: {offer.text}" for offer in self.offers),
            self.status_line,
            *(f"{self.note_label} from {note.by}: {note.text}" for note in self.notes),
        ]
        if request.status is Status.PENDING:
            lines.append(f"Expires at {request.expires_at:%Y-%m-%d %H:%M:%S} UTC.")
        return "\n".join(filter(None, lines))

    @cached_property
    def _shown(self) -> Action:
        request = self.request
        params = {"erased": True} if request.erased else self._kind.shown_params(request)
        return replace(request.action, params=params)

    @cached_property
    def _described(self) -> Description:
        writer = BodyWriter(BODY_START, True, self.request.secrets_erased, self.request.project)
        return self._kind.describe(self._shown, writer)

    def _body(self, most: int | None = None, *, hide_secrets: bool = False) -> str:
        request = self.request
        return body(
            self._shown,
            most=most,
            hide_secrets=hide_secrets,
            secrets_erased=request.secrets_erased,
            project=request.project,
        )

    @cached_property
    def _topics(self) -> set[str]:
        return self._kind.topics(self.request.action)

    def _is_related(self, other: Action) -> bool:
        return not self._topics.isdisjoint(kind_of(other).topics(other))

    @property
    def _editables(self) -> Sequence[Editable]:
        if Choice.EDIT not in self.choices:
            return ()
        return self._kind.editables(self.request.action, self._rules.targets)


def claimed_name(claimed: str) -> str:
    """One short word, with no sign that could part a heading, so it cannot pose as more of one."""
    start = visible(masked(claimed[:REASON_LENGTH]))[: NAME_LENGTH + 1]
    return cut(_SEPARATOR.sub(lambda sign: escape(sign[0]), start).replace(" ", "␣"), NAME_LENGTH)
