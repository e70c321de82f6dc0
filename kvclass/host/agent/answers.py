"""Keeps the copies that kvclass-enc and kvclass-cfengine fall back on."""

from __future__ import annotations

import hashlib
from argparse import Namespace

from kvclass.host.agent.log import log
from kvclass.host.agent.settings import FORMS
from kvclass.host.cfengine import Augments, Module
from kvclass.host.enc import EncDocument
from kvclass.host.failures import Unreachable, is_unclassified
from kvclass.host.last_answers import STORE_HEADER, LastAnswers
from kvclass.host.runs import lookup_of

UNCLASSIFIED = "unclassified"


def refresh(settings: Namespace) -> tuple[str, dict[str, object]]:
    """Gives a digest of the answers or UNCLASSIFIED, and the oldest one's lookup for a run.

    An outage leaves the cache as it is.
    """
    api, name = settings.api, settings.name
    answers = LastAnswers(settings.cache, api.url)
    forms = {
        "enc": EncDocument(),
        "module": Module(settings.context),
        "augments": Augments(settings.context),
    }
    digest = hashlib.sha256()
    lookup: dict[str, object] = {}
    for form in (forms[each] for each in FORMS if each in (settings.form or FORMS)):
        is_for_puppet = form is forms["enc"]
        # A dry run, or every store with an agent would count as one that Puppet uses.
        query = "?dry_run=true" if is_for_puppet else ""
        reply = api.gateway.get(form.path(name) + query, form.media_type)
        mark = reply.headers.get(STORE_HEADER, "")
        if is_unclassified(reply.status, reply.body):
            for each in forms.values():
                answers.drop(each.key, name, mark)
            return UNCLASSIFIED, {}
        if reply.status == 409 and is_for_puppet and settings.form != ["enc"]:
            log(str(api.failure(reply.status, reply.body)))
            continue
        if reply.status != 200:
            raise api.failure(reply.status, reply.body)
        if reply.headers.get("x-kvclass-stale") == "true":
            raise Unreachable(f"{api.url} cannot reach its store")
        if not form.is_classification(reply.body):
            raise Unreachable(f"{api.url} sent something that is not a classification")
        answers.keep(form.key, name, reply.body, mark)
        digest.update(reply.body)
        lookup = lookup or lookup_of(reply)
    return digest.hexdigest(), lookup
