"""The classifier's rules in their plainest form. It shares no code with kvclass, and is not fast.

Names are taken as already spelled the stored way. A write changes the model or raises Refused.
"""

import copy
import json

UNSET = object()
DEFAULT = "default"
DEPTH_LIMIT = 64


class Refused(Exception):
    """`codes` holds every error code that would be a right answer."""

    def __init__(self, *codes):
        super().__init__(*codes)
        self.codes = set(codes)


def merge_deep(below, above):
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: merge_deep(below.get(key), value) for key, value in above.items()}


def merge_unique(below, above):
    if not (isinstance(below, list) and isinstance(above, list)):
        return above
    firsts = {}
    for item in below + above:
        firsts.setdefault(json.dumps(item, sort_keys=True), item)
    return list(firsts.values())


MERGES = {"replace": lambda below, above: above, "deep": merge_deep, "unique": merge_unique}


def merge_patch(target, patch):
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merge_patch(result.get(key), value)
    return result


def declarations(document, kind):
    """Every key present, and in one order, so that two writes can be compared as text."""
    parameters = document.get("class_parameter", {})
    return {
        "kind": document.get("kind", kind),
        "parent": list(document.get("parent", [])),
        "class": sorted(document.get("class", [])),
        "cancel": sorted(document.get("cancel", [])),
        "attribute": dict(sorted(document.get("attribute", {}).items())),
        "unset": sorted(document.get("unset", [])),
        "class_parameter": {
            name: dict(sorted(given.items())) for name, given in sorted(parameters.items()) if given
        },
        "environment": document.get("environment"),
        "description": document.get("description"),
    }


def contradicts_itself(node):
    return bool(
        set(node["class"]) & set(node["cancel"])
        or set(node["attribute"]) & set(node["unset"])
        or len(set(node["parent"])) < len(node["parent"])
    )


def classes_named_by(node):
    return {*node["class"], *node["cancel"], *node["class_parameter"]}


