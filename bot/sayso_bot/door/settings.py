"""The sites that one door is told of. They follow the config, the consents and the secrets."""

import time

from sayso_adapters.door.protocol import Settings
from sayso_adapters.door.sites import Credential, OpenSite
from sayso_adapters.targets.context import fits_a_header
from sayso_bot.runtime.service import Service
from sayso_config.errors import ConfigError
from sayso_config.sites import SiteTable
from sayso_config.values import token_prefix_for
from sayso_gate.link.consent import open_sites

SECRETS_SECONDS = 1  # how long a changed secret may go unnoticed


class SettingsWatch:
    def __init__(self, service: Service, agent: str) -> None:
        self._service, self._agent = service, agent
        self._source: object = None
        self._sent: Settings | None = None
        self._read_at = 0.0

    async def news(self, *, is_wanted: bool) -> Settings | None:
        """None if they have not changed, and are not wanted anyway."""
        config = self._service.config
        sites = await open_sites(self._service.gate.read_only(), self._agent)
        names = {site.name for site in sites}
        is_same_source = not is_wanted and self._source == (config.fingerprint, names)
        if is_same_source and time.monotonic() < self._read_at + SECRETS_SECONDS:
            return None
        tables = [table for name, table in config.sites.items() if name.lower() in names]
        opened = tuple([await self._open(table) for table in tables])
        settings = Settings(opened, config.door.hold.total_seconds())
        is_news = not is_same_source or settings != self._sent
        self._source, self._sent = (config.fingerprint, names), settings
        self._read_at = time.monotonic()
        return settings if is_news else None

    async def _open(self, table: SiteTable) -> OpenSite:
        secrets, credential, problem = self._service.secrets, None, None
        try:
            if table.token:
                token = await secrets.resolve(table.token)
                if not fits_a_header(token):
                    raise ConfigError(f"{table.token} is not one line of ASCII")
                prefix = token_prefix_for(table.token_header, table.token_prefix)
                credential = Credential(token, table.token_header, prefix)
        except ConfigError:
            problem = "Its token cannot be read. Ask the owner to run `saysod doctor`."
        ca_file = str(secrets.folder / table.ca_file) if table.ca_file else None
        return OpenSite(table.hosts, credential, ca_file, table.graphql, table.reads, problem)
