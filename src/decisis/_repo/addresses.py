"""A file's path as numbers, which a memo may hold: the place of each of its parts in its folder."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from decisis._repo.tree import Tree


def addresses_of(paths: Iterable[str], tree: Tree) -> Iterator[list[int]]:
    places = cache(lambda folder: {name: place for place, name in enumerate(tree.entries.inside(folder))})
    for path in paths:
        parts = path.split("/")
        yield [places("/".join(parts[:depth]))[name] for depth, name in enumerate(parts)]


def paths_at(addresses: Iterable[Sequence[int]], tree: Tree) -> Iterator[str]:
    names = cache(lambda folder: list(tree.entries.inside(folder)))
    for address in addresses:
        parts: list[str] = []
        for place in address:
            parts.append(names("/".join(parts))[place])
        yield "/".join(parts)
