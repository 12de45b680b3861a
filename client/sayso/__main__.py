"""The entry point of the `sayso` command."""

import gc
import os
import sys


def main() -> None:
    gc.set_threshold(50_000)  # Importing makes many objects and no garbage.
    match sys.argv[1:]:
        case ["hook", host, *options] if options != ["--help"]:
            from sayso.hook.hosts import HOSTS
            from sayso.hook.main import run_and_exit

            if host in HOSTS:
                run_and_exit(HOSTS[host], options)

    from sayso.cli.app import dispatch

    try:
        code = dispatch(sys.argv[1:])
    except BrokenPipeError:  # The reader has left, as `head` does.
        os._exit(1)
    gc.freeze()  # The interpreter's last collection would only delay the exit.
    sys.exit(code)


if __name__ == "__main__":
    main()