class Model:
    def __init__(self):
        self.nodes = {}
        self.merge = {}
        self.known_classes = set()

    def copy(self):
        return copy.deepcopy(self)

    def fingerprint(self):
        """Differs exactly when a write should have made a revision."""
        state = sorted(self.nodes.items()), sorted(self.merge.items()), sorted(self.known_classes)
        return json.dumps(state)

    # Reading

    def hosts(self):
        return sorted(name for name, node in self.nodes.items() if node["kind"] == "host")

    def has_default(self):
        return DEFAULT in self.nodes and self.nodes[DEFAULT]["kind"] == "group"

    def parentless_hosts(self):
        return {name for name in self.hosts() if not self.nodes[name]["parent"]}

    def parents(self, name):
        node = self.nodes[name]
        if node["kind"] == "host" and not node["parent"] and self.has_default():
            return [DEFAULT]
        return node["parent"]

    def own_layer(self, name):
        node = self.nodes[name]
        layer = {("class", given): True for given in node["class"]}
        layer |= {("class", cancelled): UNSET for cancelled in node["cancel"]}
        layer |= {("attribute", key): value for key, value in node["attribute"].items()}
        layer |= {("attribute", key): UNSET for key in node["unset"]}
        for owner, parameters in node["class_parameter"].items():
            layer |= {("parameter", (owner, key)): value for key, value in parameters.items()}
        if node["environment"]:
            layer["environment", ""] = node["environment"]
        return layer

    def lay(self, layers):
        view = {}
        for layer in layers:
            for (sort, key), value in layer.items():
                how = self.merge.get(key, "replace") if sort == "attribute" else "replace"
                view[sort, key] = MERGES[how](view.get((sort, key)), value)
        return view

    def view(self, name):
        return self.lay([*map(self.view, self.parents(name)), self.own_layer(name)])

    def has_class(self, name, class_id):
        return self.view(name).get(("class", class_id)) is True

    def inherits_class(self, name, class_id):
        return self.lay(map(self.view, self.parents(name))).get(("class", class_id)) is True

    def members(self, class_id):
        return {name for name in self.hosts() if self.has_class(name, class_id)}

    def entry(self, name):
        """The resolved entry, with `parent` as a list of names."""
        view = self.view(name)

        def said(sort):
            return {key: v for (s, key), v in view.items() if s == sort and v is not UNSET}

        entry = {
            "node_id": name,
            "parent": self.parents(name),
            "class": sorted(said("class")),
            "attribute": said("attribute"),
        }
        for (owner, key), value in said("parameter").items():
            if owner in entry["class"]:
                entry.setdefault("class_parameter", {}).setdefault(owner, {})[key] = value
        if environment := said("environment"):
            entry["environment"] = environment[""]
        if self.nodes[name]["kind"] == "group":
            entry["kind"] = "group"
        if description := self.nodes[name]["description"]:
            entry["description"] = description
        return entry

    def declared(self, name):
        self.require(name)
        return {key: value for key, value in self.nodes[name].items() if value is not None}

    def require(self, name):
        if name not in self.nodes:
            raise Refused("not-found")

    def require_class(self, class_id):
        if class_id not in self.known_classes:
            raise Refused("not-found")

    # Writing

    def batch(self, documents, force=False):
        """Node documents and deletions, in any order. Every other write comes down to this."""
        after, faults = self.copy(), set()
        for document in documents:
            name = document["node_id"]
            if document.get("delete"):
                after.nodes.pop(name, None)
                continue
            node = declarations(document, self.nodes.get(name, {}).get("kind", "host"))
            if contradicts_itself(node):
                faults.add("invalid")
            after.nodes[name] = node
            after.known_classes |= classes_named_by(node)
        faults |= after.graph_faults(deleted=self.nodes.keys() - after.nodes.keys())
        stranded = self.parentless_hosts() & after.parentless_hosts()
        if self.has_default() and not after.has_default() and stranded and not force:
            faults |= {"has-children", "conflict"}
        if faults:
            raise Refused(*faults)
        self.nodes, self.known_classes = after.nodes, after.known_classes

    def graph_faults(self, deleted):
        faults = set()

        def climb(name, path):
            if name in deleted:
                faults.update(("has-children", "unknown-parent"))
            elif name not in self.nodes:
                faults.add("unknown-parent")
            elif name in path:
                faults.add("cycle")
            elif len(path) > DEPTH_LIMIT:
                faults.add("over-limit")
            else:
                for parent in self.parents(name):
                    climb(parent, [*path, name])

        for name in self.nodes:
            climb(name, [])
        return faults

    def put(self, name, document, force=False):
        self.batch([{**document, "node_id": name}], force)

    def patch(self, name, patch, force=False):
        self.put(name, merge_patch(self.declared(name), patch), force)

    def delete(self, name, force=False):
        self.require(name)
        self.batch([{"node_id": name, "delete": True}], force)

    def set_attribute(self, name, key, value):
        node = self.declared(name)
        unset = set(node["unset"]) - {key}
        self.put(name, node | {"attribute": node["attribute"] | {key: value}, "unset": unset})

    def set_merge(self, key, how):
        self.merge.pop(key, None)
        if how != "replace":
            self.merge[key] = how

    def declare(self, name, class_id, word):
        """Makes `word` (class, cancel or None) all that the node says of the class."""
        node = self.declared(name)
        for key in ("class", "cancel"):
            node[key] = set(node[key]) - {class_id} | ({class_id} if key == word else set())
        self.put(name, node)

    def add_member(self, class_id, name):
        self.declare(name, class_id, "class")

    def remove_member(self, class_id, name, cancel=False):
        self.require(name)
        self.require_class(class_id)
        if class_id in self.nodes[name]["cancel"]:
            return
        inherited = self.inherits_class(name, class_id)
        if inherited and not cancel:
            raise Refused("still-inherited")
        self.declare(name, class_id, "cancel" if cancel else None)

    def write_class(self, class_id, listed, replace):
        """POST adds the listed hosts; PUT (`replace`) first takes the class from the others."""
        if set(listed) - self.nodes.keys():
            raise Refused("unknown-nodes")
        self.known_classes.add(class_id)
        if replace:
            for name in set(self.hosts()) - set(listed):
                if class_id in self.nodes[name]["class"]:
                    self.declare(name, class_id, None)
        lacking = [name for name in listed if not self.has_class(name, class_id)]
        for name in lacking:
            if class_id not in self.nodes[name]["cancel"]:
                self.add_member(class_id, name)

    def delete_class(self, class_id):
        self.require_class(class_id)
        for node in self.nodes.values():
            node["class"] = [name for name in node["class"] if name != class_id]
            node["cancel"] = [name for name in node["cancel"] if name != class_id]
            node["class_parameter"].pop(class_id, None)
        self.known_classes.remove(class_id)
