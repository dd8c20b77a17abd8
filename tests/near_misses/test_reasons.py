"""Why a UCI move is illegal, on the move generator and on the engine. python-chess is the oracle."""

import chess
import chess.variant
import numpy as np
import pytest

from daydream.game.games import new_game
from daydream.near_misses.explainer import Explainer
from daydream.near_misses.reasons import REASONS, find_fault

VARIANT_ONLY_REASONS = ("must_capture", "explosion", "gives_check")
CASTLING_PAIRS = [(chess.E1, chess.G1), (chess.E1, chess.C1), (chess.E8, chess.G8), (chess.E8, chess.C8)]
PAWN_STEPS = (7, 8, 16, -9, -8, -16)  # As differences between square numbers.


def pseudo_legal_pairs(board):
    return [(move.from_square, move.to_square) for move in board.pseudo_legal_moves]


def own_squares(board):
    return list(chess.SquareSet(board.occupied_co[board.turn]))


def random_pairs_from_own_pieces(board, rng, count):
    origins = own_squares(board)
    return [(int(rng.choice(origins)), int(rng.integers(64))) for _ in range(count)]


def pairs_to_try(board, rng):
    """Return origins and targets that between them break every rule of chess."""
    pairs = pseudo_legal_pairs(board) + CASTLING_PAIRS
    pairs += rng.integers(64, size=(4, 2)).tolist()
    pairs += random_pairs_from_own_pieces(board, rng, 12)
    pawn_like = []
    for origin in own_squares(board):
        pawn_like += [(origin, origin + step) for step in PAWN_STEPS if 0 <= origin + step < 64]
    return pairs + pawn_like[::3]


def reason_by_python_chess(board, origin, target, promotion):
    """Test the rules in the same order as `find_fault`, but with python-chess's own idea of them."""
    piece = board.piece_at(origin)
    occupant = board.piece_at(target)
    if piece is None:
        return "empty_origin"
    if piece.color != board.turn:
        return "opponent_piece"
    if occupant and occupant.color == board.turn:
        return "own_target"
    home = chess.E1 if board.turn else chess.E8
    if piece.piece_type == chess.KING and origin == home and target in (home - 2, home + 2):
        return "promotion" if promotion else "castling"
    if (origin, target) not in pseudo_legal_pairs(board):
        piece_alone = chess.Board(None)
        piece_alone.turn = board.turn
        piece_alone.set_piece_at(origin, piece)
        return "blocked" if (origin, target) in pseudo_legal_pairs(piece_alone) else "wrong_shape"
    return "king_in_check" if board.is_pseudo_legal(chess.Move(origin, target, promotion)) else "promotion"


def test_reasons_agree_with_python_chess(rules_of):
    rng = np.random.default_rng(0)
    reasons = set()
    for _ in range(4):
        board = chess.Board()
        explainer = Explainer(rules_of("chess"))
        while explainer.game.legal and board.ply() < 160:
            for origin, target in pairs_to_try(board, rng):
                promotion = chess.QUEEN if rng.random() < 0.05 else None
                attempt = chess.SQUARE_NAMES[origin] + chess.SQUARE_NAMES[target] + ("q" if promotion else "")
                if attempt not in explainer.game.legal:
                    reason = explainer.explain(attempt).reason
                    expected = reason_by_python_chess(board, origin, target, promotion)
                    assert reason == expected, (board.fen(), attempt)
                    reasons.add(reason)
            move = rng.choice(explainer.game.legal)
            board.push_uci(move)
            explainer.push(move)
    assert reasons == set(REASONS) - {"malformed", "other", *VARIANT_ONLY_REASONS}


def variant_reason_by_python_chess(board, origin, target):
    reason = reason_by_python_chess(board, origin, target, None)
    if board.uci_variant == "antichess" and reason == "castling":
        return "wrong_shape"
    is_pawn = board.piece_type_at(origin) == chess.PAWN
    is_double_step_from_first_rank = is_pawn and chess.square_rank(origin) == 0 and target == origin + 16
    if board.uci_variant == "horde" and reason == "wrong_shape" and is_double_step_from_first_rank:
        return "blocked"  # The horde's pawns on the first rank have a double step too.
    if reason != "king_in_check":
        return reason
    if board.uci_variant == "antichess":
        return "must_capture"
    after = board.copy()
    after.push(chess.Move(origin, target))
    return "king_in_check" if after.king(board.turn) is not None else "explosion"


