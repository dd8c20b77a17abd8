import pytest
import torch

import daydream
from daydream.probes.gates import measure_gates

GAMES = [["e2e4", "e7e5", "g1f3"], ["d2d4"]]


@torch.no_grad()
def test_the_gates_are_read_at_each_moves_own_squares():
    dreamer = daydream.load("regular").untrained(0)
    # These are added to the query, the erase and the write, at the origin and at the target.
    dreamer.network.blocks[1].mixer.shared_gates.copy_(torch.tensor([[9, 0], [9, -9], [-9, 9]]))
    gates = measure_gates(dreamer, GAMES)
    assert dict(gates["layer.2"].origin) == pytest.approx({"query": 1, "erase": 1, "write": 0}, abs=1e-3)
    assert dict(gates["layer.2"].target) == pytest.approx({"query": 0, "erase": 0, "write": 1}, abs=1e-3)
    assert gates["layer.1"].origin.query < 0.05


def test_a_gpt_has_no_gates():
    assert measure_gates(daydream.load("regular-gpt"), GAMES) == {}
