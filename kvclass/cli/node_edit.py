"""`kvclass node edit`"""

from pathlib import Path

import click

from kvclass.cli import output, typed
from kvclass.cli.options import connect
from kvclass.cli.writing import force_option, outcome, write, write_options
from kvclass.errors import PreconditionFailed
from kvclass.formats import yaml_text


@click.command()
@click.argument("name")
@force_option
@write_options
def edit(name: str, force: bool) -> None:
    """Edit a node's declarations in $VISUAL or $EDITOR.

    Nothing is written if someone else changes the node meanwhile.
    """
    client = connect()
    before, etag = client.declared(name)
    name = before["node_id"]
    import tempfile  # Slow to import.

    with tempfile.NamedTemporaryFile(prefix="kvclass-", suffix=".yaml", delete=False) as draft:
        draft.write(yaml_text.dump(before).encode())
    try:
        click.edit(filename=draft.name)
        document = typed.node_document(Path(draft.name).read_bytes(), draft.name)
        write(
            lambda options: client.put_node(name, document, if_match=etag, **options),
            outcome(name),
            force=force,
        )
    except BaseException as error:
        output.note(f"your version is kept in {draft.name}")
        if isinstance(error, PreconditionFailed):
            raise PreconditionFailed(f"someone changed {name} while you edited it") from None
        raise
    Path(draft.name).unlink()
