"""The sources that `kvclass import` reads."""

# By name, a module with `read(Request) -> Site` and `recognises(Path) -> bool`.
FORMATS: dict[str, str] = {
    "kvclass": "kvclass.importers.own",
    "pe": "kvclass.importers.pe",
    "rules": "kvclass.importers.rules",
    "henc": "kvclass.importers.henc",
    "ansible": "kvclass.importers.ansible",
}
