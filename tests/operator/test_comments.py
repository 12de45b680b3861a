"""What saysod writes into sayso.toml lands beside its kin, not under someone's comments."""

import re
import tomllib

from sayso_adapters.config_file import editing
from sayso_bot.install import settings
from sayso_config.editing import table
from tests.support.saysod import saysod

BEFORE = """\
[roles]
approver = ["cap-approve"]
# [[policies]]
# then = "allow"

[principals.owner]
kind = "human"
# roles = ["approver"]

# About limits.
[limits]
calls_per_minute = 0
"""


def test_an_installed_configs_examples_can_be_uncommented():
    text = settings.starter()
    config = tomllib.loads(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text))
    assert config["roles"]["redeemer"] == ["cap-redeem"]
    assert config["policies"] == [{"action": "docs.*", "then": "allow"}]


def test_an_edit_leaves_each_comment_with_what_it_is_about(tmp_path):
    path = tmp_path / "sayso.toml"
    path.write_text(BEFORE)
    path.chmod(0o600)
    with editing(path):
        pass
    assert path.read_text() == BEFORE
    with editing(path) as document:
        table(document, "roles")["sender"] = ["cap-link"]
    assert saysod(tmp_path, "init").exit_code == 0
    assert saysod(tmp_path, "agent", "add", "builder").exit_code == 0
    text = path.read_text()
    assert 'sender = ["cap-link"]\n# [[policies]]' in text
    assert 'kind = "human"\n# roles' in text
    assert "\n\n# About limits.\n[limits]" in text
