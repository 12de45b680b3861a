import json


def test_history_lists_what_was_found_with_exact_times(gate):
    asked = [gate.ask(f"allowed.{name}", {"text": "Nightly Report\x1b[2J"}) for name in "ab"]
    listed = gate.sayso("history", "--since", "12h", "report", "nightly", approver="owner")
    lines = listed.stdout.splitlines()
    assert [line.split()[3] for line in lines] == [each["id"] for each in reversed(asked)]
    assert asked[1]["created_at"][16:19] in lines[0][:19] and "\x1b" not in listed.stdout

    cut = gate.sayso("history", "--agent", "builder", "--limit", "1", "--json", "nightly")
    assert [each["action"] for each in json.loads(cut.stdout)["items"]] == ["allowed.b"]
    assert "the latest 1" in cut.stderr
    bad = gate.sayso("history", "--since", "last night")
    assert (bad.returncode, "such as 12h" in bad.stderr) == (2, True)
