"""Listing every host of a change that is not yet whole."""

import pytest

KEY = "/node/base/attribute/key"


@pytest.mark.parametrize("terms", [{"propose": True}, {"start": "1h"}, {"stages": "2"}])
def test_every_host_is_listed_without_its_secret(site, terms):
    sent = site.admin.put(KEY, "new-hush", **terms).ok()
    site.admin.put("/freeze").ok()
    before, route = site.export(), f"/change/{sent['change_id']}/effect"
    for caller in (site.reader, site.approver):
        reply = caller.get(route, examples=100)
        assert len(reply.ok()["difference"][0]["example"]) == reply.ok()["affected"] == 11
        assert "hush" not in reply.text
    assert "new-hush" in site.admin.get(route).text
    assert site.team.get(route).status == 403
    assert (site.export(), site.change(sent)["state"]) == (before, sent["state"])


def test_a_narrow_proposal_is_listed_under_a_policy_until_it_is_over(site):
    site.admin.put("/policy", {"approve": {"above": 1}, "stage": {"above": 1, "stages": [1]}}).ok()
    sent = site.team.put("/node/web/attribute/port", 80, propose=True).ok()
    route = f"/change/{sent['change_id']}/effect"
    assert len(site.team.get(route, examples=100).ok()["difference"][0]["example"]) == 10
    site.act(site.approver, sent, "reject").ok()
    assert site.team.get(route).status == 409
