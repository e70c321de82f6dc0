"""Text about many hosts, kept in compressed blocks for as long as what it was made from stands."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import zstandard

from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node

_HOSTS_PER_BLOCK = 128  # On average.
_ROOM_BYTES = 24_000_000
_BYTES_PER_NODE = 64


class _Block(NamedTuple):
    names: tuple[str, ...]  # The hosts and all their ancestors.
    nodes: tuple[Node, ...]
    settings: tuple[object, ...]
    packed: bytes
    fleet: int  # The last in which it was found to stand.

    @property
    def size(self) -> int:
        return len(self.packed) + _BYTES_PER_NODE * len(self.nodes)


class Rendered:
    """No node is changed in place, so a block is right while its nodes are the same objects."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[Hashable, tuple[str, ...]], _Block] = {}
        self._size = 0
        self._all_nodes: tuple[Node, ...] = ()
        self._fleet = 0  # Goes up whenever `_all_nodes` changes.

    def pieces(
        self,
        graph: Graph,
        names: Iterable[str],
        form: Hashable,
        render: Callable[[Node, set[str]], bytes],
    ) -> Iterator[bytes]:
        """What `render` makes of each node and its ancestors, in pieces of any length.

        `form` stands for all else that `render` goes by. `graph` must not change meanwhile.
        """
        settings = (graph.merges, graph.sensitive, graph.has_default)
        fleet = self._number_of(graph)
        for hosts in _in_blocks(names):
            if graph.staged and any(map(graph.changes_of, hosts)):
                yield from (render(it, graph.ancestors(it)) for it in _nodes(graph, hosts))
                continue
            block = self._take((form, hosts))
            if (
                block
                and block.settings == settings
                and (block.fleet == fleet or _stands(block, graph))
            ):
                self._keep((form, hosts), block._replace(fleet=fleet))
                yield zstandard.decompress(block.packed)
                continue
            basis, made = set(hosts), []
            for node in _nodes(graph, hosts):
                basis |= (ancestors := graph.ancestors(node))
                made.append(render(node, ancestors))
                yield made[-1]
            used, packed = tuple(basis), zstandard.compress(b"".join(made), 1)
            # The copy gives back the room that was set aside for the worst case.
            packed = bytes(memoryview(packed))
            block = _Block(used, tuple(_nodes(graph, used)), settings, packed, fleet)
            self._keep((form, hosts), block)

    def _number_of(self, graph: Graph) -> int:
        """One pass over the nodes in their own order is far quicker than a look at each block."""
        now, before = tuple(graph.nodes.values()), self._all_nodes
        if len(now) != len(before) or not all(map(operator.is_, now, before)):
            self._all_nodes, self._fleet = now, self._fleet + 1
        return self._fleet

    def _take(self, key: tuple[Hashable, tuple[str, ...]]) -> _Block | None:
        if block := self._blocks.pop(key, None):
            self._size -= block.size
        return block

    def _keep(self, key: tuple[Hashable, tuple[str, ...]], block: _Block) -> None:
        self._take(key)
        self._blocks[key] = block
        self._size += block.size
        while self._size > _ROOM_BYTES:
            self._take(next(iter(self._blocks)))


def _nodes(graph: Graph, names: Sequence[str]) -> Iterator[Node]:
    return map(graph.nodes.__getitem__, names)


def _stands(block: _Block, graph: Graph) -> bool:
    return all(map(operator.is_, map(graph.nodes.get, block.names), block.nodes))


def _in_blocks(names: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """The names decide where blocks end, so a host that comes or goes changes only its own."""
    block = []
    for name in names:
        block.append(name)
        if hash(name) % _HOSTS_PER_BLOCK == 0:
            yield tuple(block)
            block = []
    if block:
        yield tuple(block)
