import re

from kvclass.web.console.files import STATIC


def test_pages_take_shared_code_only_from_the_shell():
    targets = {
        target
        for file in STATIC.glob("pages/*/*.js")
        for target in re.findall(r'from "(\.\./\.\./[^"]+)"', file.read_text())
    }
    assert targets == {"../../shell.js"}
