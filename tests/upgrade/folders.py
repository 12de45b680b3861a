"""Keeps a home or a backup as text: a store as SQL, and a key as hex."""

import sqlite3
from contextlib import closing


def pack(folder, into):
    for path in folder.rglob("*"):
        if path.suffix not in (".db", ".key", ".toml", ".served"):
            continue
        packed = into / path.relative_to(folder)
        packed.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as store:
                # The full-text index is whole in the tables behind it, which are dumped too.
                lines = [line for line in store.iterdump() if '"search_terms" VALUES' not in line]
            packed.with_suffix(".db.sql").write_text("\n".join([*lines, ""]))
        elif path.suffix == ".key":
            packed.with_suffix(".key.hex").write_text(f"{path.read_bytes().hex()}\n")
        else:
            packed.write_text(path.read_text())


def unpack(packed, into):
    into.mkdir(mode=0o700, exist_ok=True)
    for source in filter(lambda path: path.is_file(), packed.rglob("*")):
        path = into / source.relative_to(packed)
        path.parent.mkdir(exist_ok=True)
        if source.suffix in (".sql", ".hex"):
            path = path.with_suffix("")
        path.touch(mode=0o600)
        if source.suffix == ".sql":
            with closing(sqlite3.connect(path)) as store:
                store.executescript(f"{source.read_text()} PRAGMA journal_mode = WAL;")
        elif source.suffix == ".hex":
            path.write_bytes(bytes.fromhex(source.read_text()))
        else:
            path.write_text(source.read_text())
    return into
