"""The encrypted store of secrets. Its key is a file in the home, never in the database."""

from contextlib import suppress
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
        with suppress(ConfigError):  # a rotation may fall between reading the row and the key
            return await self._get(name)
        return await self._get(name)

    async def _get(self, name: str) -> str | None:
        stored = await self.gate.store.state.get(Secret, name)
        return _opened(self.home, stored) if stored else None

    async def set(self, name: str, value: str) -> None:
        # The key is read inside the commit, where no rotation can come between.
        await self.gate.run(
            save_secret, name, lambda: _sealed(read_key(self.home.secrets_key_file), name, value)
        )

    async def remove(self, name: str) -> bool:
        return await self.gate.run(remove_secret, name)


def resealed(home: Home, key: bytes, stored: Secret) -> str:
    return _sealed(key, stored.name, _opened(home, stored))


def _sealed(key: bytes, name: str, value: str) -> str:
    # Sealed under its name, so that two rows cannot be swapped.
    return Aead(key).encrypt(value.encode(), name.encode(), encoder=Base64Encoder).decode()


def _opened(home: Home, stored: Secret) -> str:
    sealed, name = stored.sealed.encode(), stored.name
    # A rotation that has committed may not have put its key in place yet.
    with suppress(FileNotFoundError, CryptoError, ValueError):
        box = Aead(home.next_key_file("secrets").read_bytes())
        return box.decrypt(sealed, name.encode(), encoder=Base64Encoder).decode()
    with suppress(CryptoError, ValueError):
        box = Aead(read_key(home.secrets_key_file))
        return box.decrypt(sealed, name.encode(), encoder=Base64Encoder).decode()
    raise ConfigError(
        f"secret:{name} does not open with {home.secrets_key_file}: restore that "
        f"file, or run `saysod secret set {name}`"
    )
