"""Going through more files than should be in memory at once."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from decisis._repo.objects import SUBMODULE, Objects
from decisis._repo.tree import Tree

_BYTES_AT_ONCE = 8 * 2**20
_FILES_AT_ONCE = 2000


def each_file(tree: Tree, paths: Sequence[str], largest: int) -> Iterator[tuple[str, bytes]]:
    """As `Tree.read_many`, but a file's bytes are let go soon after its turn."""
    for batch in _batches(tree, paths, largest):
        with closing(Objects(tree.objects.git)) as objects:
            objects.load(batch.values())
            yield from ((path, objects.read(oid)) for path, oid in batch.items())


def _batches(tree: Tree, paths: Sequence[str], largest: int) -> Iterator[dict[str, str]]:
    for start in range(0, len(paths), _FILES_AT_ONCE):
        entries = ((path, tree.entries[path]) for path in paths[start : start + _FILES_AT_ONCE])
        oids = {path: entry.oid for path, entry in entries if entry.mode != SUBMODULE}
        sizes, batch, room = tree.objects.sizes(oids.values()), dict[str, str](), _BYTES_AT_ONCE
        for path, oid in oids.items():
            if sizes.get(oid, largest + 1) <= largest:
                batch[path], room = oid, room - sizes[oid]
            if room <= 0:
                yield batch
                batch, room = {}, _BYTES_AT_ONCE
        yield batch
