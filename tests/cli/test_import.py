import json
import random

import pytest

from kvclass.client import Client, Unreachable
from kvclass.errors import TooLarge
from kvclass.model import limits


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def chain(steps):
    """Groups g0 to gN, each under the one before."""
    return [
        {"node_id": f"g{i}", "kind": "group", "parent": [f"g{i - 1}"] if i else []}
        for i in range(steps + 1)
    ]


@pytest.fixture
def refused(kv, store):
    """The mistakes of an import that must write nothing, even one document at a time."""

    def run(text):
        before = store.contents()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(limits, "BATCH_DOCUMENTS", 1)
            result = kv("import", "-", "--json", input=text, status=1)
        assert store.contents() == before
        assert "nothing was written" in result.stderr
        mistakes = json.loads(result.stdout)["mistake"]
        assert all(mistake in result.stderr for mistake in mistakes)
        return mistakes

    return run


def test_counts_and_running_again(kv, site):
    text = lines(
        {"node_id": "db", "parent": "base"},
        {"node_id": "DB", "parent_id": ["/node/base"]},
        {"node_id": "web1", "parent": "db"},
        {"node_id": "web2", "delete": True},
        {"node_id": "base", "class": "ntp", "attribute": {"port": 22}},
    )
    first = kv("import", "-", input=text).stdout
    assert first == "1 created, 1 updated, 1 deleted, 1 unchanged (revision 2)\n"
    assert kv("import", "-", input=text).stdout == "0 created, 0 updated, 4 unchanged\n"
    assert json.loads(kv("import", "-", "--json", input=text).stdout)["revision"] == 2


def test_settings_are_counted(kv):
    text = lines({"class_id": "a", "puppet": False}, {"attribute_id": "b", "merge": "deep"})
    text += lines({"attribute_id": "c", "merge": "replace"})
    assert kv("import", "-", input=text).stdout.startswith("0 created, 2 updated, 1 unchanged")
    assert kv("import", "-", input=text).stdout == "0 created, 0 updated, 3 unchanged\n"
    assert "1 updated" in kv("import", "-", input=lines({"class_id": "a", "puppet": True})).stdout


def test_a_value_that_changes_only_its_type_is_written(kv, declared):
    for value in (1, True, 1.0):
        kv("import", "-", input=lines({"node_id": "h", "attribute": {"k": value}}))
        assert type(declared("h")["attribute"]["k"]) is type(value)


def test_a_folder(kv, declared, tmp_path):
    (tmp_path / "a-host.yaml").write_text("parent: z-group\n")
    (tmp_path / "z-group.json").write_text('{"kind": "group"}')
    kv("import", tmp_path)
    assert declared("a-host")["parent"] == ["z-group"]


def test_all_mistakes_are_listed_at_once(refused, site):
    text = lines(
        {"node_id": "fine"},
        {"node_id": "a", "parent": "bse"},
        {"node_id": "b", "clas": ["x"]},
        {"node_id": "under-b", "parent": "b"},
        {"node_id": "OAK-01", "class": "x"},
        {"node_id": "oak-01", "class": "y"},
        {"node_id": "me", "parent": "me"},
        {"node_id": "base", "parent": "web1"},
        {"node_id": "rule", "match": "name:*"},
    )
    found = {int(m.split(":")[1]): m for m in refused(text + "{broken\n")}
    assert sorted(found) == [2, 3, 6, 7, 8, 9, 10]
    assert "did you mean 'base'" in found[2]
    assert "standard input:5, as 'OAK-01'" in found[6]
    assert "me -> me" in found[7]
    assert "base -> web1 -> base" in found[8]


@pytest.mark.parametrize("text", ["", "[]", "# nothing\n"])
def test_no_documents_is_an_error(refused, text):
    assert "no documents" in refused(text)[0]


def test_a_missing_file(kv, tmp_path):
    assert "absent.yaml" in kv("import", tmp_path / "absent.yaml", status=1).stderr
    kv("import", "", status=2)


def test_a_deletion_may_leave_no_children(refused, site):
    text = lines({"node_id": "base", "delete": True}, {"node_id": "web1"})
    assert refused(text) == ["standard input:1: deleting base would orphan web2"]


