"""One line to stderr for each record, from sayso and its libraries alike."""

import logging
import time


def configure() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        format="%(asctime)s.%(msecs)03dZ %(levelname)s %(name)s: %(message)s",
        datefmt="%Y-%m-%dT%H:%M:%S",
        level=logging.WARNING,  # at DEBUG, discord.py would log interaction tokens
        force=True,
    )
    for package in ("sayso_gate", "sayso_adapters", "sayso_bot"):
        logging.getLogger(package).setLevel(logging.INFO)
