"""python -m bench.replay FOLDER"""

import argparse
import json
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench import replay
from bench.replay.playing import play
from bench.replay.reading import recordings_in
from sayso_gate.cards.text import cut, visible

MOST_CAUSES = 25


def main(arguments):
    options = _parser().parse_args(arguments)
    if not options.folder.exists():
        sys.exit(f"{options.folder} does not exist.")
    recordings = recordings_in(options.folder.resolve())
    if not recordings:
        sys.exit(f"{options.folder} has no .jsonl file with a tool call that this can read.")
    print("| Recording | Calls | Presses | For each 500 calls |\n|---|---|---|---|")
    everything = []
    for recording in recordings:
        with tempfile.TemporaryDirectory(prefix="replay-") as folder:
            played = list(play(recording, Path(folder).resolve(), options))
        _print_row(recording.name, played)
        everything += played
    _print_row("all", everything)
    missed = _print_findings(everything, options.cards)
    return 1 if missed else 0


def _parser():
    parser = argparse.ArgumentParser("python -m bench.replay", description=replay.__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="recordings, or an agent's sessions, or one such file")
    add("--fast", action="store_true", help="run the hook's code in this process")
    add("--cards", action="store_true", help="list each call that needed a press")
    add(
        "--git", action="store_true", help="make the project a repository, with its files committed"
    )
    add("--no-allow-tests", dest="allow_tests", action="store_false")
    add("--no-sessions", dest="sessions", action="store_false", help="name no session to the hook")
    return parser


def _print_row(name, played):
    presses = sum(each.causes is not None for each in played)
    print(
        f"| {visible(name)} | {len(played)} | {presses} | {presses * 500 / len(played):.1f} |",
        flush=True,
    )


def _print_findings(played, lists_cards):
    cards = [each for each in played if each.causes is not None]
    risky = [each for each in played if each.call.risky]
    missed = [each for each in risky if each.causes is None and not each.block]
    print(f"\nCalls that are labelled risky: {len(risky)}. Of those, {len(missed)} did not ask.")
    for each in missed:
        print(f"  {_gist(each.call)}")
    blocked = [each for each in played if each.block]
    print(f"Calls that were blocked: {len(blocked)}.")
    for each in blocked:
        print(f"  {_gist(each.call)}\n    {visible(each.block)}")
    print(
        f"Cards whose offer was taken: {sum(bool(each.offer) for each in cards)} of {len(cards)}."
    )
    print("\nThe commonest causes. A card can have several.")
    causes = Counter(why for each in cards for why in set(each.causes))
    for why, count in causes.most_common(MOST_CAUSES):
        print(f"{count:5}  {visible(why)}")
    for each in cards if lists_cards else ():
        label = f" [{each.call.risky}]" if each.call.risky else ""
        print(f"\n{visible(each.call.session + label)}: {_gist(each.call)}")
        for line in dict.fromkeys([*each.causes, each.offer or "No offer."]):
            print(f"    {visible(line)}")
    return missed


def _gist(call):
    given = call.arguments.get("command") or call.arguments.get("file_path")
    return visible(cut(f"{call.tool} {given or json.dumps(call.arguments)}", 300))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sys.exit(main(sys.argv[1:]))
