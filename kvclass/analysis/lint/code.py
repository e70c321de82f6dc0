"""What is at odds with the Puppet code and the schemas already."""

from kvclass.fleet.code_causes import codes_in_use, in_fleet
from kvclass.fleet.code_findings import SCHEMA, Codes, Judge
from kvclass.inheritance.graph import Graph


async def code_findings(graph: Graph, known: Codes) -> dict[tuple[str, str], list[str]]:
    """The nodes, by check and message."""
    codes = codes_in_use(known, graph.nodes.values())
    causes = await in_fleet(Judge(graph, codes, graph.sensitive), graph.schemas)
    return {
        ("breaks-code" if one.breaks and one.kind != SCHEMA else one.kind, message): nodes
        for one, message, nodes in causes
    }
