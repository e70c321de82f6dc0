"""Two ENC clients ask /node/NAME, and would take a node's entry for no classes at all."""

from kvclass.web.http.call import Call

_OPENVOX_ACCEPT = "application/json,application/yaml,text/yaml"


def is_openvox(call: Call) -> bool:
    return call.request.headers.get("Accept", "").replace(" ", "") == _OPENVOX_ACCEPT


def is_enc_client(call: Call) -> bool:
    """Foreman's script is the other."""
    return is_openvox(call) or call.text("format") == "yml"
