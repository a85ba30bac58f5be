"""How characters are spelled inside a JSON string, as byte automata.

The canonical spelling is that of `json.dumps(ensure_ascii=False)`. It is the only one allowed where
texts are compared, since a key or a unique item must not slip through in disguise.
"""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from json.encoder import encode_basestring

from gramdec.pda import utf8
from gramdec.pda.utf8 import Decoder
from gramdec.syntax import charset
from gramdec.syntax.charset import Charset

_UNESCAPED = charset.charset([(0x20, 0x21), (0x23, 0x5B), (0x5D, charset.LAST)])
_SHORT_ESCAPES = dict(zip(b'"\\\b\f\n\r\t', b'"\\bfnrt', strict=True))
_WITHOUT_SHORT_ESCAPE = charset.of(chr(code) for code in range(0x20) if code not in _SHORT_ESCAPES)
_BASIC_PLANE: Charset = ((0, 0xFFFF),)
_ASTRAL = (0x10000, charset.LAST)

Targets = dict[Decoder | None, int]


def canonical(text: str) -> bytes | None:
    """With both quotes. None for a string with a lone surrogate, which has no UTF-8."""
    try:
        return encode_basestring(text).encode()
    except UnicodeEncodeError:
        return None


@lru_cache(maxsize=8192)
def character(chars: Charset, is_canonical: bool) -> Decoder:
    escapes: Targets = defaultdict(int)
    for code, letter in (_SHORT_ESCAPES | ({} if is_canonical else {0x2F: 0x2F})).items():
        if charset.contains(chars, code):
            escapes[None] |= 1 << letter
    units = charset.intersection(chars, _WITHOUT_SHORT_ESCAPE if is_canonical else _BASIC_PLANE)
    endings: list[tuple[int, int, Decoder | None]] = [(low, high, None) for low, high in units]
    if not is_canonical and chars[-1][0] <= _ASTRAL[0] and chars[-1][1] == _ASTRAL[1]:
        second_half = Decoder({_hex(((0xDC00, 0xDFFF, None),), 4, False): 1 << ord("u")})
        endings.append((0xD800, 0xDBFF, Decoder({second_half: 1 << ord("\\")})))
    if endings:
        escapes[_hex(tuple(endings), 4, is_canonical)] = 1 << ord("u")
    targets: Targets = {Decoder(escapes): 1 << ord("\\")} if escapes else {}
    if plain := charset.intersection(chars, _UNESCAPED):
        targets |= {target: bits for bits, target in utf8.decoder(plain).edges}
    return Decoder(targets)


@lru_cache(maxsize=8192)
def _hex(
    endings: tuple[tuple[int, int, Decoder | None], ...], digits: int, lower_case: bool
) -> Decoder:
    """So many digits, whose value lies in one of the ranges and goes on as that range says."""
    span = 16 ** (digits - 1)
    targets: Targets = defaultdict(int)
    for digit in range(16):
        start = digit * span
        rests = tuple(
            (max(low - start, 0), min(high - start, span - 1), then)
            for low, high, then in endings
            if low < start + span and high >= start
        )
        if rests:
            target = _hex(rests, digits - 1, lower_case) if digits > 1 else rests[0][2]
            for letter in {f"{digit:x}", f"{digit:x}" if lower_case else f"{digit:X}"}:
                targets[target] |= 1 << ord(letter)
    return Decoder(targets)
