"""Tells a hook what to find out before it asks."""

from msgspec import Struct

from sayso_gate.action import Action
from sayso_gate.core import Gate
from sayso_gate.kinds.tool_call import ToolCallKind
from sayso_gate.principal import Principal
from sayso_gate.programs.toolchains import RECIPES
from sayso_gate.records import Session
from sayso_gate.starter import names
from sayso_gate.starter.call import ToolCall
from sayso_gate.starter.facts import Question

_FOR_THE_CARD = ("run", "edit", "overwrite", "delete")


class Inquiry(Struct, frozen=True):
    questions: dict[str, Question]
    projects: list[str]
    private: list[str]
    names: dict[str, str]
    recipes: dict[str, list[str]]


async def about(gate: Gate, agent: Principal, action: Action, home: str) -> Inquiry | None:
    session = agent.session and await gate.store.state.get(Session, agent.session)
    if (session and ToolCallKind.is_confined(session)) or not (call := ToolCall.of(action, home)):
        return None
    projects, questions = gate.rules.projects_of(agent.name), call.questions()
    if not projects:
        questions = {key: each for key, each in questions.items() if each["use"] in _FOR_THE_CARD}
    if not questions:
        return None
    private = sorted({path for project in projects for path in project.private})
    folders = [project.path for project in projects]
    return Inquiry(questions, folders, private, names.PATTERNS, RECIPES)
