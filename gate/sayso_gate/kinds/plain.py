"""A plain ask, which a yes turns into a token. Every other kind says how it differs from this."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from sayso_gate.action import Action, Params
from sayso_gate.cards import hazards
from sayso_gate.cards.description import Description
from sayso_gate.cards.letter import Letter
from sayso_gate.cards.story import Story, Tone
from sayso_gate.cards.writer import BodyWriter
from sayso_gate.detection.eraser import Eraser
from sayso_gate.offer import Draft
from sayso_gate.policy import Policy
from sayso_gate.records import Request, Session, Status
from sayso_gate.shell import Command, Splitter
from sayso_gate.target import Editable, Target
from sayso_gate.transaction import Transaction


class Demands(NamedTuple):
    """What a kind holds an ask to, whatever the config says."""

    capabilities: frozenset[str] = frozenset()
    human_decides: bool = False
    longest_token_ttl: timedelta = timedelta.max
    usual_token_ttl: timedelta | None = None  # in place of `tokens.ttl`


class RequestKind:
    names = "*"  # the actions of this kind, as a pattern
    can_be_edited = True
    yields_token = True
    # Where every ask has the same params: each one's type. `PurePath` is text of an absolute path,
    # and a mapping lists the keys of a table.
    param_types: ClassVar[Mapping[str, object]] = {}
    # Whether a missing param is just unused, so that an allow which tests it simply does not hold.
    omits_unused_params = False

    # Checks

    def demands(self, action: Action) -> Demands:
        return _NO_DEMANDS

    def shell_line(self, action: Action) -> object:
        return action.params.get("command")

    def commands(self, action: Action, split: Splitter) -> Sequence[Command] | None:
        """What a policy's `command` is matched against. None unless it is all plain commands."""
        line = self.shell_line(action)
        if not isinstance(line, str) or not (found := split(line)):
            return None
        has_pipe = "|" in line.replace("||", "")
        return [Command(words, is_piped=has_pipe and n > 0) for n, words in enumerate(found)]

    def why_allow_falls_short(
        self, action: Action, allow: Policy, targets: Mapping[str, Target]
    ) -> str | None:
        """Why this rule, though it matches, is too broad to spare a person the question."""
        return None

    async def is_free_in(self, tx: Transaction, session: Session, action: Action) -> bool:
        """Whether this sandbox may do it with no card, unless a rule says otherwise."""
        return False

    def offers(self, action: Action) -> Iterable[Draft]:
        """The wider grants that its card offers, narrowest first. Only these can cover it."""
        return ()

    def offer_holds_in(self, session: Session, action: Action) -> bool:
        """For what an offer promises, and only the session's past can prove."""
        return True

    def is_worth_repeating(self, action: Action) -> bool:
        """Whether its card has buttons for a timed grant, which covers exactly these params."""
        return True

    def lists_other_input(self, action: Action, allow: Policy) -> bool:
        """Whether the rule names all that a command is given besides its words."""
        return False

    def denial_subject(self, action: Action) -> str:
        """What a run of denials is counted against."""
        return action.name.lower()

    def denial_reach(self, action: Action) -> str:
        """The same, in words: what a wall that such a run has built keeps from a person."""
        return f"every {action.name} request"

    async def prepare(self, tx: Transaction, request: Request) -> Request:
        """Checks a new or edited request, and adds whatever else its approver is to be shown."""
        return request

    def has_same_effect(self, one: Request, other: Request) -> bool:
        """Whether the same params do the same in both, though the config may have changed."""
        return True

    # The card

    def shown_params(self, request: Request) -> Params:
        return request.action.params

    def describe(self, action: Action, writer: BodyWriter) -> Description:
        """The action comes with its `shown_params`, which may have any shape, or be erased."""
        params, line = action.params, self.shell_line(action)
        if letter := Letter.within(params):
            return Description(action.name, letter.gist(writer), letter.lines(writer))
        commands = hazards.commands_in(line if isinstance(line, str) else "")
        warnings = hazards.warnings_about(commands)
        return Description(action.name, writer.gist_of(params), writer.values(params), warnings)

    def editables(self, action: Action, targets: Mapping[str, Target]) -> Sequence[Editable]:
        """The boxes in which a person edits it. With none, they edit the params as JSON."""
        if not (letter := Letter.within(action.params)):
            return ()
        return (
            Editable("to", "To", "to"),
            *([Editable("cc", "Cc", "cc", is_optional=True)] if letter.cc else []),
            Editable("subject", "Subject", "subject"),
            Editable("text", "Text", letter.text_param, is_long=True),
        )

    def topics(self, action: Action) -> set[str]:
        """A card recalls an earlier denial only if the two share one of these."""
        line, cwd = self.shell_line(action), action.params.get("cwd")
        if not isinstance(line, str):
            return {action.name.lower()}
        return hazards.topics_of(hazards.commands_in(line), cwd if isinstance(cwd, str) else "/")

    def what_followed(self, request: Request, now: datetime) -> Story:
        """What came of an approval."""
        if report := request.report:
            how = "succeeded" if report.succeeded else "failed"
            if report.exit_status is not None:
                how += f", with exit status {report.exit_status}"
            text = f"{request.redeemed_by} says that it {how}."
            tone, label = (Tone.GOOD, "approved") if report.succeeded else (Tone.BAD, "failed")
            return Story(tone, label, text)
        if request.voided:
            why = request.withdrawal or "It was withdrawn."
            return Story(Tone.NEUTRAL, "withdrawn", f"{why} The approval was not used.")
        if not request.redeemed_at and not request.is_spendable(now):
            return Story(Tone.NEUTRAL, "unused", "The approval ran out unused.")
        return Story(Tone.GOOD, "approved", "")

    # After the answer. These return the changed record, for the caller to save.

    def after_ending(self, tx: Transaction, request: Request) -> Request:
        if request.status is not Status.APPROVED:
            return request
        token_ttl = tx.rules.terms(request.action, request.risk).token_ttl
        # The token of a standing grant arrives with the grant's end as its latest time.
        latest = request.token_expires_at or tx.now + token_ttl
        return replace(request, token_expires_at=min(latest, tx.now + token_ttl))

    def after_going_out(self, session: Session, action: Action) -> Session:
        return session

    def after_withdrawal(self, tx: Transaction, request: Request) -> Request:
        return request

    def without_secrets(self, params: Params, eraser: Eraser) -> Params:
        """The params as they are kept once the request can no longer be spent."""
        kept: Params = eraser.values(params)
        return kept


_NO_DEMANDS = Demands()
