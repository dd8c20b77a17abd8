"""Which false memories a near-miss is blamed on, and how its sentence names them."""

import chess
import pytest

from daydream.near_misses.explainer import Explainer

SCANDINAVIAN = "g1f3 d7d5 e2e4 d5e4 f3g5 d8d5 b1c3 g8f6"


def explain(rules_of, moves, attempt, believed, edited=False):
    """Explain an attempt by a dreamer that believes in the real board, except on the `believed` squares."""
    explainer = Explainer(rules_of("chess"))
    for move in moves.split():
        explainer.push(move)
    symbols = {chess.parse_square(name): symbol for name, symbol in believed.items()}
    belief = "".join(symbols.get(square, real) for square, real in enumerate(explainer.game.board))
    return explainer.explain(attempt, belief, symbols.keys() if edited else ())


@pytest.mark.parametrize(
    ("attempt", "believed", "clause"),
    [
        ("f3d4", {"f3": "N"}, "remembers the knight on f3, which left 4 plies ago"),
        ("e4d5", {"e4": "P"}, "remembers the white pawn on e4, which was taken 5 plies ago"),
        ("c2c4", {"c3": "."}, "forgets the knight on c3, which came 2 plies ago"),
        ("a1a3", {"a2": "."}, "overlooks the pawn on a2"),
        ("h4h5", {"h4": "R"}, "imagines a rook on h4"),
        ("f3g5", {"f3": "N", "g5": "."}, "remembers the knight on f3, which left 4 plies ago for g5"),
        (
            "f3f7",
            {"f3": "R", "f6": "."},
            "imagines a rook on f3, and forgets the knight on f6, which came 1 ply ago",
        ),
    ],
)
def test_the_sentence_names_the_false_memories_that_matter_and_no_others(rules_of, attempt, believed, clause):
    irrelevant = {"g8": "n", "d7": "p", "b1": "N"}
    miss = explain(rules_of, SCANDINAVIAN, attempt, believed | irrelevant)
    assert miss.sentence.partition("; ")[2] == f"it {clause}"
    assert {chess.square_name(square): symbol for square, symbol in miss.memories} == believed


def test_a_check_that_is_forgotten(rules_of):
    miss = explain(rules_of, "e2e4 f7f6 d1h5", "a7a6", {"h5": ".", "d1": "Q", "e2": "P"})
    assert miss.reason == "king_in_check"
    assert miss.sentence.endswith("; it forgets the queen on h5, which came 1 ply ago")


def test_a_king_that_is_remembered_elsewhere_is_named(rules_of):
    miss = explain(rules_of, "e2e4 e7e5 e1e2 d8h4 e2f3 h4f4", "a2a3", {"f3": ".", "e1": "K"})
    assert "it remembers the king on e1, which left 4 plies ago, and forgets the king on f3" in miss.sentence


def test_an_edit_is_named_as_one(rules_of):
    miss = explain(rules_of, "", "d4d7", {"d4": "Q", "h2": "."}, edited=True)
    assert miss.sentence == "there is no piece on d4; it was made to see a queen on d4"


@pytest.mark.parametrize("attempt", ["f3f5", "nonsense"])
def test_no_memory_is_blamed_for_a_move_that_is_illegal_on_the_belief_too(rules_of, attempt):
    miss = explain(rules_of, SCANDINAVIAN, attempt, {"f3": "N"})
    assert miss.memories == []
    assert "; it" not in miss.sentence