@pytest.mark.parametrize(
    ("name", "typical_reason"), [("atomic", "explosion"), ("antichess", "must_capture"), ("horde", "blocked")]
)
def test_the_engines_reasons_agree_with_python_chess(rules_of, name, typical_reason):
    rng = np.random.default_rng(2)
    game = new_game(rules_of(name))
    board = chess.variant.find_variant(name)()
    reasons = set()
    while game.legal and board.ply() < 70:
        for origin, target in pseudo_legal_pairs(board)[::2] + random_pairs_from_own_pieces(board, rng, 8):
            attempt = chess.SQUARE_NAMES[origin] + chess.SQUARE_NAMES[target]
            if attempt not in game.legal:
                reason = find_fault(game, attempt).reason
                assert reason == variant_reason_by_python_chess(board, origin, target), (board.fen(), attempt)
                reasons.add(reason)
        game.push(rng.choice(game.legal))
        board.push_uci(game.moves[-1])
    assert {typical_reason, "blocked", "wrong_shape"} <= reasons


def test_walls_and_castling_onto_the_rook_have_their_reasons(written_rules):
    rules = written_rules(
        "[mine:chess]\nstartFen = rnqkbbnr/pppppppp/8/8/8/2*5/PPPPPPPP/RNQKBBNR w KQkq - 0 1"
    )
    assert [find_fault(new_game(rules), attempt) for attempt in ("c2c3", "c2c4", "d1a1")] == [
        ("blocked", "the pawn on c2 would land on the wall on c3"),
        ("blocked", "the pawn on c2 is blocked by the wall on c3"),
        ("castling", "the king cannot castle past the queen on c1"),
    ]


GRAND_PROMOTION = "11k/P11/12/12/12/12/12/12/12/KQR9 w - - 0 1"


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
        (
            "chess",
            "4k3/8/8/8/1b6/2N5/8/4K3 w - - 0 1",
            "c3e4",
            "king_in_check",
            "the knight on c3 is pinned to its king by the bishop on b4",
        ),
        ("chess", "7k/P7/8/8/8/8/8/K7 w - - 0 1", "a7a8", "promotion", "must promote on a8"),
        ("chess", "7k/P7/8/8/8/8/8/K7 w - - 0 1", "a7a8k", "promotion", "cannot become a king"),
        ("gardner", None, "a2a6", "malformed", "not a move on this board"),
        ("gardner", None, "a2a4", "wrong_shape", "the pawn on a2 has no move to a4"),
        ("grand-12x10", None, "d2d5", "blocked", "the chancellor on d2 is blocked by the pawn on d3"),
        ("grand-12x10", None, "a10a9", "opponent_piece", "the rook on a10 belongs to Black"),
        ("grand-12x10", GRAND_PROMOTION, "a9a10q", "promotion", "a queen while its side still has 1"),
        ("grand-12x10", GRAND_PROMOTION, "a9a10", "promotion", "must promote on a10"),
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
)
def test_sentences(rules_of, name, fen, attempt, reason, sentence):
    fault = find_fault(new_game(rules_of(name), fen=fen), attempt)
    assert fault.reason == reason
    assert sentence in fault.sentence


@pytest.mark.parametrize("name", ["gardner", "grand-12x10", "pawn-back", "pawn-sideways", "self-capture"])
def test_a_fault_is_found_for_just_the_moves_that_the_generator_refuses(rules_of, name):
    rules = rules_of(name)
    rng = np.random.default_rng(1)
    game = new_game(rules)
    square_names = [rules.grid.name(square) for square in range(rules.grid.squares)]
    for _ in range(120):
        if not game.legal:
            game = new_game(rules)
        origin = rules.grid.name(rules.grid.parse(rng.choice(game.legal)).origin)
        for target in square_names:
            for attempt in (origin + target, origin + target + "q"):
                reason = find_fault(game, attempt).reason
                if attempt in game.legal:
                    assert reason in ("other", "castling")
                else:
                    assert reason != "other"
        game.push(rng.choice(game.legal))
