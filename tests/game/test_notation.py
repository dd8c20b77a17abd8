import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.game.notation import Grid, Move, read_placement

grids = st.builds(Grid, st.integers(2, 12), st.integers(2, 10))


@settings(derandomize=True)
@given(grids, st.data(), st.sampled_from(["", "a", "b", "c", "q"]))
def test_a_move_reads_back(grid, data, promotion):
    square = st.integers(0, grid.squares - 1)
    move = Move(data.draw(square), data.draw(square), promotion)
    assert grid.parse(grid.uci(move)) == move


@settings(derandomize=True, max_examples=500)
@given(
    grids,
    st.text("abclmq0123 \n٣", max_size=8)
    | st.from_regex(r"[a-m]1?[0-9][a-m]1?[0-9][a-c\n]?", fullmatch=True),
)
def test_only_a_moves_own_spelling_parses(grid, text):
    move = grid.parse(text)
    assert move is None or (grid.uci(move) == text and max(move[:2]) < grid.squares)


@settings(derandomize=True)
@given(grids, st.data())
def test_a_board_reads_back(grid, data):
    board = data.draw(st.text("....Pk", min_size=grid.squares, max_size=grid.squares))
    assert read_placement(grid.placement(board)) == (grid, board)


@pytest.mark.parametrize(
    ("text", "move"),
    [("a2a1", Move(12, 0)), ("a2a10", Move(12, 108)), ("a9a10a", Move(96, 108, "a")), ("a2a11", None)],
)
def test_two_digit_ranks(text, move):
    assert Grid(12, 10).parse(text) == move
