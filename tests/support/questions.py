"""Questions, notices and answers, as a World's callers make them."""


async def question(agent, text="Which database?", choices=("Postgres", "SQLite"), **more):
    return await agent.call("POST", "/v1/questions", {"text": text, "choices": choices, **more})


async def notice(agent, text="The tests pass.", **more):
    return await agent.call("POST", "/v1/notices", {"text": text, **more})


async def answer(person, request, text="", **more):
    path = f"/v1/requests/{request['id']}/answer"
    return await person.call("POST", path, {"text": text, **more})
