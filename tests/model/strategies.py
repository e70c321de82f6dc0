"""Small worlds: few names, so that random writes collide with one another."""

from hypothesis import strategies as st

NODES = ["default", "n1", "n2", "n3", "n4", "n5", "n6"]
CLASSES = ["ntp", "role::web", "selinux"]
ATTRIBUTES = ["limits", "servers", "rack"]

node_names = st.sampled_from(NODES)
class_names = st.sampled_from(CLASSES)
attribute_names = st.sampled_from(ATTRIBUTES)
kinds = st.sampled_from(["host", "group"])
merges = st.sampled_from(["deep", "unique", "replace"])

scalars = st.sampled_from([1, 1.0, True, None, "1", "x", "", 9007199254740993, 'é"\\'])
lists = st.lists(
    scalars | st.sampled_from([[], {}, {"a": 1, "b": 2}, {"b": 2, "a": 1}]), max_size=3
)
_keys = st.sampled_from("abc")
hashes = st.dictionaries(_keys, scalars | lists | st.dictionaries(_keys, scalars), max_size=2)
values = hashes | lists | scalars

_FIELDS = {
    "kind": kinds,
    "class": st.lists(class_names, unique=True, max_size=2),
    "cancel": st.lists(class_names, max_size=1),
    "attribute": st.dictionaries(attribute_names, values, max_size=3),
    "unset": st.lists(attribute_names, max_size=1),
    "class_parameter": st.dictionaries(
        class_names, st.dictionaries(_keys, values, max_size=2), max_size=2
    ),
    "environment": st.sampled_from(["production", "staging"]),
    "description": st.sampled_from(["one", "two"]),
}


def parent_lists(candidates):
    if not candidates:
        return st.just([])
    return st.lists(st.sampled_from(sorted(candidates)), unique=True, max_size=3)


@st.composite
def documents(draw, parents):
    """A node document without `node_id` that does not contradict itself."""
    document = draw(st.fixed_dictionaries({"parent": parent_lists(parents)}, optional=_FIELDS))
    for exception, given in (("cancel", "class"), ("unset", "attribute")):
        if exception in document:
            document[exception] = [
                n for n in document[exception] if n not in document.get(given, ())
            ]
    return document


def merge_patches(parents):
    """These may well contradict what the node already says."""
    fields = {key: st.none() | given for key, given in _FIELDS.items() if key != "kind"}
    fields |= {"kind": kinds, "parent": parent_lists(parents)}
    one_field = st.one_of(st.fixed_dictionaries({key: given}) for key, given in fields.items())
    return st.builds(dict.__or__, one_field, one_field)


@st.composite
def fleets(draw):
    """Documents that make a sound hierarchy, in any order."""
    names = draw(st.permutations(NODES))[: draw(st.integers(4, len(NODES)))]
    fleet = []
    for position, name in enumerate(names):
        document = draw(documents(names[:position])) | {"node_id": name}
        if name == "default":
            # Under a host that falls back on it, it would make a cycle.
            document |= {"kind": "group", "parent": []}
        fleet.append(document)
    return draw(st.permutations(fleet))
