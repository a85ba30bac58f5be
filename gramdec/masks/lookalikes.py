"""Tokens grouped by the kinds of their bytes, so that a sweep can settle a whole group at once.

Most rules treat all small letters alike, and so `hello` like `world`. A vocabulary has about a
tenth as many such groups as tokens.
"""

import numpy as np
from numpy.typing import NDArray

from gramdec.masks.trie import END_OF_TOKEN, Offsets, Spelling

# Each kind is a range of bytes. First bytes of Unicode's spaces stay apart, as `\s` and `.` ask.
_KINDS = [b"az", b"AZ", b"09", b"\xc3\xdf", b"\xe4\xec", b"\xf1\xf3", b"\x80\xbf"]
# After the _FUSSY_LEADS, UTF-8 allows only some of these.
_SECOND_KINDS = [b"\x81\x8f", b"\x90\x9f", b"\xa0\xbf"]
_FUSSY_LEADS = [0xE0, 0xED, 0xF0, 0xF4]
_SEPARATOR = b"b"  # No kind is named by it.

# For each kind, the byte that names it and the bytes that it stands for.
KINDS = [(first, slice(first, last + 1)) for first, last in _KINDS + _SECOND_KINDS]


class Lookalikes:
    """`symbols` spell each group in kinds, from its place in `starts`."""

    def __init__(self, spelling: Spelling) -> None:
        kinds = _naming(_KINDS).take(spelling.symbols)
        seconds = np.isin(spelling.symbols, _FUSSY_LEADS).nonzero()[0] + 1
        seconds = seconds[kinds[seconds] == 0x80]
        kinds[seconds] = _naming(_SECOND_KINDS).take(spelling.symbols[seconds])
        numbers: dict[bytes, int] = {b"": 0}
        texts = kinds.tobytes().split(_SEPARATOR)[:-1]
        # For each token, its group. Group 0 has no text, and is never swept.
        self.groups: NDArray[np.intp] = np.array(
            [numbers.setdefault(text, len(numbers)) for text in texts], np.intp
        )
        groups = Spelling(list(numbers))
        self.symbols = groups.symbols
        self.starts: Offsets = groups.starts
        # From an offset in a token to the same place in its group.
        self._shifts = np.append(0, groups.starts).take(self.groups)
        self._shifts -= spelling.starts_of(np.arange(len(texts)))
        self._owners = spelling.owners

    def of_rests(self, offsets: Offsets) -> tuple[Offsets, NDArray[np.intp]]:
        """The groups of these rests: where each starts in `symbols`, and each rest's, from 1."""
        places = offsets + self._shifts.take(self._owners.take(offsets))
        numbers = np.zeros(len(self.symbols), np.intp)
        numbers[places] = 1
        starts = numbers.nonzero()[0]
        numbers[starts] = np.arange(1, len(starts) + 1)
        return starts, numbers.take(places)


def _naming(kinds: list[bytes]) -> NDArray[np.uint8]:
    names = np.arange(END_OF_TOKEN + 1).astype(np.uint8)
    for first, last in kinds:
        names[first : last + 1] = first
    names[END_OF_TOKEN] = ord(_SEPARATOR)
    return names
