"""What the settings of every channel have in common. Each provider adds its own."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self, TypeVar

from sayso_config.values import AnyCase, SecretRef, Table

Platform = Annotated[Literal["android", "ios"], AnyCase]


class ChannelSettings(Table):
    """The table [channels.KIND]."""

    token: SecretRef | None = None

    @abstractmethod
    def is_reached_by(self, url: str) -> bool:
        """Whether a raw HTTP request to this URL could forge a card, or answer one."""

    def shared_address(self, written: str) -> str | None:
        """The address that a route's `KIND:WRITTEN` names, unless it names a person."""
        return None


class Account(Table):
    """Who a person is on a channel: principals.NAME.KIND, where one id is not enough."""

    @property
    @abstractmethod
    def external_id(self) -> str:
        """What the provider knows them by."""

    def errors(self, name: str, others: Sequence[Self]) -> Iterator[str]:
        """How it clashes with other people's. Each starts with the key at fault."""
        return iter(())


S = TypeVar("S", bound=ChannelSettings)


class Channels(Table):
    """`schema_with` gives it a field for each provider."""

    @property
    def switched_on(self) -> dict[str, ChannelSettings]:
        return {kind: settings for kind, settings in self if settings}

    def find(self, model: type[S]) -> S | None:
        return next((settings for _, settings in self if isinstance(settings, model)), None)

    def require(self, model: type[S]) -> S:
        settings = self.find(model)
        assert settings, "only a channel that is switched on is ever made"
        return settings
