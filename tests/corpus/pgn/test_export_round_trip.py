"""The PGN that Daydream writes follows the standard's export format, and the import reads it back."""

import io

import chess.pgn
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.game.pgn import write_game

from support.sample_games import moves_of, random_chess_game

AWKWARD_WORDS = ["e2e5", "%", "[Event", '"x"]', "1.", "e4", "1-0", "x" * 78, "é" * 200, "🙂" * 30]
COMMENTS = st.lists(st.sampled_from(AWKWARD_WORDS), max_size=40).map(" ".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(comments=st.dictionaries(st.integers(0, 29), COMMENTS, max_size=4))
def test_lines_are_under_80_characters_and_lose_nothing(rules_of, import_content, comments):
    moves = random_chess_game(2)
    text = write_game(rules_of("chess"), moves, "1-0", {}, comments)
    assert max(len(line.encode()) for line in text.splitlines()) < 80
    nodes = list(chess.pgn.read_game(io.StringIO(text)).mainline())
    assert [node.move.uci() for node in nodes] == moves
    for ply, comment in comments.items():
        assert "".join(" ".join(nodes[ply].comments).split()) == comment.replace(" ", "")
    assert moves_of(import_content(text * 2)[0]) == [moves, moves]


@pytest.mark.parametrize(
    ("ending", "result", "termination", "details"),
    [
        ("checkmate", "1-0", "normal", "checkmate"),
        ("repetition", "1/2-1/2", "normal", "repetition"),
        ("ply_cap", "*", "unterminated", "ply_cap"),
        ("engine_fault", "*", "emergency", "engine_fault"),
        ("Time forfeit", "0-1", "time forfeit", None),
    ],
)
def test_termination_has_the_values_of_the_standard(rules_of, ending, result, termination, details):
    text = write_game(rules_of("chess"), ["e2e4"], result, {"Termination": ending})
    tags = chess.pgn.read_headers(io.StringIO(text))
    assert (tags["Termination"], tags.get("TerminationDetails")) == (termination, details)


def test_the_seven_tags_come_first_and_the_others_in_order(rules_of):
    text = write_game(rules_of("gardner"), [], "*", {"WhiteElo": "1", "White": "a", "Annotator": "b"})
    tag_names = [line[1:].split()[0] for line in text.splitlines() if line.startswith("[")]
    assert tag_names == [*chess.pgn.TAG_ROSTER, "Annotator", "FEN", "SetUp", "Variant", "WhiteElo"]
