"""Puppet's trusted facts, from a signed certificate. The standard library shows no extensions."""

from __future__ import annotations

import binascii

_COMMON_NAME = "2.5.4.3"
_PUPPET = "1.3.6.1.4.1.34380.1."
_PRESHARED_KEY = "1.4"  # It gets a certificate signed, so it stays on this machine.
_REGISTERED = """
    uuid instance_id image_name preshared_key cost_center product project application service
    employee created_by environment role software_version department cluster provisioner region
    datacenter zone network securitypolicy cloudplatform apptier hostname owner
"""
_NAMES = {
    **{f"1.{number}": f"pp_{name}" for number, name in enumerate(_REGISTERED.split(), 1)},
    "3.1": "pp_authorization",
    "3.2": "pp_auth_auto_renew",
    "3.13": "pp_auth_role",
    "3.39": "pp_cli_auth",
}
_VERSION_TAG, _EXTENSIONS_TAG = 0xA0, 0xA3
_STRING_TAGS = (0x04, 0x0C, 0x13, 0x14, 0x16)


def read_certificate(pem: bytes) -> tuple[str, dict[str, str]]:
    """The certname, and Puppet's extensions by their names in `$trusted`. Raises ValueError."""
    try:
        encoded = pem.split(b"-----BEGIN CERTIFICATE-----")[1].split(b"-----END")[0]
        [certificate] = _contents(binascii.a2b_base64(encoded))
        fields = [field for field in _items(_contents(certificate)[0]) if field[0] != _VERSION_TAG]
        subject = [_contents(pair) for part in _contents(fields[4][1]) for pair in _contents(part)]
        [certname] = [name.decode() for oid, name in subject if _dotted(oid) == _COMMON_NAME]
        listed = [_contents(field)[0] for tag, field in fields if tag == _EXTENSIONS_TAG]
        extensions = {}
        for oid, *_, value in map(_contents, _contents(b"".join(listed))):
            before, dotted, number = _dotted(oid).partition(_PUPPET)
            if dotted and not before and number != _PRESHARED_KEY:
                extensions[_NAMES.get(number, _PUPPET + number)] = _text(value)
    except (IndexError, ValueError):
        raise ValueError("it is not a whole PEM certificate with one common name") from None
    return certname, extensions


def _items(der: bytes) -> list[tuple[int, bytes]]:
    """The tag and content of each DER value in a row."""
    items, at = [], 0
    while at < len(der):
        tag, length, start = der[at], der[at + 1], at + 2
        if length > 0x7F:
            start += length & 0x7F
            length = int.from_bytes(der[at + 2 : start], "big")
        at = start + length
        if at > len(der):
            raise ValueError("a value is cut short")
        items.append((tag, der[start:at]))
    return items


def _contents(der: bytes) -> list[bytes]:
    return [content for _, content in _items(der)]


def _dotted(oid: bytes) -> str:
    numbers, number = [*divmod(oid[0], 40)], 0
    for byte in oid[1:]:
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            numbers.append(number)
            number = 0
    return ".".join(map(str, numbers))


def _text(value: bytes) -> str:
    """A DER string, or in an old certificate the bare text."""
    try:
        [(tag, content)] = _items(value)
    except (IndexError, ValueError):
        tag, content = 0, value
    return (content if tag in _STRING_TAGS else value).decode(errors="replace")
