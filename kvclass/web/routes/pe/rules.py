"""PE's routes that give a rule with its ancestors' rules, and as a PuppetDB query."""

from aiohttp import web

from kvclass.pe import puppetdb, rules
from kvclass.pe.groups import read_id
from kvclass.pe.tree import Tree
from kvclass.web.http.call import Call
from kvclass.web.http.pe_replies import BASE, pe_reply
from kvclass.web.http.routing import Routes

routes = Routes()


@routes.read(BASE + "/groups/{group}/rules", "token")
async def group_rules(call: Call) -> web.Response:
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


@routes.read(BASE + "/rules/translate", "token", methods=("POST",))
async def translate_rule(call: Call) -> web.Response:
    endpoint = call.choice("format", puppetdb.FORMATS, "nodes")
    rule = await call.body(lambda given: given)
    rules.check(rule)
    return web.json_response({"query": puppetdb.query_of(rule, endpoint)})
