// opencode has plugins in place of hooks. This one hands each tool call to `sayso hook opencode`.
import { spawn } from "node:child_process"

const [program, ...words] = HOOK_COMMAND

const runHook = (event, cwd) =>
  new Promise((resolve, reject) => {
    const failed = () => reject(new Error("sayso: the hook did not run. Install it again."))
    const hook = spawn(program, words, { cwd, stdio: ["pipe", "pipe", "ignore"] })
    const output = []
    hook.on("error", failed)
    hook.stdin.on("error", failed)
    hook.stdout.on("data", (chunk) => output.push(chunk))
    hook.on("close", (code) => (code === 0 ? resolve(Buffer.concat(output).toString()) : failed()))
    hook.stdin.end(JSON.stringify(event))
  })

export const Sayso = async ({ directory }) => ({
  // Whatever is thrown here blocks the call, and is what the model reads.
  "tool.execute.before": async ({ tool, sessionID }, { args }) => {
    const input = tool === "apply_patch" ? { command: args.patchText } : args
    const event = { session_id: sessionID, cwd: directory, tool_name: tool, tool_input: input }
    const answer = JSON.parse(await runHook(event, directory))
    if (answer.decision !== "allow") throw new Error(answer.reason)
  },
})
