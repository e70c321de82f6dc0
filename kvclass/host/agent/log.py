"""One line on stderr for each thing that the operator should hear of."""

import sys


def log(message: object) -> None:
    line = "".join(character if character.isprintable() else " " for character in str(message))
    sys.stderr.write(f"kvclass agent: {line}\n")
