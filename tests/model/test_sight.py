import chess
import pytest
import torch

from daydream.game.notation import Grid
from daydream.model.board import geometry
from daydream.model.board.pairs import PairInputs, score_pairs, score_pairs_in_torch
from daydream.model.board.rays import scan_rays, scan_rays_by_doubling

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


def test_the_compiled_pairs_match_the_gpus_forwards_and_backwards():
    random = torch.Generator().manual_seed(0)
    shapes = [(3, 120), (3, 2, 9), (120, 3, 9), (geometry.step_count(GRAND), 9), (9,), (2, 9)]
    inputs = [(torch.randn(shape, generator=random) / 3).requires_grad_() for shape in shapes]
    origins = torch.tensor([[0, 119], [40, 40], [67, 11]])
    pairs = PairInputs(origins, geometry.step_indices(GRAND), geometry.squares_between(GRAND), *inputs)
    torch.testing.assert_close(
        with_gradients(lambda: score_pairs(pairs), inputs),
        with_gradients(lambda: score_pairs_in_torch(pairs), inputs),
        rtol=1e-3,
        atol=1e-3,
    )
