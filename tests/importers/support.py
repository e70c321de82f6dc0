import random
from pathlib import Path

import pytest

_SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "samples"
_SNIPPETS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#$%&'()*+,-./:;=@[\\]^{|}~\xff"),
    *(b"${", b"/*", b"=>", b"---", b"\xef\xbb\xbf", b"[" * 2000, b"{" * 2000, b"9" * 5000),
]


def sample(name):
    """Other people's files, which are kept beside the checkout and not in it."""
    if not (_SAMPLES / name).exists():
        pytest.skip(f"the sample {name} is not here")
    return _SAMPLES / name


def mangled(data, seed, count):
    """`count` copies of `data`, each with a few cuts, repeats or stray symbols."""
    chance = random.Random(seed)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(chance.randint(1, 4)):
            start = chance.randint(0, len(copy))
            span = slice(start, start + chance.choice((0, 1, 1, 3, 20, len(copy))))
            copy[span] = chance.choice((b"", copy[span] * 2, *chance.sample(_SNIPPETS, 2)))
        yield bytes(copy)
