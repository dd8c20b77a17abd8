import random

import chess
import pytest

from daydream.game.games import GeneratorGame
from daydream.game.movegen.endings import build_endings, nobody_can_win
from daydream.game.players import play_out, random_move
from daydream.game.search.alphabeta import MATE
from daydream.game.search.evaluation import build_weights, material, mobility
from daydream.game.search.player import AlphaBetaPlayer
from daydream.settings import BalanceSettings
from daydream.util.seeds import stream

NODES = BalanceSettings().nodes


class RandomPlayer:
    choose = staticmethod(random_move)

    def new_game(self):
        pass


def analyse(rules, fen, nodes=NODES, **options):
    return AlphaBetaPlayer(rules, nodes).analyse(GeneratorGame(rules, fen), stream(1, "test"), **options)


def random_boards(count, pieces, seed):
    choose = random.Random(seed)
    while count:
        board = chess.Board(None)
        for square, symbol in zip(choose.sample(range(64), len(pieces)), pieces, strict=True):
            board.set_piece_at(square, chess.Piece.from_symbol(symbol))
        if board.is_valid() and any(board.legal_moves):
            count -= 1
            yield board


@pytest.mark.parametrize("name", ["chess", "self-capture", "gardner"])
def test_it_scores_95_percent_against_random_play(rules_of, name):
    rules = rules_of(name)
    points = 0
    for number in range(40):
        players = [AlphaBetaPlayer(rules, NODES), RandomPlayer()][:: -1 if number % 2 else 1]
        result = play_out(GeneratorGame(rules), *players, stream(1, "test", number), 400).result
        points += {"1-0": 1 - number % 2, "0-1": number % 2}.get(result, 0.5)
    assert points >= 0.95 * 40


def mates(board, move, plies):
    """Whether `move` forces mate within `plies`, by brute force."""
    board = board.copy(stack=False)
    board.push(move)
    if plies == 1 or not any(board.legal_moves):
        return board.is_checkmate()
    for reply in board.legal_moves:
        after = board.copy(stack=False)
        after.push(reply)
        if not any(mates(after, next_move, plies - 2) for next_move in after.legal_moves):
            return False
    return True


def test_it_finds_the_mates_in_two_that_brute_force_finds_and_no_others(rules_of):
    found = []
    for board in random_boards(30, "KQRkp", seed=1):
        winning = {move.uci() for move in board.legal_moves if mates(board, move, 3)}
        analysis = analyse(rules_of("chess"), board.fen(), 20_000)
        assert (analysis.scores[0] >= MATE - 3) == bool(winning)
        assert not winning or analysis.moves[0] in winning
        found.append(bool(winning))
    assert 3 < sum(found) < 27


def test_quiescence_sees_the_recapture_at_depth_one(rules_of):
    guarded, loose = (f"4k3/{rank}/3p4/8/8/8/8/3QK3 w - - 0 1" for rank in ("2p5", "p7"))
    assert analyse(rules_of("chess"), guarded, nodes=1).depth == 1
    assert analyse(rules_of("chess"), guarded, nodes=1).moves != ["d1d6"]
    assert analyse(rules_of("chess"), loose, nodes=1).moves == ["d1d6"]


def test_it_plays_for_stalemate_only_where_that_wins(rules_of):
    fen = "k7/P7/2K5/8/8/8/8/8 w - - 0 1"
    won = analyse(rules_of("stalemate-win"), fen)
    assert won[:2] == (["c6b6"], [MATE - 1])
    assert analyse(rules_of("chess"), fen).scores[0] < 1000


def test_it_repeats_when_losing_and_not_when_winning(rules_of):
    rules = rules_of("chess")
    game = GeneratorGame(rules, "7k/8/8/8/8/8/R7/K7 w - - 0 1").extend(["a2b2", "h8g8", "b2a2"])
    assert AlphaBetaPlayer(rules, NODES).analyse(game, stream(1, "test"))[:2] == (["g8h8"], [0])
    assert (
        "a2b2"
        not in AlphaBetaPlayer(rules, NODES).analyse(game.extend(["g8h8"]), stream(1, "test"), 99, 200).moves
    )


def test_a_search_keeps_to_its_budget_and_goes_deeper_with_more(rules_of):
    small, large = (analyse(rules_of("chess"), None, nodes) for nodes in (300, 30_000))
    assert (small.nodes, large.nodes) == (300, 30_000)
    assert large.depth >= small.depth + 2


def test_a_shortlist_holds_the_moves_within_the_margin(rules_of):
    every, near = (analyse(rules_of("chess"), None, 1, lines=99, margin=margin) for margin in (9999, 15))
    assert len(every.moves) == 20 > len(near.moves) > 1
    assert set(near.moves) == {m for m, s in zip(*every[:2], strict=True) if s >= every.scores[0] - 15}


def test_the_evaluation_favours_neither_colour(rules_of):
    start = GeneratorGame(rules_of("chess"))
    t = start.tables
    w = build_weights(start.tables, start.position)
    for board in [*random_boards(30, "KQRBPPkrnnpp", 2), *random_boards(30, "KRk", 3)]:
        ours, mirrored = (GeneratorGame(start.rules, b.fen()).position for b in (board, board.mirror()))
        assert (material(t, w, ours), mobility(t, w, ours)) == (
            material(t, w, mirrored),
            mobility(t, w, mirrored),
        )
    bishop, knight, pawn, queen, rook = (w["value"][2 * kind] for kind in (1, 3, 4, 5, 6))
    assert 2.5 * pawn < knight < bishop < rook < queen < 10 * pawn


@pytest.mark.parametrize("pieces", ["Kk", "KNk", "KBkb", "KNkn", "KBNk", "KNNk", "KBBk", "KRk"])
def test_dead_positions_are_those_of_python_chess(rules_of, pieces):
    rules = rules_of("chess")
    for board in random_boards(8, pieces, seed=4):
        game = GeneratorGame(rules, board.fen())
        assert (
            nobody_can_win(game.tables, build_endings(rules), game.position)
            == board.is_insufficient_material()
        )
