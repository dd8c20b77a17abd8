import chess
import pytest
import torch

from daydream.game.notation import Grid
from daydream.model.board import geometry
from daydream.model.board.blocking import Blocking
from daydream.model.board.pairs import score_pairs, score_pairs_in_torch
from daydream.model.board.rays import scan_rays, scan_rays_by_doubling
from daydream.model.board.sight import products_across

CHESS = Grid(8, 8)
GRAND = Grid(12, 10)


def between(grid, origin, target):
    return set(geometry.squares_between(grid)[origin, target].tolist()) - {grid.squares}


def with_gradients(function, inputs):
    output = function()
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return [output, *torch.autograd.grad(output, inputs, weights)]


def test_the_lines_are_python_chesss_and_a_nightriders():
    table = geometry.squares_between(CHESS)
    for origin in chess.SQUARES:
        for target in chess.SquareSet(chess.ray(origin, origin ^ 1) | chess.BB_DIAG_ATTACKS[origin][0]):
            assert set(table[origin, target].tolist()) - {64} == set(
                chess.SquareSet(chess.between(origin, target))
            )
    assert between(CHESS, chess.A1, chess.A4) == {chess.A2, chess.A3}
    assert between(CHESS, chess.A1, chess.D7) == {chess.B3, chess.C5}
    assert between(CHESS, chess.A1, chess.B3) == set()


@pytest.mark.parametrize("function", [scan_rays, scan_rays_by_doubling], ids=["cpu", "gpu"])
def test_a_ray_scan_with_true_openness_counts_a_squares_attackers_among_queens(function):
    board = chess.Board("8/1q4Q1/8/3q4/8/Q2Q3q/8/q6Q w - - 0 1")
    occupied = torch.tensor([float(bool(board.piece_at(square))) for square in chess.SQUARES])[None, :, None]
    seen = function(occupied, 1 - occupied, geometry.next_squares(CHESS))
    attackers = [
        len(board.attackers(True, square) | board.attackers(False, square)) for square in chess.SQUARES
    ]
    assert seen.sum(1).flatten().tolist() == attackers


def test_the_compiled_ray_scan_matches_the_gpus_forwards_and_backwards():
    random = torch.Generator().manual_seed(0)
    value = torch.randn(2, GRAND.squares, 5, generator=random, requires_grad=True)
    openness = (torch.rand(2, GRAND.squares, 5, generator=random) ** 0.2).requires_grad_()
    following = geometry.next_squares(GRAND)
    torch.testing.assert_close(
        with_gradients(lambda: scan_rays(value, openness, following), [value, openness]),
        with_gradients(lambda: scan_rays_by_doubling(value, openness, following), [value, openness]),
        rtol=1e-3,
        atol=1e-3,
    )


def test_products_across_a_square_find_a_pin_and_its_line():
    board = chess.Board("3r4/8/8/8/8/3N4/8/1q1K2Bb w - - 0 1")
    is_king = [float(square == board.king(chess.WHITE)) for square in chess.SQUARES]
    is_straight_slider = [float(str(board.piece_at(square)) in "rq") for square in chess.SQUARES]
    is_empty = torch.tensor([float(not board.piece_at(square)) for square in chess.SQUARES])
    value = torch.tensor([is_king, is_straight_slider])[..., None]
    seen = scan_rays(
        value, is_empty[:, None].expand_as(value), geometry.next_squares(CHESS)[geometry.STRAIGHT]
    )
    on_file, on_rank = products_across(seen)[..., 0]
    assert on_file.nonzero().flatten().tolist() == [chess.D3]  # the pinned knight
    assert on_rank.nonzero().flatten().tolist() == [chess.C1]  # the square that blocks the queen's check


def test_steps_share_a_group_with_their_reflections_and_multiples():
    groups = geometry.step_groups(CHESS)[:, geometry.step_indices(CHESS)[chess.D4]]  # [groups, targets]
    sets = [chess.SquareSet(group.nonzero().flatten().tolist()) for group in groups]
    assert groups.sum(0).tolist() == [4] * 64
    assert chess.SquareSet(chess.BB_KNIGHT_ATTACKS[chess.D4]) in sets
    assert chess.SquareSet(chess.BB_DIAG_ATTACKS[chess.D4][0]) in sets
    assert chess.SquareSet(chess.BB_PAWN_ATTACKS[chess.WHITE][chess.D4]) in sets


def test_blocking_marks_down_the_moves_that_python_chess_finds_blocked():
    board = chess.Board("r1bq1rk1/pp2bppp/2n1pn2/3p4/2PP4/2N2N2/PP2BPPP/R1BQ1RK1 w - - 0 1")
    log_openness = torch.tensor([[-float(bool(board.piece_at(square))) for square in chess.SQUARES]])
    [scores] = Blocking(CHESS)(torch.zeros(1, 64, 64), log_openness, torch.full((1, 64), 2.0))
    for origin in chess.SQUARES:
        for target in chess.SQUARES:
            if chess.ray(origin, target):
                assert scores[origin, target] == -2 * chess.popcount(
                    chess.between(origin, target) & board.occupied
                )


def random_inputs(*shapes):
    random = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=random, requires_grad=True) for shape in shapes]


def test_the_compiled_blocking_matches_the_gpus_forwards_and_backwards():
    inputs = random_inputs((3, 120, 120), (3, 120), (3, 120))
    scores, log_openness, sensitivity = inputs
    blocking = Blocking(GRAND)
    torch.testing.assert_close(
        with_gradients(lambda: blocking(scores.clone(), log_openness, sensitivity), inputs),
        with_gradients(lambda: blocking.in_torch(*inputs), inputs),
        rtol=1e-3,
        atol=1e-3,
    )


def test_the_compiled_pairs_match_the_gpus_forwards_and_backwards():
    inputs = random_inputs((11, 8, 25), (11, 8, 25), (25, 8, 25))
    torch.testing.assert_close(
        with_gradients(lambda: score_pairs(*inputs), inputs),
        with_gradients(lambda: score_pairs_in_torch(*inputs), inputs),
        rtol=1e-3,
        atol=1e-3,
    )
