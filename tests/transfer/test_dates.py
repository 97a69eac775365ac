from datetime import UTC

import pytest

from atticd.engine.base.errors import Refused
from atticd.engine.base.times import to_ms

AT = 1_769_868_000_000


@pytest.mark.parametrize(
    "written",
    [
        *("2026-01-31T14:00:00.000Z", "2026-01-31t14:00:00z", " 2026-01-31 14:00 ", "2026-01-31T15:00+01:00"),
        *(
            "2026/01/31 14:00",
            "31/01/2026 14:00",
            "1/31/2026 2:00 PM",
            "31.01.2026 14:00",
            "20260131T140000Z",
        ),
        *("Jan 31, 2026 2pm UTC", "Sat, 31 Jan 2026 14:00:00 GMT", "Sat Jan 31 2026 15:00:00 GMT+0100 (CET)"),
        *(AT, AT // 1000, AT / 1000, str(AT)),
    ],
)
def test_each_spelling_gives_the_same_moment(written):
    assert to_ms(written, UTC) == AT


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2026", "day or its month"),
        ("Jan 31 2026 14:00 CST", "time zone"),
        (None, "no time"),
        *(
            (bad, "not a date")
            for bad in ("14:00", "Jan 31", "soon", "", 46053.5, True, [], "1969-01-01", "9" * 400)
        ),
    ],
)
def test_what_is_unclear_is_refused(written, cause):
    with pytest.raises(Refused, match=cause):
        to_ms(written, UTC)
