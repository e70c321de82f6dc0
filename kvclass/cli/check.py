"""`kvclass check`"""

import click

from kvclass.cli import output
from kvclass.cli.options import connect, shared, wants_json
from kvclass.cli.writing import immediate_write_options, write
from kvclass.client import WriteOptions
from kvclass.client.shapes import CheckResult
from kvclass.errors import counted


@click.command()
@click.option("--repair", is_flag=True, help="Mend the indexes.")
@immediate_write_options
def check(repair: bool) -> None:
    """Compare the store's indexes with its declarations.

    The exit status is 1 while problems remain.
    """
    client = connect()

    def mend(options: WriteOptions) -> CheckResult:
        result = client.repair(**options)
        only_asking = options.get("dry_run") and not shared("dry_run")
        return result if only_asking else _listed(result)

    if repair:
        result = write(mend, _summary)
    else:
        result = _listed(client.check())
        output.show_result(result, _summary(result))
    if result["problem"]:
        click.get_current_context().exit(1)


def _listed(result: CheckResult) -> CheckResult:
    if not wants_json():
        for problem in result["problem"]:
            output.say(problem)
    return result


def _summary(result: CheckResult) -> str:
    repaired = f"{result['repaired']:,} repaired, " if "repaired" in result else ""
    # Not counted: the gateway cuts a long list short.
    found = "problems remain" if result["problem"] else "no problems"
    return f"{counted(result['nodes'], 'node')} checked: {repaired}{found}"
