"""What `saysod doctor` and set-up verify. Each check spends calls that the gate may need."""

from collections.abc import Mapping

from sayso_adapters.finding import Finding
from sayso_adapters.ntfy.access import Access, Flaw
from sayso_adapters.ntfy.settings import NtfyPhone
from sayso_adapters.ntfy.wire import Ntfy, NtfyError

# Checking one takes five calls, of the sixty that a server allows by default.
MOST_WHILE_LIMITED = 3

LIMITED = Finding(
    "ntfy",
    "the server rate-limits this machine, so a burst of requests will delay cards and presses",
    "add this machine's address to visitor-request-limit-exempt-hosts in ntfy's server.yml, "
    "and restart ntfy",
)


async def examine(
    signed_in: Ntfy, access: Access, phones: Mapping[str, NtfyPhone]
) -> list[Finding]:
    if not phones:
        return []
    limit = await _rate_limit(signed_in, access.anonymous, next(iter(phones.values())))
    findings = [limit]
    for number, (name, phone) in enumerate(phones.items()):
        subject = f"ntfy:@{name}"
        if limit is LIMITED and number >= MOST_WHILE_LIMITED:
            detail = "its topics were not checked, to leave the gate some calls"
            findings.append(Finding(subject, detail, "lift the rate limit"))
        else:
            findings += await _topics(signed_in, access, subject, phone)
    return findings


async def _rate_limit(signed_in: Ntfy, anonymous: Ntfy, phone: NtfyPhone) -> Finding:
    """ntfy counts no message from an exempt address, so one message tells, and uses up nothing."""
    try:
        before = await signed_in.usage()
        if before.has_tier:
            return Finding("ntfy", "the tier of its user sets the rate limit")
        await anonymous.publish({"topic": phone.reply_topic, "cache": "no", "firebase": "no"})
        is_counted = (await signed_in.usage()).messages != before.messages
    except NtfyError as error:
        if error.status == 429:
            return LIMITED
        return Finding("ntfy", "whether the server rate-limits this machine could not be checked")
    return LIMITED if is_counted else Finding("ntfy", "this machine is exempt from the rate limit")


async def _topics(signed_in: Ntfy, access: Access, subject: str, phone: NtfyPhone) -> list[Finding]:
    topic, replies = phone.topic, phone.reply_topic
    faults = []
    try:
        if not await signed_in.can_write(topic):
            faults.append((f"sayso cannot write to {topic}", f"sayso {topic} write-only"))
        if not await signed_in.can_read(replies):
            faults.append((f"sayso cannot read {replies}", f"sayso {replies} read-only"))
        if flaw := await access.flaw(phone):
            rule = f"{topic} deny" if flaw is Flaw.OPEN_TOPIC else f"{replies} write-only"
            faults.append((flaw.value.rstrip("."), f"everyone {rule}"))
    except NtfyError as error:
        cause, _, fix = str(error).partition(": ")
        return [Finding(subject, cause, fix)]
    return [
        Finding(subject, fault, f"on the ntfy server, run `ntfy access {rule}`")
        for fault, rule in faults
    ] or [Finding(subject, f"{topic} is private, and {replies} takes presses")]
