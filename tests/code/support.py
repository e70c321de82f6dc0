import json
import subprocess
from pathlib import Path

from tests.support import require_program


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def compile_each(modules, declarations):
    """Real Puppet's error, or None, for each pair of a class and its parameters."""
    require_program("puppet")
    script = Path(__file__).with_name("compile_each.rb")
    command = [require_program("ruby"), "-W0", "-E", "UTF-8", script, modules]
    return json.loads(subprocess.check_output(command, input=json.dumps(declarations).encode()))
