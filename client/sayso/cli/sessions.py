"""`sayso sessions` and `sayso stop`."""

from sayso.cli.console import Console, local_time
from sayso.cli.history import moment
from sayso.cli.parsing import argument, command, option
from sayso.client import Client
from sayso.errors import Invalid, Json

agent_option = option("--agent", metavar="NAME", help="Only this agent's.")


@command(
    agent_option,
    option("--since", type=moment, metavar="TIME", help="From 12h ago, or from 2027-01-31."),
)
def sessions(console: Console, **filters: str | None) -> None:
    """List the latest sessions. A session is one run of an agent."""
    page = console.connect("either").sessions(**filters)
    console.result(page, *map(_line, page["items"]))
    if page["next"]:
        console.say("These are the latest. The inbox lists the rest.")
    elif not page["items"]:
        console.say("There is none.")


@command(argument("session"), agent_option)
def stop(console: Console, session: str, agent: str | None) -> None:
    """Stop one SESSION for good, by its id or its name. The agent's others go on."""
    if not session:  # as an unset variable gives, and it would match any
        raise Invalid("usage", "SESSION is empty. `sayso sessions` lists the ids and names.")
    client = console.connect("approver")
    try:
        # An id comes first, or an agent could name a session after another's id to draw its stop.
        stopped = client.stop_session(session)
    except Invalid:
        stopped = client.stop_session(_id_of(client, session, agent))
    console.result(stopped, _line(stopped))


def _id_of(client: Client, name: str, agent: str | None) -> str:
    found = client.sessions(session=name, agent=agent)["items"]
    if not found:
        raise Invalid("not_found", "No session has that id or name. `sayso sessions` lists them.")
    if len(found) > 1:
        agents = ", ".join(each["agent"] for each in found)
        raise Invalid("usage", f"Several agents have a session of that name. Use --agent: {agents}")
    return str(found[0]["id"])


def _line(session: Json) -> str:
    counts = ", ".join(f"{count} {word}" for word, count in session["counts"].items() if count)
    about = " · ".join(filter(None, [session["agent"], session["label"], counts]))
    claims = " in ".join(repr(each) for each in (session["session"], session["project"]) if each)
    return f"{local_time(session['seen_at'])}  {session['id']}  {about}  {claims}"
