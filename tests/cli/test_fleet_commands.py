import json

import pytest

from tests.support import PREFIX

pytestmark = pytest.mark.usefixtures("site")


def test_class_list_and_show(kv):
    assert kv("class", "list").stdout == "ntp\t2\nweb\t1\n"
    assert kv("class", "show", "ntp").stdout == "web1\nweb2\n"
    assert kv("class", "show", "ntp", "--declared", "--kind", "all").stdout == "base\n"
    kv("class", "show", "absent", status=1)


def test_class_add_set_and_empty(kv):
    assert kv("class", "add", "app", "web1", "web2").stdout == "app: 2 added (revision 2)\n"
    assert kv("class", "set", "app", "web2").stdout == "app: 1 removed (revision 3)\n"
    kv("class", "set", "app", "--description", "Billing", "--no-puppet")
    shown = json.loads(kv("class", "show", "app", "--json").stdout)
    assert (shown["member"], shown["description"], shown["puppet"]) == (["web2"], "Billing", False)
    kv("class", "set", "app", "--empty", "web1", status=2)
    kv("class", "set", "app", "--empty")
    assert kv("class", "show", "app").stdout == ""


def test_unknown_members(kv):
    assert "ghost" in kv("class", "add", "app", "web1", "ghost", status=1).stderr
    assert "ghost" in kv("class", "add", "app", "web1", "ghost", "--unknown", "skip").stderr
    kv("class", "add", "app", "ghost", "--unknown", "create")
    assert kv("class", "show", "app").stdout == "ghost\nweb1\n"


def test_an_inherited_class_goes_only_with_cancel(kv):
    refusal = kv("class", "remove", "ntp", "web1", status=1).stderr
    assert "base" in refusal and "--cancel" in refusal
    assert "2 removed" in kv("class", "remove", "ntp", "web1", "web2", "--cancel").stdout
    assert "web1" in kv("class", "add", "ntp", "web1").stderr
    assert kv("class", "show", "ntp").stdout == ""


def test_a_removal_is_made_whole_or_not_at_all(kv):
    assert "ghost" in kv("class", "remove", "web", "web1", "ghost", status=1).stderr
    assert kv("class", "show", "web").stdout == "web1\n"


def test_class_rename(kv):
    assert kv("class", "rename", "web", "www").stdout == "web: renamed to www (revision 2)\n"
    assert kv("class", "show", "www").stdout == "web1\n"


def test_class_delete(kv):
    kv("class", "delete", "ntp")
    assert kv("class", "list").stdout == "web\t1\n"


def test_attributes(kv):
    assert kv("attribute", "list").stdout == "port\t2\nrack\t1\n"
    kv("node", "set", "base", "-a", "dns=[a]")
    kv("node", "set", "web1", "-a", "dns=[b]")
    kv("attribute", "set", "dns", "--merge", "unique")
    assert kv("attribute", "show", "dns").stdout == 'web1\t["a", "b"]\nweb2\t["a"]\n'


def test_check_fails_until_repaired(kv, store):
    assert kv("check").stdout == "3 nodes checked: no problems\n"
    assert store.client.srem(f"{PREFIX}:members:ntp", "web2") == 1
    assert "ntp" in kv("check", status=1).stdout
    assert json.loads(kv("check", "--json", status=1).stdout)["problem"]
    assert "repaired, no problems" in kv("check", "--repair").stdout
    kv("check")
