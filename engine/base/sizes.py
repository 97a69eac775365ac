"""Amounts of memory as people write them, with the meaning that Redis gives each unit."""

import re

KIB = 1024
MIB = 1024 * KIB

_SIZE = re.compile(r"([0-9]{1,19}(?:\.[0-9]{1,19})?) ?(?:([kmg])(i?b|i)?|b)?", re.IGNORECASE | re.ASCII)
_BYTES_MAX = 2**63 - 1


def parse_size(text: str) -> int | None:
    """The bytes in `500m` (millions) or `500mb` and `500MiB` (powers of 1024). None if it is no size."""
    if not (found := _SIZE.fullmatch(text)):
        return None
    from decimal import Decimal  # not at the top, since hooks load this module

    number, unit, binary = found.groups()
    power = "kmg".index(unit.lower()) + 1 if unit else 0
    return min(int(Decimal(number) * (1024 if binary else 1000) ** power), _BYTES_MAX)
