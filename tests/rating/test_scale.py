"""The scale from moves to a rating, on simulated players whose rating is known."""

from dataclasses import replace

import chess
import numpy as np
import pytest

from daydream.rating.analysis.schema import as_table, turn_row
from daydream.rating.calibration.rated_turns import RatedTurns
from daydream.rating.calibration.scale import softmax
from daydream.rating.calibration.scale_fitting import fit_scale
from daydream.rating.ipr import estimate
from daydream.rating.model import raw_errors
from daydream.rating.turns import Turns

BLITZ = {"blitz": 1}


@pytest.fixture(scope="module")
def play(positions):
    """Moves by players whose errors fall ever less with the rating. Positions keep 6 moves, for speed."""

    def play(elo, seed):
        turns = positions(len(elo))
        few = replace(turns, values=turns.values[turns.ranks < 6], counts=np.minimum(turns.counts, 6))
        care = few.repeat_for_moves(6 * -np.expm1((700 - elo) / 1000))
        return few.with_sampled_moves(
            softmax(few, -care * np.log1p(raw_errors(few)[:, -1])), np.random.default_rng(seed)
        )

    return play


@pytest.fixture(scope="module")
def scale(play):
    elo = np.repeat(np.random.default_rng(0).uniform(800, 2400, 2000), 20)
    return fit_scale(RatedTurns(play(elo, 1), elo, np.full(len(elo), "blitz")), [800, 2400], "blitz")


@pytest.mark.parametrize("elo", [900, 1500, 2200])
def test_play_that_levels_off_is_rated_without_a_lean(scale, play, elo):
    score = scale.score(play(np.full(20_000, elo), 2)).mean()
    assert scale.rating(score, BLITZ) == pytest.approx(elo, abs=90)


def test_the_interval_holds_the_mean_of_a_player_whose_form_varies_by_game(scale, play, shipped, monkeypatch):
    monkeypatch.setattr("daydream.rating.ipr.fit", lambda choices, _: choices.player)  # s and c take long
    calibration = replace(shipped, speeds={"blitz": 0}, scales={"values": scale})
    form = np.repeat(np.random.default_rng(3).choice([750, 2400], (100, 25)), 20, axis=1)
    found = [estimate(play(elo, seed), calibration) for seed, elo in enumerate(form)]
    centre = np.median([one.ipr for one in found])
    assert 88 <= sum(low <= centre <= high for _, (low, high), *_ in found) < 100


def test_a_position_earns_nothing_without_a_choice(shipped):
    values = np.repeat([[0.0], [2.5], [-2.5]], 4, axis=1)
    forced = Turns(values, np.ones(3, int), np.zeros(3, int), np.arange(3), np.array([16, 60, 119]))
    assert shipped.scales["values"].score(forced) == pytest.approx([0, 0, 0])


def test_the_more_moves_are_random_the_lower_the_rating(shipped, positions):
    turns = positions(1000)
    random = np.random.default_rng(1)
    anything = random.integers(turns.counts)
    luck = random.random(len(turns))
    scale = shipped.scales["values"]
    ratings = [
        scale.rating(scale.score(turns.with_played(np.where(luck < share, anything, 0))).mean(), BLITZ)
        for share in (0, 0.2, 0.4, 0.6, 1)
    ]
    assert (np.diff(ratings) < 0).all()
    assert ratings[0] > shipped.rating_range[1] > shipped.rating_range[0] > ratings[-1]


def test_the_kinds_of_move_agree_with_python_chess(games):
    rows = []
    expected = []
    for number, moves in enumerate(games):
        board = chess.Board()
        for ply, played in enumerate(moves):
            if ply >= 16 and board.legal_moves.count() > 1:
                place = {"game": number, "ply": ply, "fen": board.fen(), "played": played, "repeats": 0}
                follows = bool(rows) and rows[-1]["ply"] == ply - 1
                rows.append(turn_row(place, {move.uci(): [0] for move in board.legal_moves}))
                expected += [kinds(board, move, follows) for move in board.legal_moves]
            board.push_uci(played)
    found = Turns.of(as_table(rows), 1).kinds
    for name in expected[0]:
        assert found[name].tolist() == [one[name] for one in expected], name
        assert found[name].any()


def kinds(board, move, follows):
    mover = board.piece_type_at(move.from_square)
    taken = board.piece_type_at(move.to_square)
    hit = chess.SquareSet()
    for pawn in board.pieces(chess.PAWN, not board.turn):
        hit |= board.attacks(pawn)
    threatened = chess.SquareSet(chess.BB_PAWN_ATTACKS[board.turn][move.to_square])
    threatened &= board.occupied_co[not board.turn] & ~board.pawns & ~board.kings
    rank = chess.square_rank(move.to_square)
    return {
        "knight": mover == chess.KNIGHT,
        "capture": taken is not None,
        "takes_its_like": taken == mover,
        "takes_last_mover": follows and move.to_square == board.peek().to_square,
        "from_enemy_king": chess.square_distance(move.to_square, board.king(not board.turn)),
        "target_rank": rank if board.turn else 7 - rank,
        "castling": board.is_castling(move),
        "into_pawn_attack": move.to_square in hit,
        "out_of_pawn_attack": mover != chess.PAWN and move.from_square in hit,
        "pawn_threat": mover == chess.PAWN and not board.is_capture(move) and bool(threatened),
    }
