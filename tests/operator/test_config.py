import pytest

from sayso_config.errors import ConfigError
from tests.support.saysod import saysod
from tests.support.world import BASE

DISCORD = f"""
[channels.discord]
application_id = "1"
public_key = "{"0" * 64}"
channel = "2"
api_url = "http://127.0.0.1:9"
"""


def check(home, content, mode=0o600):
    config = home / "sayso.toml"
    config.write_bytes(content.encode() if isinstance(content, str) else content)
    config.chmod(mode)
    return saysod(home, "check")


@pytest.mark.parametrize(
    ("config", "key", "fix"),
    [
        ("[limit]", "limit", "`limits`"),
        ("[limits]\npending_per_agnet = 1", "limits.pending_per_agnet", "`pending_per_agent`"),
        ("[limits]\ncards_per_hour = -1", "limits.cards_per_hour", "0"),
        ('[actions.x]\nRisk = "low"', "actions.x.Risk", "`risk`"),
        ('[actions."a b"]', "actions.a b", "wildcard"),
        ('[[policies]]\nthen = "allow"\nactoin = "x"', "policies[1].actoin", "`action`"),
        ('[[policies]]\nthen = "maybe"', "policies[1].then", "'allow'"),
        ('[[policies]]\nthen = "deny"\nagent = "bilder"', "policies[1].agent", "`builder`"),
        ('[tiers.high]\nttl = "0s"', "tiers.high.ttl", '"1s"'),
        ("[tiers.high]\nttl = 90", "tiers.high.ttl", '"90s"'),
        ("[tiers.severe]", "tiers.severe", "'critical'"),
        ('[principals.x]\nkind = "agent"\nroles = ["sendr"]', "principals.x.roles", "`sender`"),
        ('[principals.x]\nkind = "ephemeral"\nroles = ["admin"]', "principals.x", "no roles"),
        ('[principals.Owner]\nkind = "agent"', "principals.Owner", "choose another"),
        ('[principals.x]\nkind = "human"\ndiscord = 123', "principals.x.discord", "quotes"),
        ('[server]\nlisten = "0.0.0.0:8347"', "server", "tls_cert"),
        (DISCORD + 'token = "env:T"', "channels.discord", "principals.NAME.discord"),
        ('[[routes]]\nto = ["discord"]', "routes[1].to", "[channels.discord]"),
        ("[limits", "TOML", "at end of document"),
    ],
)
def test_a_bad_config_names_the_file_the_key_and_the_fix(tmp_path, config, key, fix):
    result = check(tmp_path, BASE + config)
    assert result.exit_code == 1
    for part in (str(tmp_path / "sayso.toml"), f"{key}:", fix):
        assert part in result.stderr


def test_an_inline_secret_is_refused_without_being_shown(tmp_path):
    result = check(tmp_path, DISCORD + 'token = "hunter2-hunter2"')
    assert "channels.discord.token: an inline secret" in result.stderr
    assert "hunter2" not in result.output


@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_a_config_that_others_can_write_is_refused(tmp_path, mode):
    assert "chmod go-w" in check(tmp_path, BASE, mode).stderr


def test_utf_16_is_named_as_the_cause(tmp_path):
    assert "not UTF-8" in check(tmp_path, BASE.encode("utf-16")).stderr


def test_a_misspelt_built_in_capability_draws_a_warning(tmp_path):
    assert "`cap-approve`?" in check(tmp_path, '[roles]\nboss = ["cap-aprove"]').stderr


async def test_a_bom_crlf_and_capitals_read_like_a_clean_file(blank):
    blank.write('[actions.Deploy]\nrisk = "LOW"\nttl = "5M"\n[[policies]]\nthen = "Allow"')
    config = blank.home.config_file
    config.write_text(config.read_text(), encoding="utf-8-sig", newline="\r\n")
    request = await (await blank.restart()).builder.ask()
    assert (request["risk"], request["status"]) == ("low", "approved")


async def test_a_bad_reload_leaves_the_last_good_config_running(blank):
    world = await blank.start('[[policies]]\nthen = "deny"')
    with pytest.raises(ConfigError, match="policies"):
        await world.reload('[[policies]]\nthen = "alow"')
    assert (await world.builder.ask())["status"] == "denied"


async def test_a_reload_says_what_needs_a_restart(world):
    assert "Restart to apply [store]" in await world.reload('[store]\nurl = "sqlite:other.db"')


def test_a_home_in_which_others_can_replace_the_config_is_refused(tmp_path):
    tmp_path.chmod(0o777)
    assert f"chmod go-w {tmp_path}`" in check(tmp_path, BASE).stderr
