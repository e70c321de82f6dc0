"""`kvclass explain`"""

import click

from kvclass.cli import output
from kvclass.cli.options import connect, gateway_options, wants_json
from kvclass.cli.tree import Branch, show_tree
from kvclass.errors import counted
from kvclass.model.nodes import Document

_SECTIONS = {"class": "classes", "attribute": "attributes", "class_parameter": "class parameters"}
_DONE = {"give": "given", "cancel": "cancelled", "set": "set", "unset": "unset"}
_LINKS = {"declared": "", "default": "by default", "matched": "by its rule"}
_STATES = {
    "matched": "matched",
    "skipped": "matched, and inherited through another match",
    "unmatched": "not matched",
}


@click.command()
@click.argument("host")
@click.argument("key", required=False)
@click.option("--at", metavar="WHEN", help="As it was at a revision, a time, or an age like 2h.")
@gateway_options
def explain(host: str, key: str | None, at: str | None) -> None:
    """Show where a node's classes and values come from, and what they overrode.

    KEY is a class, an attribute, CLASS::PARAMETER or `environment`. For one that the node
    lacks, this says why.
    """
    found = connect().explain(host, key, at=at)
    output.warn(found.get("warning", []))
    if wants_json():
        output.show_json(found)
        return
    sections = [
        Branch(title, "bold", children=[_item(item) for item in found[field]])
        for field, title in _SECTIONS.items()
        if found[field]
    ]
    if "environment" in found:
        sections.append(_item(found["environment"]))
    involved = _involved(found)
    if rules := [rule for rule in found["rule"] if key is None or rule["node_id"] in involved]:
        remark = "facts have no history, so conditions are not shown" if at else ""
        sections.append(Branch("rules", "bold", remark, [_rule(rule) for rule in rules]))
    links = {node["node_id"]: node["parent"] for node in found["ancestry"]}
    if key is None and (parents := _ancestors(found["node_id"], links, set())):
        sections.insert(0, Branch("parents", "bold", "a later one wins", parents))
    if staged := [
        Branch(it["change_id"], remark=", ".join(it["node"])) for it in found.get("staged", ())
    ]:
        sections.insert(0, Branch("staged changes", "bold", "they have reached this host", staged))
    if temporary := [
        Branch(f"{it['declaration']} of {it['node_id']}", remark=_until(it))
        for it in (found.get("temporary", ()) if key is None else ())
    ]:
        sections.insert(0, Branch("temporary edits", "bold", children=temporary))
    remark = f"at {at}" if at else "" if sections else "declares and inherits nothing"
    show_tree(Branch(found["node_id"], "bold", remark, sections))


def _ancestors(name: str, links: dict[str, list[Document]], shown: set[str]) -> list[Branch]:
    """A node's parents are drawn once, or diamonds would double the tree at each level."""
    branches = []
    for link in links[name]:
        parent, remark = link["node_id"], _LINKS[link["link"]]
        if parent in shown:
            branches.append(Branch(parent, remark=f"{remark} (see above)".lstrip()))
        else:
            shown.add(parent)
            branches.append(Branch(parent, "", remark, _ancestors(parent, links, shown)))
    return branches


def _item(item: Document) -> Branch:
    label = f"{item['name']}::{item['parameter']}" if "parameter" in item else item["name"]
    if item["state"] == "absent":
        return Branch(
            label,
            "red",
            "absent: neither it nor an ancestor gives this",
            _others(item) + _unmatched(item),
        )
    if "value" in item:
        label += f" = {output.value_text(item['value'])}"
    remark, details = _origin(item["winner"]), []
    if item["state"] == "inactive":
        details.append(Branch(f"has no effect: not in the class {item['name']}", "yellow"))
    if "merged" in item:
        remark = f"merged ({item['merge']})"
        for part in (item["winner"], *item["merged"]):
            details.append(Branch(output.value_text(part["value"]), remark=_origin(part)))
    if changed := item.get("changed"):
        by = f" by {changed['actor']}" if changed["actor"] else ""
        why = f": {changed['comment']}" if changed["comment"] else ""
        remark += f"; changed {changed['time'][:19]}Z{by}, revision {changed['revision']}{why}"
    if note := item["winner"].get("temporary"):
        details.append(Branch("temporary", "yellow", _until(note)))
    details += [*map(_loser, item["overrode"]), *_unmatched(item)]
    return Branch(label, "green" if item["state"] in ("member", "set") else "red", remark, details)


