"""Joins a module with those that it imports. A browser spends some 10 ms on each request, however
small the file, and the console has no build step.

The console's modules keep to what this reads: `import` and `export` start a line, exports are
never assigned again, and there are no cycles. Whatever else starts so fails in the browser.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

_FROM = re.compile(
    r'^(import|export) (?:\{([^}]*)\}|\* as (\w+)|(\w+)|\*) from "([^"]+)";$', re.MULTILINE
)
_DECLARED = re.compile(
    r"^export (default )?((?:async )?(?:function\*?|class|const) ([\w$]+))", re.MULTILINE
)


def linked(entry: Path, stays_apart: Callable[[Path], bool]) -> str:
    linker = _Linker(entry.parent, stays_apart)
    variable = linker.add(entry)
    exports = (
        f"export default {variable}.default;"
        if name == "default"
        else f"export const {name} = {variable}.{name};"
        for name in linker.exported[entry]
    )
    return "\n".join((*linker.parts, *exports, ""))


class _Linker:
    """Each module becomes a function, called at once, that gives its exports."""

    def __init__(self, folder: Path, stays_apart: Callable[[Path], bool]) -> None:
        self._folder, self._stays_apart = folder, stays_apart
        self._variables: dict[Path, str] = {}
        self.exported: dict[Path, list[str]] = {}
        self.parts: list[str] = []

    def add(self, path: Path) -> str:
        """The variable that holds its exports."""
        if path in self._variables:
            return self._variables[path]
        is_entry = not self._variables
        self._variables[path] = variable = f"$module{len(self._variables)}"
        name = Path(os.path.relpath(path, self._folder)).as_posix()
        if not is_entry and self._stays_apart(path):
            self.parts.append(f'import * as {variable} from "./{name}";')
            return variable
        exports: dict[str, str] = {}

        def declare(found: re.Match[str]) -> str:
            exports["default" if found[1] else found[3]] = found[3]
            return found[2]

        text = _FROM.sub(lambda found: self._take(path, found, exports), path.read_text("utf-8"))
        text = _DECLARED.sub(declare, text)
        result = ", ".join(f"{key}: {value}" for key, value in exports.items())
        self.parts.append(
            f"// {name}\nconst {variable} = (() => {{\n{text}\nreturn {{{result}}};}})();"
        )
        self.exported[path] = list(exports)
        return variable

    def _take(self, path: Path, found: re.Match[str], exports: dict[str, str]) -> str:
        verb, listed, whole, default, target = found.groups()
        other = Path(os.path.normpath(path.parent / target))
        variable = self.add(other)
        if listed is not None:
            pairs = [words for item in listed.split(",") if (words := item.split())]
            names = {words[-1]: f"{variable}.{words[0]}" for words in pairs}
        elif whole or default:
            names = {whole: variable} if whole else {default: f"{variable}.default"}
        else:
            names = {name: f"{variable}.{name}" for name in self.exported[other]}
        if verb == "export":
            exports.update(names)
            return ""
        return " ".join(f"const {name} = {value};" for name, value in names.items())
