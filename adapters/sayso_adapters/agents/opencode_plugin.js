// opencode has plugins in place of hooks. This one hands each tool call to `sayso hook opencode`.
import { spawn } from "node:child_process"

const runHook = (event, seconds) =>
  new Promise((resolve, reject) => {
    const hook = spawn("/sayso/bin/sayso", ["hook", "opencode", "--timeout", String(seconds)], {
      stdio: ["pipe", "pipe", "ignore"],
    })
    const output = []
    hook.on("error", reject)
    hook.stdin.on("error", reject)
    hook.stdout.on("data", (chunk) => output.push(chunk))
    hook.on("close", (code) =>
      code === 0 ? resolve(Buffer.concat(output).toString()) : reject(new Error("sayso: the hook did not run.")),
    )
    hook.stdin.end(JSON.stringify(event))
  })

export const Sayso = async ({ directory }, { seconds }) => ({
  // Whatever is thrown here blocks the call, and is what the model reads.
  "tool.execute.before": async ({ tool, sessionID }, { args }) => {
    const input = tool === "apply_patch" ? { command: args.patchText } : args
    const event = { session_id: sessionID, cwd: directory, tool_name: tool, tool_input: input }
    const answer = JSON.parse(await runHook(event, seconds))
    if (answer.decision !== "allow") throw new Error(answer.reason)
  },
})
