// opencode has plugins in place of hooks. This one hands its events to `sayso hook opencode`.
import { spawn } from "node:child_process"

const [program, ...words] = HOOK_COMMAND

// `opencode run` exits at the end of its turn, so there the wait for a reply comes in `dispose`.
const isHeadless = process.argv.includes("run") && !process.argv.includes("--mini")
let isFinishing = false
const approved = new Set() // the running calls to which a person said yes

const runHook = (event, cwd, signal) =>
  new Promise((resolve, reject) => {
    const failed = () => reject(new Error("sayso: the hook did not run. Install it again."))
    const detached = event.hook_event_name === "dispose" // so that one Ctrl-C too many misses it
    const hook = spawn(program, words, { cwd, signal, detached, stdio: ["pipe", "pipe", "ignore"] })
    const output = []
    hook.on("error", failed)
    hook.stdin.on("error", failed)
    hook.stdout.on("data", (chunk) => output.push(chunk))
    hook.on("close", (code) => (code === 0 ? resolve(Buffer.concat(output).toString()) : failed()))
    hook.stdin.end(JSON.stringify({ cwd, ...event }))
  })

const textOf = (message) =>
  (message?.parts ?? []).flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

export const Sayso = async ({ client, directory }) => {
  const sessions = new Set()
  const lastTurns = new Map() // by session
  const waits = new Map() // by session or question, each with the means to end it

  // Nothing but a tool call is ever blocked by a failure.
  const tell = (name, session_id, fields, key = session_id) => {
    waits.get(key)?.abort()
    waits.set(key, new AbortController())
    const event = { hook_event_name: name, session_id, ...fields }
    return runHook(event, directory, waits.get(key).signal).then(JSON.parse).catch(() => ({}))
  }

  // Undefined for a subagent, whose turn ends in its parent's hands.
  const lastTurn = async (id) => {
    const [session, messages] = await Promise.all([
      client.session.get({ path: { id } }),
      client.session.messages({ path: { id }, query: { limit: 1 } }),
    ])
    return session.data.parentID ? undefined : messages.data.at(-1)
  }

  // The person's reply to a turn, as a prompt for the same model and agent.
  const replyTo = async (turn) => {
    if (!turn) return
    const { sessionID: id, providerID, modelID, agent, variant, error } = turn.info
    const last_assistant_message = textOf(turn) || error?.data?.message
    const { reason: text } = await tell("session.idle", id, { last_assistant_message })
    const body = { model: { providerID, modelID }, agent, variant, parts: [{ type: "text", text }] }
    return text && { path: { id }, body }
  }

  const handlers = {
    "session.status": ({ sessionID, status }) => {
      sessions.add(sessionID)
      if (status.type === "busy") waits.get(sessionID)?.abort()
    },
    "session.idle": async ({ sessionID }) => {
      if (isHeadless) return lastTurns.set(sessionID, lastTurn(sessionID).catch(() => {}))
      const prompt = await replyTo(await lastTurn(sessionID))
      if (prompt) await client.session.promptAsync(prompt)
    },
    "question.asked": async ({ id, sessionID, questions }) => {
      const { answers } = await tell("question.asked", sessionID, { tool_input: { questions } }, id)
      if (answers) await client._client.post({ url: `/question/${id}/reply`, body: { answers } })
    },
    "question.replied": ({ requestID }) => waits.get(requestID)?.abort(),
    "question.rejected": ({ requestID }) => waits.get(requestID)?.abort(),
    "permission.asked": ({ id, sessionID, tool }) => {
      const reply = (reply) => client._client.post({ url: `/permission/${id}/reply`, body: { reply } })
      if (approved.has(`${sessionID} ${tool?.callID}`)) return reply("once")
      // `opencode run` refuses the others itself, until it stops listening at the end of its turn.
      if (isFinishing) return reply("reject")
    },
  }

  const finishRun = async () => {
    for (const waiting of [...lastTurns.values()]) {
      for (let turn = await waiting, prompt; (prompt = await replyTo(turn)); ) {
        turn = (await client.session.prompt(prompt)).data
        const isJson = process.argv.some((word) => /^(--format=)?json$/.test(word))
        process[isJson ? "stderr" : "stdout"].write(`${textOf(turn)}\n`)
      }
    }
  }

  return {
    // Whatever is thrown here blocks the call, and is what the model reads.
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      approved.delete(`${sessionID} ${callID}`) // A model can use an id again.
      const input = tool === "apply_patch" ? { command: args.patchText } : args
      const event = { session_id: sessionID, tool_name: tool, tool_input: input }
      const answer = JSON.parse(await runHook(event, directory))
      if (answer.decision !== "allow") throw new Error(answer.reason)
      if (answer.by === "person") approved.add(`${sessionID} ${callID}`)
    },
    "tool.execute.after": async ({ sessionID, callID }) => {
      approved.delete(`${sessionID} ${callID}`)
    },
    event: async ({ event }) => {
      Promise.resolve(handlers[event.type]?.(event.properties)).catch(() => {})
    },
    dispose: async () => {
      if (isFinishing) return // A reply starts a second instance, with this plugin in it again.
      isFinishing = isHeadless
      await finishRun().catch(() => {})
      for (const each of waits.values()) each.abort()
      await Promise.all([...sessions].map((id) => tell("dispose", id)))
    },
  }
}
