"""Refusals that PE has a name for."""

from kvclass.errors import KvclassError
from kvclass.model.values import Json


class Refusal(KvclassError):
    code = "pe-refusal"

    def __init__(self, kind: str, message: str, details: Json = None, status: int = 422) -> None:
        super().__init__(message)
        self.kind, self.status = kind, status
        self.details = {} if details is None else details


def schema_violation(message: str) -> Refusal:
    return Refusal("schema-violation", message, {"error": message}, 400)
