"""What the bot asks to be allowed, and who can read a channel."""

from sayso_adapters.discord.wire.rest import Json, Rest

TEXT_CHANNELS = (0, 5)  # plain, and for announcements
THREADS = (10, 11, 12)
_PRIVATE_THREAD = 12

_VIEW_CHANNEL, _SEND_MESSAGES, _READ_HISTORY = 1 << 10, 1 << 11, 1 << 16
_CREATE_THREADS, _SEND_IN_THREADS = 1 << 35, 1 << 38
_ADMINISTRATOR = 1 << 3
_PERMISSIONS = _VIEW_CHANNEL | _SEND_MESSAGES | _READ_HISTORY | _CREATE_THREADS | _SEND_IN_THREADS


def invite_link(application_id: str) -> str:
    return (
        f"https://discord.com/oauth2/authorize?client_id={application_id}"
        f"&scope=bot+applications.commands&permissions={_PERMISSIONS}"
    )


async def lacks_for_threads(rest: Rest, channel: Json) -> list[str]:
    """What the server does not grant the bot. A channel's own settings can differ either way."""
    guilds = [each for each in await rest.guilds() if each["id"] == channel.get("guild_id")]
    held = int(guilds[0].get("permissions", 0)) if guilds else 0
    needed = {
        "Create Public Threads": _CREATE_THREADS,
        "Send Messages in Threads": _SEND_IN_THREADS,
    }
    return [name for name, bit in needed.items() if not held & (bit | _ADMINISTRATOR)]


async def is_private(rest: Rest, channel: Json) -> bool:
    """As Discord's Private Channel switch means it: @everyone is denied View Channel there."""
    if channel.get("type") == _PRIVATE_THREAD:
        return True
    if channel.get("type") in THREADS and channel.get("parent_id"):
        channel = await rest.channel(channel["parent_id"])
    everyone = channel.get("guild_id")  # that role has the server's id
    return any(
        rule["id"] == everyone and int(rule["deny"]) & ~int(rule["allow"]) & _VIEW_CHANNEL
        for rule in channel.get("permission_overwrites") or ()
    )
