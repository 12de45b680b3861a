"""Keeps a new setting from landing under comments that are about something else."""

from collections.abc import Iterator
from contextlib import contextmanager

from tomlkit.container import Container
from tomlkit.items import AoT, Item, Table


@contextmanager
def closing_comments_kept_last(document: Container) -> Iterator[None]:
    """To tomlkit, all comments up to the next header are a table's, and a new key follows them.

    Under a commented `[[policies]]`, that key would change tables once the example is uncommented.
    """
    taken = [(section, _take_closing(_last_table(section))) for section in _sections(document)]
    yield
    for section, items in taken:
        _last_table(section).value.body.extend((None, item) for item in items)


def _children(container: Container) -> list[Table | AoT]:
    items = (item for key, item in container.body if key and not key.is_dotted())
    return [item for item in items if isinstance(item, Table) or (isinstance(item, AoT) and item)]


def _sections(container: Container) -> Iterator[Table | AoT]:
    """The outer ones first, since comments that close both lead in to what follows the outer."""
    for child in _children(container):
        yield child
        for table in child.body if isinstance(child, AoT) else [child]:
            yield from _sections(table.value)


def _last_table(section: Table | AoT) -> Table:
    table = section.body[-1] if isinstance(section, AoT) else section
    children = _children(table.value)
    return _last_table(children[-1]) if children else table


def _take_closing(table: Table) -> list[Item]:
    """Remove what follows the last key, from the first blank line or commented header on."""
    body = table.value.body
    start = max((index + 1 for index, (key, _item) in enumerate(body) if key), default=0)
    while start < len(body) and body[start][1].as_string().lstrip("# \t")[:1] not in "\r\n[":
        start += 1
    closing = [item for _key, item in body[start:]]
    del body[start:]
    return closing
