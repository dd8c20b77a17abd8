"""A set-up position in a board model's memory."""

import numpy as np
import pytest

import daydream
from daydream.game.games import new_game
from daydream.game.players import random_move
from daydream.model.folders import PRETRAINED_NAMES
from daydream.model.sampling import PLAIN, Sampling

pytestmark = pytest.mark.slow

CASTLING = "r3k2r/pppq1ppp/2npbn2/2b1p3/2B1P3/2NPBN2/PPPQ1PPP/R3K2R"


def believed(dreamer, state):
    [board] = state.believe([0], Sampling(), [np.random.default_rng(0)]).boards
    return dreamer.rules.grid.placement(board)


@pytest.mark.parametrize("name", [name for name in PRETRAINED_NAMES if "gpt" not in name])
def test_it_holds_the_position_and_plays_on_from_it_for_either_side(name):
    dreamer = daydream.load(name)
    random = np.random.default_rng(1)
    legal = {True: [], False: []}
    for plies in range(6, 30):
        game = new_game(dreamer.rules)
        while game.legal and len(game.moves) < plies:
            game.push(random_move(game, random))
        game = new_game(dreamer.rules, fen=(fen := " ".join(game.fen.split()[:3])))
        while game.legal and len(game.moves) < 4:
            state = dreamer.decode_state_from(fen, game.moves)
            if not game.moves:
                assert believed(dreamer, state) == fen.split()[0]
            legal[game.white_to_move].append(state.score([0], [game.legal], PLAIN)[0].sum())
            game.push(random_move(game, random))
    assert min(map(np.mean, legal.values())) > 0.97


@pytest.mark.parametrize(
    ("side", "moves", "rights"), [("w", ["e1g1", "e1c1"], "KQ"), ("b", ["e8g8", "e8c8"], "kq")]
)
def test_castling_follows_the_rights(side, moves, rights):
    def with_rights(kept):
        field = "".join(right for right in "KQkq" if right in kept or right not in rights)
        state = daydream.load("regular").decode_state_from(f"{CASTLING} {side} {field} - 0 9")
        return state.score([0], [moves], PLAIN)[0]

    # How much the model likes to castle here is a matter of taste: the shipped one gives 2% to 7%.
    assert min(with_rights(rights)) > 0.01
    assert max(with_rights("")) < 0.0001
    for lost, kept in ((0, 1), (1, 0)):
        one = with_rights(rights[kept])
        assert one[lost] < 0.0001 < 0.01 < one[kept]


@pytest.mark.parametrize("side", "wb")
def test_reading_on_at_once_or_ply_by_ply_is_the_same(built, side):
    """The tiny model has attention after its recurrence."""
    dreamer = daydream.load(built("micro"))
    fen = f"r3k/p3p/5/P3P/R3K {side} - - 0 1"
    game = new_game(dreamer.rules, fen=fen)
    state = dreamer.decode_state_from(fen)
    for _ in range(5):
        game.push(game.legal[0])
        state.advance([0], game.moves[-1:])
    found = [
        each.score([0], [game.legal], PLAIN)[0]
        for each in (state, dreamer.decode_state_from(fen, game.moves))
    ]
    np.testing.assert_allclose(*found, rtol=1e-3)
