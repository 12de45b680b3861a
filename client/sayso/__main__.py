"""The entry point of the `sayso` command."""

import sys

from sayso.hook.hosts import HOSTS


def main() -> None:
    match sys.argv[1:]:
        case ["hook", host, *options] if host in HOSTS and options != ["--help"]:
            from sayso.hook.main import run_and_exit

            run_and_exit(HOSTS[host], options)

    # Imported here so that this module loads without click.
    from sayso.cli.app import dispatch

    sys.exit(dispatch(sys.argv[1:]))


if __name__ == "__main__":
    main()
