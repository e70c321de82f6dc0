"""The classes and type aliases of one Puppet environment."""

import enum
from collections.abc import Mapping
from typing import Annotated

import msgspec

from kvclass.code.types import Sensitive, fits, takes_only_sensitive
from kvclass.errors import Invalid
from kvclass.model.values import Json

DEFAULT_ENVIRONMENT = "production"
# Every class takes these.
_METAPARAMETERS = frozenset({
    "alias", "audit", "before", "loglevel", "noop", "notify", "require", "schedule", "stage",
    "subscribe", "tag",
})  # fmt: skip


class Verdict(enum.Enum):
    FITS = enum.auto()
    FITS_AS_SENSITIVE = enum.auto()
    UNKNOWN_PARAMETER = enum.auto()
    WRONG_TYPE = enum.auto()


class Parameter(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    type: str | None = None
    default: str | None = None  # As source text. A parameter without one is required.
    description: str | None = None


class PuppetClass(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    description: str | None = None
    parameter: dict[Annotated[str, msgspec.Meta(pattern=r"(?a)\A\w+\Z")], Parameter] = {}


class Code(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    classes: dict[str, PuppetClass] = msgspec.field(name="class")
    alias: dict[str, str] = {}

    def __post_init__(self) -> None:
        self.classes = {_folded(name): one for name, one in self.classes.items()}
        self._aliases = {_folded(name): text for name, text in self.alias.items()}

    def find(self, class_id: str) -> PuppetClass | None:
        return self.classes.get(class_id.lower())

    def judge(self, known: PuppetClass, name: str, value: Json) -> Verdict:
        """Null fits, since Puppet then asks Hiera and the default."""
        parameter = known.parameter.get(name)
        if parameter is None:
            return Verdict.FITS if name in _METAPARAMETERS else Verdict.UNKNOWN_PARAMETER
        if value is None or not parameter.type or fits(parameter.type, value, self._aliases):
            return Verdict.FITS
        if fits(parameter.type, Sensitive(value), self._aliases):
            return Verdict.FITS_AS_SENSITIVE
        return Verdict.WRONG_TYPE

    def missing(self, known: PuppetClass, given: Mapping[str, Json]) -> list[str]:
        """The required parameters that only Hiera could still supply."""
        return [
            name
            for name, one in known.parameter.items()
            if one.default is None
            and given.get(name) is None
            and not (name in given and fits(one.type or "Any", None, self._aliases))
        ]

    def wanting_sensitive(self, known: PuppetClass, given: Mapping[str, Json]) -> list[str]:
        """Also those that are not `given`, whose values may come through Hiera."""
        return [
            name
            for name, one in known.parameter.items()
            if (
                self.judge(known, name, given[name]) is Verdict.FITS_AS_SENSITIVE
                if name in given
                else one.type and takes_only_sensitive(one.type, self._aliases)
            )
        ]


def _folded(name: str) -> str:
    return name.removeprefix("::").lower()


def read_code(document: Json) -> Code:
    try:
        return msgspec.convert(document, Code)
    except msgspec.ValidationError as error:
        raise Invalid(f"this does not describe an environment: {error}") from None
