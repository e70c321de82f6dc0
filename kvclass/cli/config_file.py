"""`--config FILE`: a command's options in a YAML or JSON file."""

from pathlib import Path

import click

from kvclass.errors import KvclassError, did_you_mean


def _take_defaults(ctx: click.Context, own: click.Parameter, path: Path | None) -> None:
    if path is None or ctx.resilient_parsing:
        return
    from kvclass.formats import reading  # Slow to import, and --help does without it.

    options = {
        option.opts[0].removeprefix("--"): option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option is not own
    }
    text_keys = [key for key, option in options.items() if not option.is_flag]
    try:
        given = reading.parse(path.read_bytes(), text_keys=text_keys).value
        if not isinstance(given, dict):
            raise click.UsageError("it must be a mapping of options' names to their values")
        defaults = {}
        for key, value in given.items():
            if key not in options:
                raise click.UsageError(f"unknown key {key!r:.80}{did_you_mean(key, options)}")
            option = options[key]
            checked = _checked(ctx, key, option, value, path.absolute().parent)
            if checked is not False or option.secondary_opts:  # `memory: false` names no store.
                defaults[str(option.name)] = checked
    except KvclassError as error:
        raise click.UsageError(f"{path}: {error.detail}") from None
    except click.UsageError as error:
        raise click.UsageError(f"{path}: {error.message}") from None
    ctx.default_map = defaults


def _checked(
    ctx: click.Context, key: str, option: click.Option, value: object, folder: Path
) -> object:
    if option.is_flag:
        if not isinstance(value, bool):
            raise click.UsageError(f"{key} must be true or false")
        return value
    is_path = option.metavar == "FILE" or isinstance(option.type, click.Path)
    texts = []
    for item in value if option.multiple and isinstance(value, list) else [value]:
        if type(item) not in (str, int) or item == "":
            raise click.UsageError(f"{key} needs {'values' if option.multiple else 'one value'}")
        # From the file's folder, or a start from elsewhere would serve another, empty store.
        text = str(folder / str(item) if is_path and item != "-" else item)
        try:
            option.type.convert(text, option, ctx)
        except click.BadParameter as error:
            raise click.UsageError(f"{key}: {error.message}") from None
        texts.append(text)
    return texts if option.multiple else texts[0]


config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_take_defaults,
    help="YAML or JSON, with these options' names as keys. Options and variables win over it.",
)