def test_the_default_group_has_implicit_children(refused, gateway):
    gateway.load({"node_id": "default", "kind": "group"}, {"node_id": "lone"})
    assert "lone" in refused(lines({"node_id": "default", "delete": True}))[0]
    assert "lone" in refused(lines({"node_id": "default", "kind": "host"}))[0]
    assert (
        "default -> lone -> default" in refused(lines({"node_id": "default", "parent": "lone"}))[0]
    )


def test_the_depth_limit_is_the_stores_own(kv, refused, gateway):
    *deepest, too_deep = chain(limits.INHERITANCE_DEPTH + 1)
    kv("import", "-", input=lines(*deepest))
    assert gateway.post("/batch", [too_deep]).json()["code"] == "over-limit"
    assert "depth" in refused(lines(too_deep))[0]
    assert "depth" in refused(lines({"node_id": "top"}, {"node_id": "g0", "parent": "top"}))[0]


def test_a_very_long_chain_is_one_mistake(refused):
    assert len(refused(lines(*chain(3000)))) == 1


@pytest.mark.parametrize("seed", range(5))
def test_any_order_is_valid_at_every_step(kv, gateway, monkeypatch, seed):
    """One random hierarchy replaces another, a document at a time."""
    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", 1)
    rng = random.Random(seed)
    everyone = [f"n{i}" for i in range(12)]
    for _ in range(3):
        kept = rng.sample(everyone, 8)
        wanted = {name: rng.sample(kept[:i], min(i, 2)) for i, name in enumerate(kept)}
        documents = [{"node_id": name, "parent": parents} for name, parents in wanted.items()]
        documents += [{"node_id": name, "delete": True} for name in everyone if name not in kept]
        rng.shuffle(documents)
        kv("import", "-", input=lines(*documents))
        with Client(gateway.url) as client:
            assert {node["node_id"]: node["parent"] for node in client.export()} == wanted


@pytest.fixture
def batches(monkeypatch):
    """Records the batches that are sent; `refuse(documents)` may raise instead."""
    batch = Client.batch

    def watch(refuse=lambda documents: None):
        sent = []

        def recorded(client, documents, **options):
            refuse(documents)
            sent.append((len(documents), options["change_id"]))
            return batch(client, documents, **options)

        monkeypatch.setattr(Client, "batch", recorded)
        return sent

    return watch


def test_batches_keep_to_the_byte_limit_and_share_a_change_id(kv, batches, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 2500)
    sent = batches()
    text = lines(*({"node_id": f"h{i}", "description": "x" * 1000} for i in range(5)))
    assert "writing: 4 of 5" in kv("import", "-", input=text).stderr
    assert [size for size, _ in sent] == [2, 2, 1]
    assert len({change_id for _, change_id in sent}) == 1


def test_a_batch_refused_as_too_large_is_halved(kv, batches):
    def refuse(documents):
        if len(documents) > 3:
            raise TooLarge("too costly")

    sent = batches(refuse)
    assert kv("import", "-", input=lines(*reversed(chain(9)))).stdout.startswith("10 created")
    assert [size for size, _ in sent] == [2, 3, 2, 3]


def test_a_failure_midway_says_what_was_written(kv, batches, monkeypatch):
    def refuse(documents):
        if len(sent) == 1:
            raise Unreachable("gone")

    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", 4)
    sent = batches(refuse)
    text = lines(*chain(9))
    assert "after 4 of 10 documents" in kv("import", "-", input=text, status=3).stderr
    batches()
    assert kv("import", "-", input=text).stdout.startswith("6 created, 0 updated, 4 unchanged")


@pytest.mark.parametrize("name", ["notes.txt", "settings.yaml", "-"])
def test_an_unrecognised_file_gets_a_hint_of_from(kv, tmp_path, name):
    text = "colour: red\n" if name.endswith(".yaml") else "just some words\n"
    (tmp_path / name).write_text(text)
    path = name if name == "-" else str(tmp_path / name)
    assert "--from takes ansible" in kv("import", path, input=text, status=1).stderr


def test_a_document_with_a_mistake_gets_no_hint_of_from(kv):
    text = lines({"node_id": "a", "class": ["ntp"], "parnet": "b"})
    assert "--from" not in kv("import", "-", input=text, status=1).stderr
