"""Asks reclass or reclass-rs. It runs on the peer's Python, which may be 3.9, without kvclass.

ask_peer.py LIBRARY INVENTORY QUESTION [NAME]   prints the answer, as JSON
ask_peer.py LIBRARY INVENTORY                   stays, and for each line `QUESTION [NAME]`
                                                prints [seconds, answer]
"""

import json
import sys
import time


class Reclass:
    def __init__(self, inventory):
        self.inventory = inventory
        self.reopen()

    def reopen(self):
        from reclass import get_storage
        from reclass.core import Core
        from reclass.settings import Settings

        folders = f"{self.inventory}/nodes", f"{self.inventory}/classes"
        self.storage = get_storage("yaml_fs", *folders, False)
        self.core = Core(self.storage, None, Settings())
        self.asked = False

    def host(self, name):
        self.asked = True
        node = self.core.nodeinfo(name)
        return node["applications"], node["parameters"]

    def hosts(self):
        # Core.inventory() would resolve each host twice.
        return {name: self.host(name) for name in self.storage.enumerate_nodes()}

    def members(self, class_id):
        if self.asked:
            self.reopen()  # It keeps the files it has parsed, and would not see the edit.
        return [name for name, (classes, _) in self.hosts().items() if class_id in classes]


class ReclassRs:
    def __init__(self, inventory):
        import reclass_rs

        self.reclass = reclass_rs.Reclass(inventory)

    def host(self, name):
        node = self.reclass.nodeinfo(name)
        return node.applications, node.parameters

    def hosts(self):
        nodes = self.reclass.inventory().nodes
        return {name: (node.applications, node.parameters) for name, node in nodes.items()}

    def members(self, class_id):
        return self.reclass.inventory().applications.get(class_id, [])


def main(library, inventory, question=None, *names):
    peer = {"reclass": Reclass, "reclass-rs": ReclassRs}[library](inventory)
    if question:
        print(json.dumps(getattr(peer, question)(*names)))
        return
    for question, *names in map(str.split, sys.stdin):
        start = time.perf_counter()
        answer = getattr(peer, question)(*names)
        print(json.dumps([time.perf_counter() - start, answer]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
