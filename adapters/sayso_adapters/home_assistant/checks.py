"""What `saysod doctor` and set-up verify."""

from collections.abc import Iterator
from dataclasses import dataclass

from sayso_adapters.finding import Finding
from sayso_adapters.home_assistant.phones import KIND
from sayso_adapters.home_assistant.settings import HomeAssistantPhone
from sayso_adapters.home_assistant.wire import HomeAssistant, User

SET_UP_AGAIN = "run `saysod setup home-assistant`"


@dataclass(frozen=True, slots=True)
class Survey:
    own_id: str
    users: list[User]
    services: list[str]

    def findings(self, name: str, phone: HomeAssistantPhone) -> Iterator[Finding]:
        destination, fix = f"{KIND}:@{name}", f"run `saysod setup home-assistant --name {name}`"
        if phone.user_id == self.own_id:
            detail = "the token is this approver's own, so their presses are ignored"
            yield Finding(destination, detail, f"give sayso a user of its own, then {fix}")
        elif all(user.id != phone.user_id for user in self.users):
            yield Finding(destination, "no active user has this user_id", fix)
        elif phone.notify not in self.services:
            detail = f"there is no service notify.{phone.notify}"
            yield Finding(destination, detail, f"sign in to the Companion app, then {fix}")
        else:
            yield Finding(destination, f"the user and notify.{phone.notify} exist")


async def survey(server: HomeAssistant) -> Survey:
    """Raises HomeAssistantError unless this token can hear presses."""
    async with server.connect() as connection:
        found = Survey(
            await connection.own_id(), await connection.users(), await connection.notify_services()
        )
        await connection.subscribe()
    return found
