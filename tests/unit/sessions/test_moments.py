from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs import XgaitError
from sessions.formats.time_columns import read_times

FILE = Path("labels.csv")
LATE_IN_MARCH = datetime(2025, 3, 31, 14, 5)
FORMS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d %H:%M",
    "%d.%m.%Y %H:%M",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M %p",
    "%d %b %Y %H:%M",
]


@given(st.sampled_from(FORMS), st.datetimes(datetime(2000, 1, 1), datetime(2040, 1, 1)))
def test_one_day_past_the_twelfth_settles_a_spreadsheets_whole_column(form, moment):
    moments = [moment.replace(second=0, microsecond=0, fold=0), LATE_IN_MARCH]
    texts = [each.strftime(form) for each in moments]
    assert [read_times(texts, FILE)[text] for text in texts] == [m.timestamp() for m in moments]


def test_numbers_stay_numbers():
    assert read_times(["20250331", "20250401"], FILE) == {
        "20250331": 20250331,
        "20250401": 20250401,
    }
    assert read_times([], FILE) == {}


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["3/3/2025", "4/3/2025"], "'4/3/2025' may give the day or the month first"),
        (["31/3/2025", "3/31/2025"], "cannot read the time '3/31/2025'"),
        (["12", "2025-03-31"], "cannot read the time '2025-03-31'"),
        (["2025-03-31", "noon"], "cannot read the time 'noon'"),
    ],
)
def test_a_column_that_could_be_misread_is_refused(texts, cause):
    with pytest.raises(XgaitError, match=f"labels.csv: {cause}"):
        read_times(texts, FILE)
