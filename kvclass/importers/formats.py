"""The sources that `kvclass import` reads."""

# By name, a module with `read(Request) -> Site` and `recognises(Path) -> bool`.
FORMATS: dict[str, str] = {
    "kvclass": "kvclass.importers.own",
    "pe": "kvclass.importers.pe",
    "puppet": "kvclass.importers.puppet",
    "reclass": "kvclass.importers.reclass",
    "rules": "kvclass.importers.rules",
    "henc": "kvclass.importers.henc",
    "ansible": "kvclass.importers.ansible",
    "csv": "kvclass.importers.sheets.csv",
    "tsv": "kvclass.importers.sheets.tsv",
    "xlsx": "kvclass.importers.sheets.xlsx",
}
