from collections import Counter

import chess
import chess.variant
import numpy as np
import pytest

from daydream.game.games import new_game
from daydream.near_misses.explainer import Explainer
from daydream.near_misses.reasons import REASONS, find_fault

VARIANTS_OWN = ("must_capture", "explosion", "gives_check")


def reason_by_python_chess(board, origin, target, promotion):
    """The same order of tests, from python-chess's own idea of the rules."""
    piece, taken = board.piece_at(origin), board.piece_at(target)
    if piece is None:
        return "empty_origin"
    if piece.color != board.turn:
        return "opponent_piece"
    if taken and taken.color == board.turn:
        return "own_target"
    home = chess.E1 if board.turn else chess.E8
    if piece.piece_type == chess.KING and origin == home and target in (home - 2, home + 2):
        return "promotion" if promotion else "castling"

    def reaches(position):
        return any((m.from_square, m.to_square) == (origin, target) for m in position.pseudo_legal_moves)

    if not reaches(board):
        alone = chess.Board(None)
        alone.turn = board.turn
        alone.set_piece_at(origin, piece)
        return "blocked" if reaches(alone) else "wrong_shape"
    return "king_in_check" if board.is_pseudo_legal(chess.Move(origin, target, promotion)) else "promotion"


def test_reasons_agree_with_python_chess(rules_of):
    random, seen = np.random.default_rng(0), Counter()
    for _ in range(4):
        board, explainer = chess.Board(), Explainer(rules_of("chess"))
        while explainer.game.legal and board.ply() < 160:
            own = list(chess.SquareSet(board.occupied_co[board.turn]))
            pairs = [(m.from_square, m.to_square) for m in board.pseudo_legal_moves]
            pairs += [(4, 6), (4, 2), (60, 62), (60, 58), *random.integers(64, size=(4, 2)).tolist()]
            pairs += [(int(random.choice(own)), int(random.integers(64))) for _ in range(12)]
            pairs += [(s, s + d) for s in own for d in (7, 8, 16, -9, -8, -16) if 0 <= s + d < 64][::3]
            for origin, target in pairs:
                promotion = chess.QUEEN if random.random() < 0.05 else None
                text = chess.SQUARE_NAMES[origin] + chess.SQUARE_NAMES[target] + "q" * bool(promotion)
                if text not in explainer.game.legal:
                    miss = explainer.explain(text)
                    assert miss.reason == reason_by_python_chess(board, origin, target, promotion), (
                        board.fen(),
                        text,
                    )
                    seen[miss.reason] += 1
            move = random.choice(explainer.game.legal)
            board.push_uci(move)
            explainer.push(move)
    assert set(seen) == set(REASONS) - {"malformed", "other", *VARIANTS_OWN}


def variant_reason(board, origin, target, promotion):
    reason, move = (
        reason_by_python_chess(board, origin, target, promotion),
        chess.Move(origin, target, promotion),
    )
    if board.uci_variant == "antichess" and reason == "castling":
        return "wrong_shape"
    if (
        reason == "wrong_shape"
        and board.uci_variant == "horde"
        and target == origin + 16 < 24
        and board.piece_type_at(origin) == chess.PAWN
    ):
        return "blocked"  # the horde's first rank has a double step too
    if reason != "king_in_check":
        return reason
    if board.uci_variant == "antichess":
        return "must_capture"
    after = board.copy()
    after.push(move)
    return "king_in_check" if after.king(board.turn) is not None else "explosion"


@pytest.mark.parametrize(
    ("name", "own"), [("atomic", "explosion"), ("antichess", "must_capture"), ("horde", "blocked")]
)
def test_the_engines_reasons_agree_with_python_chess(rules_of, name, own):
    random, seen = np.random.default_rng(2), Counter()
    game, board = new_game(rules_of(name)), chess.variant.find_variant(name)()
    while game.legal and board.ply() < 70:
        mine = list(chess.SquareSet(board.occupied_co[board.turn]))
        pairs = [(move.from_square, move.to_square) for move in board.pseudo_legal_moves][::2]
        for origin, target in [
            *pairs,
            *((int(random.choice(mine)), int(random.integers(64))) for _ in range(8)),
        ]:
            if (text := chess.SQUARE_NAMES[origin] + chess.SQUARE_NAMES[target]) not in game.legal:
                seen[reason := find_fault(game, text)[0]] += 1
                assert reason == variant_reason(board, origin, target, None), (board.fen(), text)
        game.push(random.choice(game.legal))
        board.push_uci(game.moves[-1])
    assert {own, "blocked", "wrong_shape"} <= set(seen)


def test_walls_and_castling_onto_the_rook_have_their_reasons(written_rules):
    rules = written_rules(
        "[mine:chess]\nstartFen = rnqkbbnr/pppppppp/8/8/8/2*5/PPPPPPPP/RNQKBBNR w KQkq - 0 1"
    )
    assert [find_fault(new_game(rules), attempt) for attempt in ("c2c3", "c2c4", "d1a1")] == [
        ("blocked", "the pawn on c2 would land on the wall on c3"),
        ("blocked", "the pawn on c2 is blocked by the wall on c3"),
        ("castling", "the king cannot castle past the queen on c1"),
    ]


GRAND_PAWN = "11k/P11/12/12/12/12/12/12/12/KQR9 w - - 0 1"


