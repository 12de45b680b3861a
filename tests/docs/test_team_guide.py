"""docs/guides/team.md, as a reader follows it, with the Discord simulator."""

from asyncio import to_thread

import pytest

from tests.discord.scene import OWNER, SECOND, STRANGER
from tests.discord.test_setup import send_code, type_into
from tests.support.discord import TOKEN, Discord
from tests.support.guides import Guide, Shell, succeeded

pytestmark = pytest.mark.real

SAM = SECOND


def pointed_at(discord):
    return {"saysod setup discord": f"saysod setup discord --api-url {discord.api_url}"}


async def set_up_discord(discord, setup):
    type_into(setup, f"{TOKEN}\n1\ny\n")
    await send_code(discord, setup, OWNER)
    card = await discord.card("sayso.trial")
    await discord.until(lambda: discord.gateway.connected)
    await discord.press(card, "Approve", OWNER)
    await to_thread(succeeded, setup)
    await discord.until(lambda: not discord.gateway.connected)


async def test_the_guide_leads_to_a_deploy_that_two_people_approved(tmp_path):
    async with Discord() as discord:
        with (
            Guide("team.md", pointed_at(discord)) as guide,
            Shell(tmp_path / "ana") as ana,
            Shell(tmp_path / "ana") as agent,
        ):
            ana.run(guide.sh("init"))
            ana.use_a_free_port()
            await set_up_discord(discord, ana.start(guide.sh("setup")))
            ana.start(guide.sh("serve"))
            await discord.until(lambda: discord.gateway.connected)
            pairing = ana.start(guide.sh("pair"))
            await send_code(discord, pairing, SAM)
            await to_thread(succeeded, pairing, "y\n")
            ana.add_to_config(guide.toml("quorum = 2"))
            await to_thread(ana.run, guide.sh("reload"))

            agent.run(await to_thread(ana.run, guide.sh("agent add")))
            deploy = agent.start(guide.sh("sayso run"))
            card = await discord.card("echo deployed")
            for user in (STRANGER, OWNER, OWNER):
                await discord.press(card, "Approve", user)
            await discord.until(lambda: "1 of 2" in card.text)
            assert deploy.poll() is None
            await discord.press(card, "Approve", SAM)
            assert await to_thread(succeeded, deploy) == "deployed\n"

            assert "50 of 200 left" in await to_thread(agent.run, guide.sh("budgets"))
            refund = agent.start(guide.sh("refund"))
            await discord.press(await discord.card("Over the budget"), "Approve", SAM)
            await to_thread(succeeded, refund)
            assert "50 of 200 left" in (await discord.command("/sayso status", SAM)).reply.text
            assert " sam " in await to_thread(ana.run, guide.sh("audit"))

            agent.start("sayso ask restart --reason 'before Sam leaves'")
            card = await discord.card("before Sam leaves")
            ana.add_to_config(guide.toml("roles = []"))
            await to_thread(ana.run, guide.sh("reload"))
            assert "cap-approve" in (await discord.press(card, "Approve", SAM)).reply.text
