"""Under `saysod start`, the real programs talk with a person who is elsewhere, and only then."""

import pytest

from tests.start import talking
from tests.start.model import DONE, Model
from tests.start.scene import finished
from tests.start.talking import ASKS, cards
from tests.start.terminal import Terminal
from tests.start.test_agents import READY, every_program, pointed_at
from tests.support.process import eventually, listening

pytestmark = pytest.mark.real


@pytest.fixture
def gate(person):
    person.install_agents()
    del person.env["SAYSO_REPLY_WAIT"]
    return person.configure()


@every_program
def test_a_person_who_walked_away_answers_and_replies_from_elsewhere(program, person, gate):
    with Model([ASKS[program]]) as model:
        env = pointed_at(model, program) | {"SAYSO_AWAY_AFTER": "0" if program == "gemini" else "1"}
        with Terminal(person, "start", program, env=env) as screen:
            screen.expect(READY[program])
            screen.type("pick one")
            screen.expect("one")
            screen.press("\r", until=lambda: "pick one" in model.heard())
            talking.answer_the_question(gate, model, screen.wait_for)
            last = talking.reply_to_the_notice(gate, model, screen.wait_for)
            screen.press("\x03", until=screen.is_as_it_was)
            screen.exit_status()
    assert talking.state_of(gate, last) == "ended" and not cards(gate, "all")


def test_a_headless_run_takes_a_reply(person, gate):
    with Model() as model:
        run = person.spawn("start", "claude", "-p", "go", env=pointed_at(model, "claude"))
        eventually(lambda: listening(gate.host, gate.port))
        talking.reply_to_the_notice(gate, model, eventually)
        gate.api("owner", "POST", "/v1/freeze", {})  # which ends the next wait
        done = finished(run)
    assert (done.returncode, done.stdout.strip()) == (0, DONE)
