from hypothesis import given
from hypothesis import strategies as st

from operator_tui.forms import parse_labels, parse_list
from rigs import XgaitError


@given(st.text("0123456789-,= ab\t", max_size=12))
def test_typed_lists_and_labels_are_read_or_refused(text):
    for read in (parse_list, parse_labels):
        try:
            assert all(entry == entry.strip() for entry in read(text))
        except XgaitError as refusal:
            assert "'" in str(refusal)
