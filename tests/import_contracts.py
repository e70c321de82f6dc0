"""A contract for import-linter, whose own can only forbid packages that are listed by name."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class StandardLibrary(Contract):
    """`modules` reach no other package, directly or through the rest of kvclass."""

    modules = fields.ListField(subfield=fields.StringField())
    optional = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        allowed = {"kvclass", *sys.stdlib_module_names, *self.optional}
        chains = [
            graph.find_shortest_chain(module, reached, as_packages=True)
            for module in self.modules
            for reached in sorted(graph.find_upstream_modules(module, as_package=True))
            if reached.partition(".")[0] not in allowed
        ]
        return ContractCheck(kept=not chains, metadata={"chains": chains})

    def render_broken_contract(self, check):
        for chain in check.metadata["chains"]:
            output.print_error(" -> ".join(chain))
