"""The sources that `kvclass import` reads."""

# By name, a module with `read(Request) -> Site` and `recognises(Path) -> bool`.
FORMATS: dict[str, str] = {}
