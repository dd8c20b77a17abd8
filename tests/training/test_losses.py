"""Each loss against a value worked by hand. Logits are the logarithms of small whole weights."""

from math import log

import pytest
import torch

from daydream.training.objectives.board_losses import (
    LegalOptions,
    count_loss,
    imitation_loss,
    legal_mass_loss,
    legal_set_loss,
    occupant_loss,
    square_set_loss,
)

LOGITS = torch.tensor([[1.0, 3, 4], [2, 1, 1]]).log()
IS_LEGAL = torch.tensor([[1.0, 1, 0], [0, 0, 1]])
LEGAL = LegalOptions(torch.tensor([[1, 0], [0, 2]]), torch.tensor([[True, True], [False, True]]))


def test_imitation_counts_corpus_moves_alone():
    played = torch.tensor([1, 2])
    assert imitation_loss(LOGITS, played, torch.tensor([1.0, 0]), None) == pytest.approx(log(8 / 3))
    both = imitation_loss(LOGITS, played, torch.tensor([1.0, 1]), None)
    assert both == pytest.approx((log(8 / 3) + log(4)) / 2)
    assert imitation_loss(LOGITS, played, torch.tensor([0.0, 0]), None) == 0


def test_imitation_among_legal_moves_ignores_the_others():
    loss = imitation_loss(LOGITS, torch.tensor([1, 2]), torch.ones(2), among=LEGAL)
    assert loss == pytest.approx((log(4 / 3) + log(1)) / 2)


def test_a_set_is_judged_option_by_option():
    # A weight w says "in the set" with probability w / (1 + w).
    first = 1 / 2 * 3 / 4 * 1 / 5
    second = 1 / 3 * 1 / 2 * 1 / 2
    assert square_set_loss(LOGITS, IS_LEGAL) == pytest.approx(-(log(first) + log(second)) / 2)
    assert legal_set_loss(LOGITS, LEGAL) == pytest.approx(-(log(first) + log(second)) / 2)


def test_legal_mass_is_the_probability_of_all_legal_options():
    assert legal_mass_loss(LOGITS, LEGAL) == pytest.approx((log(8 / 4) + log(4 / 1)) / 2)


def test_occupants_are_summed_over_squares():
    logits = LOGITS.T.expand(2, -1, -1)  # two positions of two squares, with three contents
    loss = occupant_loss(logits, torch.tensor([[2, 0], [0, 1]]))
    assert loss == pytest.approx((log(8 / 4) + log(4 / 2) + log(8 / 1) + log(4 / 1)) / 2)


def test_the_counts_are_of_the_movers_own_pieces():
    boards = torch.tensor([[1, 2, 3], [1, 2, 4]])  # White's pawn, Black's pawn, and a knight
    is_counted = torch.tensor(
        [[[1, 0], [0, 1], [0, 0]], [[0, 0], [0, 0], [1, 1]]]
    )  # [types, squares, positions]
    logits = log(3) * (2 * is_counted - 1)
    assert count_loss(logits, boards, side=torch.tensor([0, 1])) == pytest.approx(6 * log(4 / 3))
