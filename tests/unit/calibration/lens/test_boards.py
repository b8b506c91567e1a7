from hypothesis import given
from hypothesis import strategies as st

from calibration.lens.boards import Board, parse_board
from rigs import XgaitError


@given(st.text() | st.from_regex(r"(chess|circles):\d{1,3}x\d{1,3}:[\d.]{1,5}", fullmatch=True))
def test_a_board_is_read_or_refused(text):
    try:
        board = parse_board(text)
    except XgaitError:
        return
    assert isinstance(board, Board)
    assert 0.001 <= board.pitch <= 0.5
    assert parse_board(str(board)) == board
