"""Numbers in requests, read as strictly as Redis reads them."""

import math
import re
from decimal import Decimal
from fractions import Fraction

from atticd.engine.base.errors import Refused
from atticd.server import limits

INTEGER_MAX = 2**63 - 1
INTEGER_MIN = -(2**63)
NOT_AN_INTEGER = "value is not an integer or out of range"
NOT_A_FLOAT = "value is not a valid float"

_INTEGER = re.compile(rb"0|-?[1-9][0-9]{0,18}").fullmatch
_FLOAT = re.compile(
    rb"[+-]?(?:(?P<digits>[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,9})?"
    rb"|0x(?P<hex>[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[+-]?[0-9]{1,9})?|inf|infinity)",
    re.IGNORECASE,
).fullmatch
# x86's long double, in which Redis adds for INCRBYFLOAT
_LONG_DOUBLE_BITS = 64
_LONG_DOUBLE_POWERS = range(-4950, 4933)  # of ten
_LONG_DOUBLE_MAX = 2**16384
_DECIMALS = 17


def integer(text: bytes, problem: str = NOT_AN_INTEGER) -> int:
    if _INTEGER(text) and INTEGER_MIN <= (number := int(text)) <= INTEGER_MAX:
        return number
    raise Refused(problem)


def at_least(least: int, text: bytes, problem: str = "value is out of range, must be positive") -> int:
    number = integer(text, problem)
    if number < least:
        raise Refused(problem)
    return number


def negatable(text: bytes) -> int:
    number = integer(text)
    if number == INTEGER_MIN:
        raise Refused(f"value is out of range, value must between {-INTEGER_MAX} and {INTEGER_MAX}")
    return number


def integer_sum(first: int, second: int) -> int:
    if not INTEGER_MIN <= first + second <= INTEGER_MAX:
        raise Refused("increment or decrement would overflow")
    return first + second


def span(start: int, end: int, length: int) -> tuple[int, int]:
    """Redis's inclusive indexes, which count from the end if negative, as the bounds of a slice."""
    start = max(start + length, 0) if start < 0 else start
    stop = min(end + length if end < 0 else end, length - 1) + 1
    return (start, stop) if start < stop else (0, 0)


def double(text: bytes, problem: str = NOT_A_FLOAT, saturate: bool = False) -> float:
    """Parses a number. Without `saturate`, one that rounds to infinity or to zero is refused."""
    if len(text) < 16 and text.isdigit():
        return float(text)
    match = _FLOAT(text) if len(text) <= limits.FLOAT_CHARACTERS_MAX else None
    if match is None:
        raise Refused(problem)
    try:
        number = float.fromhex(text.decode()) if match["hex"] else float(text)
    except OverflowError:
        number = -math.inf if text.startswith(b"-") else math.inf
    digits = match["digits"] or match["hex"]
    if digits and not saturate and (math.isinf(number) or (not number and digits.strip(b"0."))):
        raise Refused(problem)
    return number


def long_double(text: bytes, problem: str = NOT_A_FLOAT) -> Fraction | None:
    """None is infinity."""
    match = _FLOAT(text) if len(text) <= limits.FLOAT_CHARACTERS_MAX else None
    if match is None:
        raise Refused(problem)
    if match["hex"]:
        return Fraction(double(text, problem))
    if not match["digits"]:
        return None
    number = Decimal(text.decode())
    if not number:
        return Fraction(0)
    if number.adjusted() not in _LONG_DOUBLE_POWERS or abs(exact := Fraction(number)) >= _LONG_DOUBLE_MAX:
        raise Refused(problem)
    return _rounded(exact)


def long_double_sum(first: Fraction | None, second: Fraction | None) -> bytes:
    """Adds as Redis does. With the extra bits, and 17 decimals shown, 0.1 + 0.2 comes out as 0.3."""
    if first is None or second is None or abs(total := _rounded(first + second)) >= _LONG_DOUBLE_MAX:
        raise Refused("increment would produce NaN or Infinity")
    sign, digits, _ = Decimal(round(total * 10**_DECIMALS)).as_tuple()
    return f"{Decimal((sign, digits, -_DECIMALS)):f}".rstrip("0").rstrip(".").encode()


def _rounded(number: Fraction) -> Fraction:
    shift = _LONG_DOUBLE_BITS - number.numerator.bit_length() + number.denominator.bit_length()
    scale = Fraction(2) ** shift
    if abs(number * scale) >= 2**_LONG_DOUBLE_BITS:
        scale /= 2
    return round(number * scale) / scale
