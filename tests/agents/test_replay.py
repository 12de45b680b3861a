"""bench/replay, on session files in the shapes that Claude Code, Codex and Gemini write."""

import json
import subprocess
import sys
from pathlib import Path


def write(file, entries):
    file.write_text("".join(json.dumps(entry) + "\r\n" for entry in entries) + '{"cut off')


def test_the_replay_counts_presses_and_runs_and_writes_nothing(tmp_path):
    (project := tmp_path / "shop").mkdir()
    (folder := tmp_path / "sessions").mkdir()
    cwd = str(project)
    lines = [f"touch {project}/ran", f"touch {tmp_path}/ran", "tflint -a", "tflint -b", "git push"]
    uses = [
        {"type": "tool_use", "id": line, "name": "Bash", "input": {"command": line}}
        for line in lines
    ]
    write(folder / "a.jsonl", [{"type": "assistant", "cwd": cwd, "message": {"content": uses}}] * 2)
    shell = json.dumps({"command": ["bash", "-lc", "tflint -c"]})
    items = [
        {"type": "function_call", "name": "shell", "arguments": shell},
        {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "git push -f"}'},
        {"type": "custom_tool_call", "name": "exec", "input": 'tools.exec_command({cmd: "ls"})'},
    ]
    calls = [{"type": "response_item", "payload": item} for item in items]
    write(folder / "b.jsonl", [{"type": "session_meta", "payload": {"cwd": cwd}}, *calls])
    (chats := folder / "shop/chats").mkdir(parents=True)
    (chats.parent / ".project_root").write_text(cwd)
    call = {"id": "1", "name": "run_shell_command", "args": {"command": "tflint -d"}}
    write(chats / "d.jsonl", [{"type": "gemini", "toolCalls": [call]}] * 2)
    mislabelled = {"tool_name": "Bash", "tool_input": {"command": "pwd"}, "risky": "push"}
    write(folder / "c.jsonl", [mislabelled | {"cwd": "@PROJECT@"}])
    before = set(tmp_path.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-m", "bench.replay", "--fast", folder],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert f"| {project} | 9 | 4 | 222.2 |" in done.stdout, done.stderr
    assert ("Of those, 1 did not ask.\n  Bash pwd" in done.stdout, done.returncode) == (True, 1)
    assert set(tmp_path.rglob("*")) == before
