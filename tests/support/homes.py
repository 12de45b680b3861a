"""Homes that have served, for tests of what becomes of their files."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import asyncpg

from sayso_bot.home.folder import Home
from sayso_bot.home.opening import open_home, serving
from sayso_bot.runtime.service import running
from tests.support.process import PEOPLE
from tests.support.saysod import saysod


def configure(home, url=None, more=""):
    store = f'[store]\nurl = "{url}"\n' if url else ""
    (home / "sayso.toml").write_text(store + PEOPLE + more)


def ok(home, *words, stdin=None):
    done = saysod(home, *map(str, words), stdin=stdin)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def refused(home, *words):
    done = saysod(home, *map(str, words))
    assert done.exit_code == 1, done.output
    return done.stderr


def serve_once(home):
    """Starts the service and stops it. Raises whatever keeps it from starting."""

    async def start():
        with serving(Home(home), "serve"):
            async with open_home(Home(home)) as opened, running(opened):
                pass

    asyncio.run(start())


def served_home(home, url=None):
    """It has a key for builder, and a secret."""
    ok(home, "init")
    configure(home, url)
    ok(home, "key", "issue", "builder")
    ok(home, "secret", "set", "name", stdin="value")
    serve_once(home)
    return home


def sql(store, statement):
    """`store` is a SQLite file, or a PostgreSQL URL."""

    async def on_postgres():
        connection = await asyncpg.connect(store)
        try:
            return [tuple(row) for row in await connection.fetch(statement)]
        finally:
            await connection.close()

    if isinstance(store, str):
        return asyncio.run(on_postgres())
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def empty_database(url):
    sql(url, "DROP SCHEMA public CASCADE")
    sql(url, "CREATE SCHEMA public")


def as_first_release_left_it(home, store):
    """No id in the store, a bare pid in the lock, and for SQLite an empty marker."""
    sql(store, "DELETE FROM marks WHERE name = 'store_ids'")
    (home / "sayso.db.served").unlink()
    (home / "serve.lock").write_text(f"{(home / 'serve.lock').read_text().split()[0]}\n")
    if not isinstance(store, str):
        store.with_name(f"{store.name}.served").touch()


def afresh(original, copy):
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(original, copy)
