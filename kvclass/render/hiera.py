"""What the Puppet module's Hiera backend answers."""

from kvclass.model.nodes import Document, Entry


def parameters(entry: Entry, config_data: Document) -> Document:
    """By class. A null class parameter is left out, since it is to give way to other data."""
    found = {name.lower(): dict(given) for name, given in config_data.items()}
    for name, given in entry.get("class_parameter", {}).items():
        values = {key: value for key, value in given.items() if value is not None}
        found.setdefault(name.lower(), {}).update(values)
    return found


def by_key(entry: Entry, by_class: Document) -> Document:
    flat = {
        f"{name}::{key}": value for name, given in by_class.items() for key, value in given.items()
    }
    return {**entry["attribute"], **flat}