@pytest.mark.parametrize(
    ("name", "fen", "attempt", "reason", "sentence"),
    [
        ("chess", None, "c1e3", "blocked", "the bishop on c1 is blocked by the pawn on d2"),
        ("chess", None, "e2d3", "wrong_shape", "the pawn on e2 has nothing to capture on d3"),
        ("chess", None, "e2e", "malformed", '"e2e" is not a move on this board'),
        ("chess", None, "e2e4a", "malformed", '"e2e4a" is not a move on this board'),
        ("chess", None, "", "malformed", "the attempt is empty"),
        ("chess", None, "a1a1", "own_target", "the rook on a1 would not leave its square"),
        ("chess", None, "e1g1", "own_target", "the king on e1 would land on its own knight on g1"),
        ("chess", "4k3/8/8/4p3/4P3/8/8/4K3 w - - 0 1", "e4e5", "blocked", "blocked by the pawn on e5"),
        ("chess", "4k3/8/8/8/8/8/8/RN2K2R w Q - 0 1", "e1g1", "castling", "no right to castle kingside"),
        ("chess", "4k3/8/8/8/8/8/8/RN2K2R w Q - 0 1", "e1c1", "castling", "past the knight on b1"),
        ("chess", "4kr2/8/8/8/8/8/8/4K2R w K - 0 1", "e1g1", "castling", "the rook on f8 attacks f1"),
        ("chess", "k3r3/8/8/8/8/8/8/4K2R w K - 0 1", "e1g1", "castling", "out of check"),
        ("chess", "7k/8/8/KPp4r/8/8/8/8 w - c6 0 1", "b5c6", "king_in_check", "pinned to its king"),
        ("chess", "7k/P7/8/8/8/8/8/K7 w - - 0 1", "a7a8", "promotion", "must promote on a8"),
        ("chess", "7k/P7/8/8/8/8/8/K7 w - - 0 1", "a7a8k", "promotion", "cannot become a king"),
        ("gardner", None, "a2a6", "malformed", "not a move on this board"),
        ("gardner", None, "a2a4", "wrong_shape", "the pawn on a2 has no move to a4"),
        ("grand-12x10", None, "d2d5", "blocked", "the chancellor on d2 is blocked by the pawn on d3"),
        ("grand-12x10", None, "a10a9", "opponent_piece", "the rook on a10 belongs to Black"),
        ("grand-12x10", GRAND_PAWN, "a9a10q", "promotion", "a queen while its side still has 1"),
        ("grand-12x10", GRAND_PAWN, "a9a10", "promotion", "must promote on a10"),
        ("self-capture", None, "a1a3", "blocked", "blocked by the pawn on a2"),
        ("self-capture", None, "d1e1", "own_target", "its own king on e1"),
        ("no-castling-10", "4k3/8/8/8/8/8/8/4K2R w K - 0 1", "e1g1", "castling", "first 10 moves"),
        ("atomic", None, "c1e3", "blocked", "the bishop on c1 is blocked by the pawn on d2"),
        ("atomic", "7k/8/8/8/8/8/3p4/3RK3 w - - 0 1", "d1d2", "explosion", "d2 would blow up its own king"),
        ("atomic", "4r2k/8/8/8/8/8/4N3/4K3 w - - 0 1", "e2c3", "king_in_check", "e1 would be left in check"),
        ("atomic", "4k3/8/8/8/8/8/8/RN2K2R w Q - 0 1", "e1c1", "castling", "past the knight on b1"),
        ("antichess", "8/8/8/p7/1P6/8/4P3/8 w - - 0 1", "e2e3", "must_capture", "compulsory, such as b4a5"),
        ("racingkings", "8/8/8/8/8/k7/6R1/7K w - - 0 1", "g2g3", "gives_check", "g2 may not give check"),
        ("xiangqi", None, "b1d2", "blocked", "the horse on b1 is blocked by the elephant on c1"),
        ("xiangqi", None, "b3b8", "wrong_shape", "the cannon on b3 has nothing to hop over"),
        ("xiangqi", "4k4/9/9/9/9/9/9/9/9/3K5 w - - 0 1", "d1e1", "king_in_check", "would face each other"),
        ("makruk", None, "a3a5", "wrong_shape", "the pawn on a3 has no move to a5"),
    ],
)  # fmt: skip
def test_sentences(rules_of, name, fen, attempt, reason, sentence):
    found = find_fault(new_game(rules_of(name), fen=fen), attempt)
    assert found[0] == reason
    assert sentence in found[1]


@pytest.mark.parametrize("name", ["gardner", "grand-12x10", "pawn-back", "pawn-sideways", "self-capture"])
def test_a_fault_is_found_for_just_the_moves_that_the_generator_refuses(rules_of, name):
    rules, random = rules_of(name), np.random.default_rng(1)
    game, names = new_game(rules), [rules.grid.name(square) for square in range(rules.grid.squares)]
    for _ in range(120):
        game = game if game.legal else new_game(rules)
        origin = rules.grid.name(rules.grid.parse(random.choice(game.legal)).origin)
        for attempt in (origin + target + suffix for target in names for suffix in ("", "q")):
            reason = find_fault(game, attempt)[0]
            assert reason in ("other", "castling") if attempt in game.legal else reason != "other"
        game.push(random.choice(game.legal))


def test_nearest_move_and_memory_of_a_board_that_is_gone(rules_of):
    explainer = Explainer(rules_of("chess"))
    miss = explainer.explain("e2e5")
    assert miss.nearest == "e2e4"
    assert miss.legal_plies_ago is None
    assert explainer.explain("g1f").nearest == "g1f3"
    for move in ["e2e4", "e7e5", "g1f3", "b8c6"]:
        explainer.push(move)
    assert explainer.explain("e2e4").legal_plies_ago == 4
    assert explainer.explain("g1h3").legal_plies_ago == 2
    with pytest.raises(ValueError, match="is legal"):
        explainer.explain("d2d4")
