"""The core stands without the jobs package."""

import ast
import subprocess
import sys

from tests.support import ROOT

JOBS = "kvclass.jobs"


def imported_by(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join(filter(None, (*base, node.module)))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_the_core_imports_nothing_of_jobs():
    importers = {
        path.relative_to(ROOT / "kvclass")
        for path in (ROOT / "kvclass").rglob("*.py")
        if any(f"{name}.".startswith(f"{JOBS}.") for name in imported_by(path))
    }
    assert {path.parts[0] for path in importers} == {"jobs"}, sorted(importers)


def test_a_gateway_loads_nothing_that_runs_handlers():
    program = "import sys, kvclass.web.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert f"{JOBS}.extension" in loaded
    runners = (f"{JOBS}.worker", f"{JOBS}.configurators")
    assert [name for name in loaded if name.startswith(runners)] == []
