"""The table [channels.home_assistant], and each approver's phone."""

from typing import Annotated
from urllib.parse import unquote, urlsplit

from sayso_config.channels import Account, ChannelSettings, Platform
from sayso_config.values import Count, SecretRef, Url, origin_of, shaped


class HomeAssistantConfig(ChannelSettings):
    url: Url
    token: SecretRef
    daily_limit: Count = 500

    def is_reached_by(self, url: str) -> bool:
        return origin_of(url) == origin_of(self.url) and "/api/" in unquote(urlsplit(url).path)


class HomeAssistantPhone(Account):
    user_id: Annotated[str, shaped(r"[\w-]{1,64}", "copy the user's id from Home Assistant")]
    notify: Annotated[str, shaped(r"[a-z0-9_]+", 'name a service, such as "mobile_app_pixel"')]
    platform: Platform = "android"

    @property
    def external_id(self) -> str:
        return self.user_id
