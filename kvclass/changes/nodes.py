"""Changes to one node."""

from kvclass.access.secrets import redacted
from kvclass.changes import restated, round_trip
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.patching import patched_node
from kvclass.changes.preconditions import check_node
from kvclass.changes.secrets import refuse_partial_edit
from kvclass.errors import Forbidden, some
from kvclass.formats import documents
from kvclass.inheritance import flat
from kvclass.model import names, values
from kvclass.model.nodes import HOST, Deletion, Document, Node
from kvclass.model.values import Json
from kvclass.store import operations


class PutNode(Change):
    """Creates a node, or replaces all that it declares."""

    node_id: str
    node: Json
    restate: tuple[str, ...] = ()  # JSON Pointers to what it means to write, though that stands.

    async def build(self, context: Context) -> Write:
        node = documents.read_node(self.node, names.node_id(self.node_id))
        write = self._write(context, node)
        write.named = restated.by_pointers(node.node_id, self.restate)
        if not self.restate and context.step and context.step.is_temporary:
            write.named = [restated.named([node.node_id], flat.of_node(node), if_unedited=True)]
        return write

    def _write(self, context: Context, node: Node) -> Write:
        if context.who.provisions and node.node_id in context.graph.nodes:
            # It may have come to be since the request was let in, and what follows tells of it.
            context.authorise(operations.batch([node]))
        depends_on = check_node(context, node.node_id)
        stored = context.graph.nodes.get(node.node_id)
        # Only the declared view has an ETag that If-Match takes.
        if not depends_on and round_trip.looks_resolved(self.node):
            if round_trip.is_sent_back(context, node):
                return context.write([], [node.node_id])
        elif stored and stored.unclassified and self.node == stored.document():
            return context.write([], [node.node_id])
        return context.write([node], depends_on)


class DeleteNode(Change):
    node_id: str

    async def build(self, context: Context) -> Write:
        name, force = names.node_id(self.node_id), context.options.force
        deletion = operations.batch([Deletion(name)], force=force, must_exist=True)
        return Write(deletion, context.versions(check_node(context, name)))


class _Edit(Change):
    """Starts from the declared view, as the actor sees it."""

    node_id: str

    def edited(self, context: Context, declared: Document) -> Node:
        raise NotImplementedError

    def named(self, node_id: str) -> list[Document]:
        raise NotImplementedError

    async def build(self, context: Context) -> Write:
        stored = context.graph.require(names.node_id(self.node_id))
        check_node(context, stored.node_id)
        node = self.edited(context, redacted(context.hidden, stored.document()))
        is_idle = stored.unclassified and node.document() == stored.document()
        write = context.write([] if is_idle else [node], [node.node_id])
        write.named = self.named(node.node_id)
        return write


class PatchNode(_Edit):
    """A mapping is a JSON Merge Patch, and a list is a JSON Patch."""

    patch: Json

    def edited(self, context: Context, declared: Document) -> Node:
        # A patch wraps its values more deeply than a document. The result gets the exact check.
        values.check(self.patch, "the patch", depth=-4)
        refuse_partial_edit(declared, self.patch)
        return patched_node(declared, self.patch)

    def named(self, node_id: str) -> list[Document]:
        return restated.by_patch(node_id, self.patch)


class _AttributeEdit(_Edit):
    name: str

    def named(self, node_id: str) -> list[Document]:
        return [restated.named([node_id], [flat.key_of("attribute", self.name)])]


class SetAttribute(_AttributeEdit):
    value: Json

    def edited(self, context: Context, declared: Document) -> Node:
        name = names.attribute_name(self.name)
        return documents.read_node(documents.with_attribute(declared, name, self.value))


class RemoveAttribute(_AttributeEdit):
    def edited(self, context: Context, declared: Document) -> Node:
        if self.name not in declared["attribute"]:
            context.warn(
                f"{self.node_id} does not set {self.name} itself; "
                "to drop an inherited value, unset it"
            )
        declared["attribute"].pop(self.name, None)
        return documents.read_node(declared)


class SetOutputs(Change):
    """A job's outputs become attributes of its host, and null removes one."""

    node_id: str
    outputs: Document
    secrets: bool = False  # The job may set sensitive attributes.

    async def build(self, context: Context) -> Write:
        graph, name = context.graph, self.node_id
        node = graph.nodes.get(name)
        # A write would turn the 404 of an unclassified host into an empty classification.
        if node is None or node.kind != HOST or not graph.is_classified(node):
            return Write(None)
        if not self.secrets and (secret := sorted(graph.sensitive & self.outputs.keys())):
            raise Forbidden(
                f"{some(secret)} is sensitive, so the queue needs secrets: true to set it"
            )
        declared = node.document()
        attribute = declared["attribute"] | self.outputs
        for key, value in self.outputs.items():
            if value is None:
                del attribute[key]
        if values.same(attribute, declared["attribute"]):
            return Write(None)
        if children := sorted(graph.children(name)):
            raise Forbidden(f"they are for {name} alone, and {some(children)} would inherit them")
        unset = [key for key in node.unset if key not in attribute]
        edited = documents.read_node(declared | {"attribute": attribute, "unset": unset})
        # The version keeps this from bringing back a host that is deleted meanwhile.
        return context.write([edited], [name])
