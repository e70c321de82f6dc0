"""Lists what is wrong with a command's files, before its refusal is printed."""

from kvclass.cli import output
from kvclass.cli.options import wants_json
from kvclass.errors import KvclassError


def list_mistakes(error: KvclassError) -> None:
    if wants_json():
        output.show_json(error.extra)
    for mistake in error.extra["mistake"]:
        output.note(mistake)
