import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from daydream.model.board.slot_probe import fit_slot_probe


def test_it_reaches_the_loss_that_scipy_finds():
    random = np.random.default_rng(0)
    occupants = random.integers(3, size=3000)
    slots = 5 + random.normal(size=(3, 4))[occupants] + random.normal(size=(3000, 4))

    def loss(flat):
        weight = flat.reshape(5, 3)
        return -log_softmax(slots @ weight[:4] + weight[4], 1)[np.arange(3000), occupants].mean()

    weight, bias = fit_slot_probe(torch.tensor(slots).float(), torch.tensor(occupants), 3)
    assert loss(np.vstack([weight, bias])) == pytest.approx(minimize(loss, np.zeros(15)).fun, rel=0.01)


def test_it_reads_a_rare_occupant_that_lies_close_to_a_common_one_and_never_an_absent_one():
    random = torch.Generator().manual_seed(0)
    occupants = torch.tensor([0] * 30_000 + [1] * 20_000 + [2] * 5)
    centres = torch.tensor([[0.0, 0], [1, 0], [1.1, 0]])
    slots = centres[occupants] + 0.004 * torch.randn(len(occupants), 2, generator=random)
    weight, bias = fit_slot_probe(slots, occupants, 4)
    assert (slots @ weight + bias).argmax(1).tolist() == occupants.tolist()