def _until(note: Document) -> str:
    by = f" by {note['actor']}" if note["actor"] else ""
    why = f": {note['comment']}" if note["comment"] else ""
    return f"until {note['until'][:19]}Z, in the change {note['change_id']}{by}{why}"


def _involved(found: Document) -> set[str]:
    """The nodes that have a part in the items shown."""
    items = [item for field in _SECTIONS for item in found[field]]
    items += [found["environment"]] if "environment" in found else []
    names: set[str] = set()
    for item in items:
        for standing in filter(None, (item["winner"], *item.get("merged", ()))):
            names.update(standing["path"])
        names.update(loser["node_id"] for loser in item["overrode"])
    return names


def _rule(rule: Document) -> Branch:
    remark = f"{_STATES[rule['state']]}: {rule['match'] or 'its rule is gone'}"
    if rule.get("held") == (rule["state"] == "unmatched"):
        remark += " (the facts now say otherwise)"
    return Branch(rule["node_id"], "", remark, [_condition(c) for c in rule.get("condition", ())])


def _condition(condition: Document) -> Branch:
    if condition.get("undecided"):
        return Branch(f"undecided {condition['text']}", "yellow", "no such facts were sent")
    shown, count = condition["value"], condition["values"]
    had = ", ".join(map(output.value_text, shown)) or "no value"
    if count > len(shown):
        had += f" (of {count:,} values)"
    verdict, style = ("holds", "green") if condition["held"] else ("fails", "red")
    return Branch(f"{verdict} {condition['text']}", style, f"has {had}")


def _unmatched(item: Document) -> list[Branch]:
    if "unmatched" not in item:
        return []
    shown, count = item["unmatched"]["rule"], item["unmatched"]["rules"]
    remark = f"the first {len(shown)} of {count:,}" if count > len(shown) else ""
    return [Branch("rule groups that give it", "", remark, [_rule(rule) for rule in shown])]


def _origin(declaration: Document) -> str:
    route = " > ".join(declaration["path"][1:-1])
    who = declaration["node_id"] if len(declaration["path"]) > 1 else "the node itself"
    if "staged" in declaration:
        who += f" in the staged change {declaration['staged']}"
    return f"{_DONE[declaration['action']]} by {who}" + (f", through {route}" if route else "")


def _loser(loser: Document) -> Branch:
    action = loser["action"]
    what = {"give": "the class", "cancel": "the cancel", "unset": "the unset"}.get(action)
    what = f"{what or output.value_text(loser['value'])} from {loser['node_id']}"
    if not loser["undone"]:
        return Branch(f"overrides {what}")
    why = f"{loser['through']}, a later parent of {loser['at']},"
    why += " applies again" if loser["through"] == loser["by"] else f" brings back {loser['by']}"
    return Branch(f"undoes {what}", "yellow", why)


def _others(item: Document) -> list[Branch]:
    if "elsewhere" not in item:
        return []
    named, groups, hosts = (item["elsewhere"][key] for key in ("group", "groups", "hosts"))
    lines = []
    if named:
        more = f" and {groups - len(named):,} more" if groups > len(named) else ""
        lines.append(f"groups that give it: {', '.join(named)}{more}")
    if hosts:
        lines.append(f"declared by {counted(hosts, 'other host')}")
    return [Branch(line) for line in lines or ["no node declares it; check the spelling"]]
