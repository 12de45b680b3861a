"""On an iPhone, requests take turns at having buttons.

Its app keeps one set of buttons for all its notifications, so each message that brings some
leaves every earlier one dead. A question gives up its turn to any approval.
"""

from dataclasses import dataclass

from sayso_adapters.channels.notification import Notification, elsewhere
from sayso_gate.approval.choices import Choice
from sayso_gate.approval.phone_buttons import Button, buttons_on
from sayso_gate.auth import by_name, derive
from sayso_gate.cards.card import Card
from sayso_gate.core import Gate
from sayso_gate.housekeeping import store_value
from sayso_gate.outbox.progress import show_again
from sayso_gate.records import EVERYONE, OutboxRow, Request, StoredValue
from sayso_gate.view import View

_ON_ITS_CARD = "The buttons are on this request's earlier message, in the ntfy app."
_NOT_YET = "Buttons follow once you have answered the request that has them."


@dataclass(frozen=True, slots=True)
class Turns:
    gate: Gate
    approver: str

    async def allowed(
        self, request: Request, shown: Notification, *, is_nudge: bool
    ) -> Notification:
        """The notification, less any buttons that would kill ones that are still needed."""
        current = await self._current(of_approvals_only=request.is_approval)
        if not shown.buttons or current is None:
            return shown
        if not current.startswith(request.id):
            return shown.without_buttons(f"{_NOT_YET} {elsewhere(request)}")
        if is_nudge or current == self._turn(request, shown.buttons):
            return shown.without_buttons(_ON_ITS_CARD)
        return shown

    async def record(self, request: Request, buttons: tuple[Button, ...]) -> None:
        if buttons:
            await self.gate.run(store_value, self._name, self._turn(request, buttons))

    async def pass_on(self) -> None:
        """If no request has the buttons now, has the most urgent one's card sent again."""
        if await self._current():
            return
        store, destination = self.gate.store, f"ntfy:@{self.approver}"
        waiting = filter(
            self._needs_buttons, await store.state.open_requests(store.now(), EVERYONE)
        )
        for request in sorted(waiting, key=_urgency):
            row = await store.state.get(OutboxRow, request.id, destination)
            if row and row.ref:
                await self.gate.run(show_again, request.id, destination)
                return

    @property
    def _name(self) -> str:
        return f"ntfy buttons {self.approver}"

    def _turn(self, request: Request, buttons: tuple[Button, ...]) -> str:
        key = derive(self.gate.server_key, "turn")[:8]  # a rotation ends the buttons
        return " ".join((request.id, request.action.digest, request.risk, key, *buttons))

    async def _current(self, *, of_approvals_only: bool = False) -> str | None:
        state = self.gate.store.state
        turn = await state.get(StoredValue, self._name)
        request = await state.get(Request, turn.value.split()[0]) if turn else None
        if not (turn and request) or (of_approvals_only and not request.is_approval):
            return None
        return turn.value if self._needs_buttons(request) else None

    def _needs_buttons(self, request: Request) -> bool:
        view = View(self.gate, by_name(self.gate.rules, self.approver))
        return holds_turn(view.short_card(request))


def holds_turn(card: Card) -> bool:
    """Whether it needs the buttons. A send of unknown outcome has one, but can do without."""
    if Choice.ANSWER in card.choices:
        return bool(card.wording.options) and not card.wording.takes_several
    return Button.DENY in buttons_on(card)


def _urgency(request: Request) -> tuple[bool, int, str]:
    return not request.is_approval, -request.risk.level, request.id
