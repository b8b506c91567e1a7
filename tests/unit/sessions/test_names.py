from hypothesis import given
from hypothesis import strategies as st

from rigs.sections.nodes import NAME_PATTERN
from sessions.names import TrialId, parse_stream, parse_trial

numbers = st.integers(0, 10**6)
words = st.from_regex(r"[a-zé走][a-z0-9_]{0,12}", fullmatch=True)


@given(numbers, numbers | words, numbers, st.none() | words, words)
def test_names_round_trip(user, task, repetition, day, receiver):
    name = TrialId(user, task, repetition, day)
    assert parse_trial(str(name)) == parse_trial(str(name).upper()) == name
    assert parse_stream(f"{name}-{receiver}") == (name, receiver)


@given(st.text() | st.from_regex(rf"(user)?\d+-(\d+|{NAME_PATTERN})-\d+(-.*)?", fullmatch=True))
def test_any_text_is_a_safe_name_or_none(text):
    if name := parse_trial(text):
        assert not set(str(name)) & set("/\\. ")
        assert parse_trial(str(name)) == name
