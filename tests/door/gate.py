"""A real service whose agent may use the door, and what a test asks of it."""

import json

import trustme

from tests.support.process import BIN, Process, Saysod, eventually

TOKEN = "ghp_Zq3vT8kLm2Xw9Rb5Ny7Hc4Jd6Fs1Ga0PeUoI"
CONFIG = """
[roles]
approver = ["cap-approve", "cap-admin"]
sender = ["cap-link"]

[principals.owner]
kind = "human"
roles = ["approver"]

[principals.builder]
kind = "agent"
roles = ["sender"]

[network]
allow_private = ["127.0.0.0/29"]
"""
# For a gate that several tests share, since each asks it for cards again and again.
MUCH_POLLING = "\n[limits]\ncalls_per_minute = 100000\n"


def site(name, *hosts, **settings):
    """The TOML of a site. `token="env:SITE_TOKEN"` gives it TOKEN."""
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"hosts": hosts, **settings}.items()]
    return "\n".join(["", f"[sites.{name}]", *lines, ""])


class DoorGate(Saysod):
    """It trusts `authority`, as a machine trusts the public ones."""

    def __init__(self, top, config="", authority=None):
        self.authority = authority or trustme.CA()
        self.authority.cert_pem.write_to_path(top / "ca.pem")
        env = {
            "SSL_CERT_FILE": top / "ca.pem",
            "SITE_TOKEN": TOKEN,
            "XDG_STATE_HOME": top / "state",
        }
        super().__init__(top / "home", CONFIG + config, env=env)
        self.work = top / "work"
        self.work.mkdir()
        if "[sites." in config:
            self.saysod("consent", "--yes")

    def reconfigure(self, config):
        self.configure(CONFIG + config)
        self.saysod("consent", "--yes")
        self.saysod("reload")

    def sandbox(self, script, *options, agent="builder"):
        """Starts a shell script in `saysod sandbox`."""
        argv = [BIN / "saysod", "sandbox", agent, "--workdir", self.work, *options]
        child = Process([*argv, "--", "sh", "-c", script], env=self.env, cwd="/")
        self._children.append(child)
        return child

    def pending(self):
        page = self.api("owner", "GET", "/v1/requests?status=pending&card=true")
        assert "items" in page, page
        return page["items"]

    def card(self):
        """Waits for the one request that is pending."""
        [request] = eventually(self.pending)
        return request

    def events(self, name):
        entries = map(json.loads, self.saysod("audit", "export").splitlines())
        return [entry for entry in entries if entry.get("event") == name]
