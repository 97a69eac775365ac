"""Sees in one pass over a text which of many fixed words it has, and whether it has a long word."""

from collections.abc import Sequence

COMPILED = not __file__.endswith(".py")
LONG_WORD = _LONG_WORD = 1 << 7  # the lower bits are for the groups


class Cues:
    """An Aho-Corasick automaton that ignores case, for up to 7 groups of cues with 255 letters in all."""

    def __init__(self, groups: Sequence[bytes], word_characters: bytes, long_word_characters: int) -> None:
        """Each group is its cues, in lower case, with `|` between them."""
        ends: dict[bytes, int] = {}
        for number, group in enumerate(groups):
            for cue in group.split(b"|"):
                ends[cue] = ends.get(cue, 0) | 1 << number
        starts = sorted({cue[:size] for cue in ends for size in range(len(cue) + 1)}, key=len)
        state_of = {start: state for state, start in enumerate(starts)}
        longer: list[list[bytes]] = [[] for _ in starts]
        for start in starts[1:]:
            longer[state_of[start[:-1]]].append(start)
        rows: list[bytearray] = []  # for each state, the one that follows each byte
        fallbacks, found = bytearray(256), bytearray(256)  # a fallback is the longest end that is a state too
        for state, start in enumerate(starts):
            rows.append(row := rows[fallbacks[state]].copy() if state else bytearray(256))
            found[state] = ends.get(start, 0) | found[fallbacks[state]]
            for each in longer[state]:
                fallbacks[state_of[each]] = row[each[-1]]
                row[each[-1]] = row[each.upper()[-1]] = state_of[each]
        self._next, self._found = b"".join(rows), bytes(found)
        self._in_word = bytes([byte in word_characters for byte in range(256)])
        self._long_word_characters = long_word_characters

    def found_in(self, text: bytes) -> int:
        """Has bit n set if the text has a cue of group n, and `LONG_WORD` if it has one of those."""
        data, following, ends, in_word = text, self._next, self._found, self._in_word
        state = found = run = longest = 0
        for index in range(len(text)):
            state = following[state << 8 | data[index]]
            found |= ends[state]
            run = (run + 1) * in_word[data[index]]
            longest = max(run, longest)
        return found | _LONG_WORD if longest >= self._long_word_characters else found
