"""docs/guides/overnight.md, with the real Claude Code, a scripted model and simulated Discord."""

import re
import subprocess
import time
from asyncio import to_thread
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import trustme

from tests.discord.scene import OWNER
from tests.docs.test_team_guide import pointed_at, set_up_discord
from tests.door.forge import git_backend
from tests.door.gate import TOKEN
from tests.door.origin import Origin
from tests.start import model
from tests.start.scene import MODEL_KEY, PATIENCE, finished
from tests.support.discord import Discord
from tests.support.guides import Guide, Shell, succeeded

pytestmark = pytest.mark.real

STEPS = [
    model.Shell("git switch -c fix-tax && sed -i s/20/21/ tax.py && git commit -qam 'Raise it'"),
    model.Shell("git push origin fix-tax 2>&1 | grep -om1 'sayso wait [0-9a-f-]*' >~/next"),
    model.Tool("Bash", {"command": "sh ~/next", "timeout": 12 * 3600 * 1000}),
    model.Shell("git push origin fix-tax"),
]


@pytest.fixture
def remote(person):
    """The project's remote, for which the person's git has a token."""
    folder, ca = person.home / "remote", trustme.CA()
    ca.cert_pem.write_to_path(person.home / "ca.pem")
    person.sh("git clone -q --bare . ~/remote/shop.git")
    person.sh("git remote add origin https://git.test/shop.git")
    person.sh(f"git config --global credential.helper '!echo username=a; echo password={TOKEN} #'")
    subprocess.run(["chown", "-R", "root:", folder], check=True)
    with Origin(ca, "git.test", address=("127.0.0.3", 443)) as forge:
        forge.routes["/"] = git_backend(folder, TOKEN)
        yield lambda: subprocess.check_output(["git", "-C", folder / "shop.git", "branch"]).decode()


@pytest.fixture
async def discord():
    async with Discord() as simulator:
        yield simulator


async def posted(discord, words):
    found = await discord.until(lambda: [m for m in discord.posted if words in m.text], PATIENCE)
    return found[0]


def end_the_night(ana):
    """The gate has the real clock, so the quiet hours end within the next minute or so instead."""
    soon = datetime.now(ZoneInfo("Europe/Berlin")) + timedelta(seconds=75)
    hours = f"{soon - timedelta(hours=8):%H:%M}-{soon:%H:%M}"
    ana.add_to_config(f'principals.owner.quiet_hours = "{hours}"')
    ana.run("saysod reload")


async def test_the_guide_leads_to_a_push_a_report_and_an_undo(discord, person, remote):
    person.install_agents()
    with (
        model.Model(STEPS) as scripted,
        Guide("overnight.md", pointed_at(discord) | {"=…": f"={MODEL_KEY}"}) as guide,
        Shell(person.home, person.as_user["user"]) as ana,
    ):
        outside = {"ANTHROPIC_BASE_URL": scripted.url, "SSL_CERT_FILE": f"{person.home}/ca.pem"}
        ana.env = person.env | outside | {"PATH": f"{person.env['PATH']}:{ana.env['PATH']}"}
        await set_up_discord(discord, ana.start(guide.sh("setup")))
        ana.add_to_config(guide.toml())
        ana.add_to_config('network.allow_private = ["127.0.0.3/32"]\ndoor.hold = "1s"')
        ana.run(guide.sh("check"))
        night = await to_thread(ana.start_and_agree, guide.sh("saysod start claude"))

        card = await posted(discord, "fix-tax")
        status = await posted(discord, "\n-# Session `")
        assert card.channel == status.id and "Stop" in status.buttons
        assert {"Approve", "Allow branch", "Deny with a note"} <= card.buttons.keys()
        assert "Raise it" in card.text and "fix-tax" not in remote()
        await discord.until(lambda: len(scripted.results) == 2, PATIENCE)  # nobody is awake yet
        assert "86400000" in scripted.heard(), "the model is told that it may wait so long"
        expires = int(re.search(r"<t:(\d+)", card.text)[1])
        assert expires > time.time() + 11 * 3600
        await discord.press(card, "Approve", OWNER)
        done = await to_thread(finished, night)
        assert (done.returncode, model.DONE in done.stdout) == (0, True), done.stderr
        assert "fix-tax" in remote()
        assert MODEL_KEY not in scripted.heard() and TOKEN not in scripted.heard()

        await to_thread(end_the_night, ana)
        assert "changed  tax.py" in await to_thread(ana.run, guide.sh("changes"))
        await to_thread(lambda: succeeded(ana.start_and_agree(guide.sh("undo"))))
        assert person.sh("cat tax.py; git branch") == "RATE = 20\n* main\n"
        report = await posted(discord, "Morning report")
        assert discord.dms[report.channel] == OWNER
        assert "coder in shop" in report.text and "fix-tax" in report.text
