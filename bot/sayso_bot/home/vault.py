"""The encrypted store of secrets. Its key is a file in the home, never in the database."""

from dataclasses import dataclass

from nacl.encoding import Base64Encoder
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from sayso_bot.home.folder import Home, read_key
from sayso_config.errors import ConfigError
from sayso_gate.core import Gate
from sayso_gate.records import Secret
from sayso_gate.secrets import remove_secret, save_secret


@dataclass(frozen=True, slots=True)
class Vault:
    gate: Gate
    home: Home

    async def get(self, name: str) -> str | None:
        stored = await self.gate.store.state.get(Secret, name)
        if stored is None:
            return None
        try:
            return (
                self._box()
                .decrypt(stored.sealed.encode(), name.encode(), encoder=Base64Encoder)
                .decode()
            )
        except (CryptoError, ValueError):
            raise ConfigError(
                f"secret:{name} does not open with {self.home.secrets_key_file}: restore that "
                f"file, or run `saysod secret set {name}`"
            ) from None

    async def set(self, name: str, value: str) -> None:
        # Sealed under its name, so that two rows cannot be swapped.
        sealed = self._box().encrypt(value.encode(), name.encode(), encoder=Base64Encoder)
        await self.gate.run(save_secret, name, sealed.decode())

    async def remove(self, name: str) -> bool:
        return await self.gate.run(remove_secret, name)

    def _box(self) -> Aead:
        return Aead(read_key(self.home.secrets_key_file))
