"""PE's routes that give a rule with its ancestors' rules, and as a PuppetDB query."""

from aiohttp import web

from kvclass.pe import puppetdb, rules
from kvclass.pe.groups import read_id
from kvclass.pe.tree import Tree
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.pe_replies import BASE, pe_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import VALUE
from kvclass.web.routing import Routes

routes = Routes(Param("group", "", example="00000000-0000-4000-8000-000000000000"))


@routes.read(
    BASE + "/groups/{group}/rules",
    params.TOKEN,
    access=policy.read,
    reply={"rule": VALUE, "rule_with_inherited": VALUE, "translated": dict},
)
async def group_rules(call: Call) -> web.Response:
    """A PE group's rule, with its ancestors' rules, and as PuppetDB queries."""
    group_id = read_id(call.request.match_info["group"])
    tree = Tree((await call.current()).graph.nodes)
    group = tree.require(group_id)
    whole = tree.rule_with_inherited(group)
    translated = {
        f"{endpoint}_query_format": whole and puppetdb.query_of(whole, endpoint)
        for endpoint in puppetdb.FORMATS
    }
    document = {"rule": group.get("rule"), "rule_with_inherited": whole, "translated": translated}
    return pe_reply(call, document)


@routes.read(
    BASE + "/rules/translate",
    params.TOKEN,
    methods="POST",
    access=policy.read,
    body=[VALUE],
    reply={"query": [VALUE]},
    formats="nodes inventory",
)
async def translate_rule(call: Call) -> web.Response:
    """A PE rule as a query for the PuppetDB endpoint that `format` names."""
    endpoint = call.choice("format", puppetdb.FORMATS, "nodes")
    rule = await call.body(lambda given: given)
    rules.check(rule)
    return web.json_response({"query": puppetdb.query_of(rule, endpoint)})
