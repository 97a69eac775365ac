"""Stretches of time as English names them: "yesterday", "last week", "in March", "two days ago".

The patterns say which words are meant as a time. dateutil reads the dates, and counts in the calendar.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from dateutil.parser import parse, parserinfo
from dateutil.relativedelta import relativedelta

_NAMES = parserinfo()
_MONTH = "(?:" + "|".join(name for names in parserinfo.MONTHS for name in reversed(names)) + ")"
_WEEKDAY = "(?:" + "|".join(names[-1] for names in parserinfo.WEEKDAYS) + ")"  # "Sun" and "sat" are words
_UNIT = "(?:minute|hour|day|week|fortnight|month|year)"
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNT = rf"(?:\d{{1,3}}|(?:a\ )?couple(?:\ of)?|(?:a\ )?few|several|an?|{'|'.join(_NUMBERS)})"
_DAY, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?", r"20\d\d"
_DAY_PARTS = {"morning": (0, 13), "afternoon": (12, 19), "evening": (17, 24), "night": (17, 30)}  # in hours
_DAYS_BACK = {"today": 0, "this": 0, "yesterday": 1, "last": 1}
_RECENT_DAYS = 14

_PHRASE = rf"""(?<![^\s(])
(?:(?P<lead>since|after|before|until|till|up\ to|in|on|during|over|from|between|back\ in|within|earlier)\ )?
(?P<name>
  (?P<before_yesterday>(?:the\ )?day\ before\ yesterday)
  |(?P<part_day>this|yesterday|last(?=\ night))\ (?P<part>{"|".join(_DAY_PARTS)})
  |(?P<day>today|yesterday)
  |(?P<recent>recently|lately)
  |(?P<ago>{_COUNT})\ (?P<ago_unit>{_UNIT})s?\ (?:ago|back)
  |(?P<rolling>the\ last|(?:the\ )?past|last(?=\ {_COUNT}\ ))
    \ (?:(?P<count>{_COUNT})\ )?(?P<count_unit>{_UNIT})s?(?!\ of\b)
  |(?:(?:last|this|the)\ )(?P<weekend>weekend)
  |(?P<which>this|last)\ (?P<unit>week|month|quarter|year)(?!\ of\b)
  |(?:(?P<which_named>this|last)\ )?(?:
    (?P<weekday>{_WEEKDAY})(?:\ (?:{"|".join(_DAY_PARTS)}))?
    |(?P<date>{_YEAR}-\d\d-\d\d|(?:(?:the\ )?{_DAY}\ (?:of\ )?{_MONTH}|{_MONTH}\ {_DAY})(?:,?\ {_YEAR})?)
    |(?P<month>{_MONTH}(?:,?\ {_YEAR})?)
    |(?P<year>{_YEAR})
  )
)(?:['’]s)?(?=[?!.,;:)]*(?:\s|$))(?!,?\ (?:{_YEAR}\ )?\d\d?:\d\d)"""  # a clock time after it marks a log's line
_ALSO_A_VERB = re.compile(r"\b(?:may|march|mar)$")
_BEFORE_A_PERSON = re.compile(r"\b(?:did|does|has|by|with) $", re.IGNORECASE)
_TO = re.compile(r" (?:and|to|through) ", re.IGNORECASE)
_UNTIL = ("until", "till", "up to")


class Period(NamedTuple):
    start: datetime
    end: datetime  # the first moment after it
    point: datetime | None = None  # the one moment that it names as a bound, as "two weeks ago" does


class Mention(NamedTuple):
    """A period that a text names."""

    span: tuple[int, int]
    lead: str  # the word before it, such as "since"
    name: str
    period: Period
    is_relative: bool  # its name means another period each day, as "yesterday" does and "March" does not
    is_sure: bool  # else it may well be a name or a version, as in "Black Friday" or "API 2024-06-20"


def mentions(text: str, now: datetime) -> Iterator[Mention]:
    """`now` is in the writer's time zone. A name with no year is the latest such period that has begun."""
    matches = [*_pattern().finditer(text)]
    for match, following in zip_longest(matches, matches[1:]):
        goes_on = text[match.end() : match.end() + 1].isspace() and text[match.end() :].strip()
        if goes_on and _ALSO_A_VERB.search(match[0]):  # "log in may fail"
            continue
        if match[0].isalpha() and match["month"] and _BEFORE_A_PERSON.search(text[: match.start()]):
            continue  # "what did Jan decide"
        lead = (match["lead"] or "").lower()
        is_named = any(match.group("weekday", "date", "month", "year"))
        try:
            period = _period(match, now)
            if is_named and following and _is_range(match, following):
                # On a Wednesday, "from Monday to Friday" starts before the latest Friday.
                last = _period(following, now)
                period = _period(match, last.start) if period.start >= last.end else period
        except (ValueError, OverflowError):  # such as 31 February
            continue
        is_spelt_out = re.search(r"[a-z]{3}.* \d|\d.* [a-z]{3}", match["name"], re.IGNORECASE)
        is_sure = not is_named or bool(lead or match["which_named"] or is_spelt_out)
        if match["year"] and lead not in ("in", "during", "since", "back in"):  # "on 2048", "over 2000"
            is_sure = False
        yield Mention(match.span(), lead, match["name"], period, not is_named, is_sure)


def _is_range(first: re.Match[str], second: re.Match[str]) -> bool:
    if (first["lead"] or "").lower() not in ("from", "between") or first["which_named"]:
        return False
    between = first.string[first.end() : second.start()]
    return bool(_TO.fullmatch(between)) or (between == " " and (second["lead"] or "").lower() in _UNTIL)


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile(_PHRASE, re.IGNORECASE | re.VERBOSE | re.ASCII)


def _period(match: re.Match[str], now: datetime) -> Period:
    said = {name: words.lower() for name, words in match.groupdict().items() if words}
    today = _start_of("day", now)
    if "before_yesterday" in said:
        return _whole("day", today - timedelta(2))
    if "part" in said:
        day = today - timedelta(_DAYS_BACK[said["part_day"]])
        start, end = (day + timedelta(hours=hour) for hour in _DAY_PARTS[said["part"]])
        return Period(start, end)
    if "day" in said:
        return _whole("day", today - timedelta(_DAYS_BACK[said["day"]]))
    if "recent" in said:
        return Period(today - timedelta(_RECENT_DAYS), today + timedelta(1))
    if "ago" in said:
        return _ago(said["ago"], said["ago_unit"], now)
    if "rolling" in said:
        start = now - _length(said["count_unit"]) * _counts(said.get("count", "one"))[-1]
        return Period(start, today + timedelta(1))
    if "weekend" in said:
        saturday = _start_of("week", now) + timedelta(5)
        if saturday > now or said["name"].startswith("last"):
            saturday -= timedelta(7)
        return Period(saturday, saturday + timedelta(2))
    if "unit" in said:
        return _whole(said["unit"], now - _length(said["unit"]) * (said["which"] == "last"))
    if "year" in said:
        return _whole("year", today + relativedelta(year=int(said["year"])))
    is_last = said.get("which_named") == "last"
    if "weekday" in said:
        latest = today - timedelta(is_last)
        return _whole("day", latest - timedelta((latest.weekday() - _NAMES.weekday(said["weekday"])) % 7))
    return _dated(said.get("date") or said["month"], "day" if "date" in said else "month", is_last, today)


def _dated(written: str, unit: str, is_last: bool, today: datetime) -> Period:
    written = written.removeprefix("the ")
    period = _whole(unit, parse(written, default=today.replace(day=1)))
    if not re.search(_YEAR, written) and (period.end if is_last else period.start) > today:
        return _whole(unit, period.start - relativedelta(years=1))
    return period


def _ago(count: str, unit: str, now: datetime) -> Period:
    """People round, so "two weeks ago" takes in half a week on each side."""
    counts, length = _counts(count), _length(unit)
    earliest, latest = now - length * counts[-1], now - length * counts[0]
    if unit == "day":
        return Period(_start_of("day", earliest), _whole("day", latest).end)
    margin = max((now - (now - length)) / 2, timedelta(minutes=15))
    return Period(earliest - margin, latest + margin, earliest)


def _counts(words: str) -> range:
    if "couple" in words:
        return range(2, 4)
    if "few" in words or words == "several":
        return range(2, 7)
    count = int(words) if words.isdigit() else _NUMBERS.index(words) + 1 if words in _NUMBERS else 1
    return range(count, count + 1)


def _length(unit: str) -> relativedelta:
    others = {"fortnight": {"weeks": 2}, "quarter": {"months": 3}}
    return relativedelta(**others.get(unit, {f"{unit}s": 1}))


def _whole(unit: str, moment: datetime) -> Period:
    start = _start_of(unit, moment)
    return Period(start, start + _length(unit))


def _start_of(unit: str, moment: datetime) -> datetime:
    """A week starts on Monday."""
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit in ("day", "week"):
        return day - timedelta(day.weekday() if unit == "week" else 0)
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    return day.replace(month=day.month - (day.month - 1) % months, day=1)
