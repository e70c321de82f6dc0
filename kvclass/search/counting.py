"""Counts nodes by the values of fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pyroaring import BitMap

from kvclass.errors import OverLimit
from kvclass.model import limits
from kvclass.query.leaves import NULL, Leaf, spelling
from kvclass.query.tree import Field
from kvclass.search.pace import Pace
from kvclass.search.snapshot import IndexSnapshot

Cell = tuple[tuple[Leaf, ...], BitMap]


async def count_by(
    snapshot: IndexSnapshot, fields: Sequence[Field], nodes: BitMap
) -> list[tuple[tuple[Leaf, ...], int]]:
    """Each combination of the fields' values with its count, largest first, then by value."""
    pace = snapshot.pace
    cells: list[Cell] = [((), nodes)]
    for field in fields:
        groups = await covering(await snapshot.groups(field), nodes, pace)
        # Crossing every cell with every group is quickest until the pairs outnumber the nodes.
        crossing = len(cells) * len(groups) <= max(len(groups), 2 * len(nodes))
        split = _crossed(cells, groups) if crossing else _dealt(cells, await _by_node(groups, pace))
        cells = []
        for cell in split:
            if cell[1]:
                cells.append(cell)
            if len(cells) > limits.REPORT_ROWS:
                raise OverLimit(f"the report is over the limit of {limits.REPORT_ROWS} rows")
            if pace.due():
                await pace.rest()
    by_count: dict[int, list[tuple[Leaf, ...]]] = defaultdict(list)
    for leaves, members in cells:
        by_count[len(members)].append(leaves)
    return [(leaves, n) for n in sorted(by_count, reverse=True) for leaves in by_count[n]]


async def covering(groups: dict[Leaf, BitMap], nodes: BitMap, pace: Pace) -> dict[Leaf, BitMap]:
    """In order, only of `nodes`, and with those that have no value under null."""
    kept: dict[Leaf, BitMap] = {}
    covered = BitMap()
    for leaf in sorted(groups, key=spelling):
        if members := groups[leaf] & nodes:
            kept[leaf] = members
            covered |= members
        if pace.due():
            await pace.rest()
    kept[NULL] = kept.pop(NULL, BitMap()) | (nodes - covered)
    return kept


def _crossed(cells: list[Cell], groups: dict[Leaf, BitMap]) -> Iterator[Cell]:
    for leaves, members in cells:
        for leaf, group in groups.items():
            yield (*leaves, leaf), members & group


async def _by_node(groups: dict[Leaf, BitMap], pace: Pace) -> dict[int, list[tuple[int, Leaf]]]:
    found: dict[int, list[tuple[int, Leaf]]] = defaultdict(list)
    for ranked, members in zip(enumerate(groups), groups.values(), strict=True):
        for node in members:
            found[node].append(ranked)
        if pace.due():
            await pace.rest()
    return found


def _dealt(cells: list[Cell], by_node: dict[int, list[tuple[int, Leaf]]]) -> Iterator[Cell]:
    for leaves, members in cells:
        piles: dict[tuple[int, Leaf], BitMap] = defaultdict(BitMap)
        for node in members:
            for ranked in by_node[node]:
                piles[ranked].add(node)
        for ranked in sorted(piles):
            yield (*leaves, ranked[1]), piles[ranked]
