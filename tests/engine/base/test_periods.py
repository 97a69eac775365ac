from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from atticd.engine.base import times
from atticd.engine.base.errors import Refused
from atticd.engine.base.periods import mentions

NOW = datetime(2026, 9, 16, 15, 30)  # a Wednesday
PERIODS = {
    "today": ("09-16", "09-17"),
    "Yesterday's": ("09-15", "09-16"),
    "the day before yesterday": ("09-14", "09-15"),
    "last night": ("09-15 17:00", "09-16 06:00"),
    "this morning": ("09-16", "09-16 13:00"),
    "two days ago": ("09-14", "09-15"),
    "a few days ago": ("09-10", "09-15"),
    "3 weeks ago": ("08-23 03:30", "08-30 03:30"),
    "last week": ("09-07", "09-14"),
    "this week": ("09-14", "09-21"),
    "in the last week": ("09-09 15:30", "09-17"),
    "the past 3 days": ("09-13 15:30", "09-17"),
    "last weekend": ("09-12", "09-14"),
    "last month": ("08-01", "09-01"),
    "last quarter": ("04-01", "07-01"),
    "on Monday": ("09-14", "09-15"),
    "on Wednesday": ("09-16", "09-17"),
    "last Wednesday": ("09-09", "09-10"),
    "in march": ("03-01", "04-01"),
    "since June": ("06-01", "07-01"),
    "on 3 Sept": ("09-03", "09-04"),
    "May 3rd, 2026": ("05-03", "05-04"),
    "on 2026-02-28": ("02-28", "03-01"),
}


@pytest.mark.parametrize("words", PERIODS)
def test_a_period_is_read_inside_a_question(words):
    (found,) = mentions(f"what broke {words}?", NOW)
    assert found.is_sure
    assert found.period[:2] == tuple(datetime.fromisoformat(f"2026-{each}") for each in PERIODS[words])


def test_a_name_with_no_year_is_the_latest_that_has_begun():
    starts = [next(mentions(text, NOW)).period.start for text in ("in December", "last September", "in 2024")]
    assert starts == [datetime(2025, 12, 1), datetime(2025, 9, 1), datetime(2024, 1, 1)]


def test_a_range_starts_before_its_end():
    for text, expected in {
        "between August and October": (datetime(2025, 8, 1), datetime(2025, 10, 1)),
        "from Tuesday to Thursday": (datetime(2026, 9, 8), datetime(2026, 9, 10)),
        "between March and May": (datetime(2026, 3, 1), datetime(2026, 5, 1)),
    }.items():
        assert tuple(found.period.start for found in mentions(text, NOW)) == expected, text


def test_a_person_is_not_a_month():
    assert [*mentions("what did Jan decide with April?", NOW)] == []


@pytest.mark.parametrize(
    "text",
    [
        *("log in may fail", "may we deploy", "retry 3 may help", "the long march to 2.0", "a second try"),
        *(
            "what is the port now",
            "date.today() is wrong",
            "today()",
            "`today`",
            "Sun JDK",
            "on Sun hardware",
        ),
        *("in 3.11", "since v2.0", "API 2024-06-20", "Black Friday sale", "keys on 2048", "on 31 February"),
        *(
            "2026-03-14 10:22:01 ERROR lost",
            "Mar 14 10:22:01 host sshd",
            "last_week",
            "the last day of a month",
        ),
    ],
)
def test_a_word_that_is_not_meant_as_a_time_is_left_alone(text):
    assert not any(found.is_sure for found in mentions(text, NOW))


def test_a_bound_is_a_date_an_age_words_or_a_datetime(monkeypatch):
    zone = timezone(timedelta(hours=9))
    monkeypatch.setattr(times.time, "time", NOW.replace(tzinfo=zone).timestamp)

    def read(given, end=False):
        return times.iso(times.parse_time(given, end_of_day=end, zone=zone))

    assert read("yesterday") == read("2026-09-15") == read(date(2026, 9, 15)) == "2026-09-14T15:00:00.000Z"
    assert read("yesterday", True) == read(date(2026, 9, 15), True) == "2026-09-15T14:59:59.999Z"
    assert read("2 weeks ago") == read("2w") == read("Two  weeks ago", True) == "2026-09-02T06:30:00.000Z"
    assert read(datetime(2026, 9, 1, tzinfo=UTC), True) == "2026-09-01T00:00:00.000Z"
    for bad in ("soon", "yesterday or so", "before March", "31 February", "March 32", "March 0"):
        with pytest.raises(Refused, match="is not a time"):
            times.parse_time(bad)
