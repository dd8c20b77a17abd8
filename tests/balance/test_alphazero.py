import json

import chess
import numpy as np
import pytest
import torch

from daydream import DaydreamError
from daydream.balance.alphazero import game_shards, strength, training
from daydream.balance.alphazero.encoding import build_encoding
from daydream.balance.alphazero.experience import play_training_games
from daydream.balance.alphazero.network import build_network, read_network
from daydream.balance.alphazero.search import TreeSearch
from daydream.balance.alphazero.tree import DISCOUNT, EXPLORATION
from daydream.balance.shards import read_shards
from daydream.balance.summary import summarise_budget
from daydream.game.games import GeneratorGame
from daydream.game.players import random_move
from daydream.game.search.player import AlphaBetaPlayer
from daydream.settings import AlphaZeroSettings, BalanceSettings, SelfPlaySettings
from daydream.tracking.local_runs import read_local_runs
from daydream.util.parquet import read_rows
from daydream.util.seeds import stream

pytestmark = pytest.mark.slow

TINY = AlphaZeroSettings(
    blocks=1, channels=8, iterations=3, games=6, simulations=4, max_plies=20, steps=8, batch=32, window=200
)
RULES = "gardner-self-capture"


def search_with_fake_network(rules, scale=1.0):
    """A stand-in for the network, whose answers depend on the pieces alone."""
    encoding = build_encoding(rules)
    squares = rules.grid.squares
    pieces = 2 * len(rules.pieces)
    weights = scale * np.random.default_rng(0).normal(
        0, 0.2, (squares * pieces, squares * encoding.policy_plane_count + 1)
    )

    def judge(planes):
        answers = np.array(
            [weights[board[:, :pieces].ravel() > 0].sum(axis=0) for board in planes], np.float32
        )
        return answers[:, 1:].copy(), np.tanh(answers[:, 0])

    return TreeSearch(rules, judge)


def random_game(rules, plies, seed):
    game = GeneratorGame(rules)
    random = stream(seed, "test")
    while len(game.moves) < plies and not game.outcome():
        game.push(random_move(game, random))
    return random_game(rules, plies, seed + 1000) if game.outcome() else game


def plain_puct(search, game, simulations):
    """PUCT as it is written down, one game at a time, with the game loop's own endings."""

    def visit(node, moves):
        if not node:
            reached = GeneratorGame(game.rules).extend(moves)
            if outcome := reached.outcome():
                node.update(value=-float(outcome.ending == "checkmate"), prior={})
            else:
                root = search.search([reached], 0)[0]
                node.update(value=root.value, prior=dict(zip(root.moves, root.priors, strict=True)))
            node.update(n=0, w=0.0, children={})
        value = node["value"]
        if node["n"] and node["prior"]:

            def urgency(move):
                bonus = EXPLORATION * node["prior"][move] * node["n"] ** 0.5
                child = node["children"].get(move)
                if not child:
                    return node["w"] / node["n"] - 0.1 + bonus
                won = not child["prior"] and child["value"] < 0
                return np.inf if won else -child["w"] / child["n"] + bonus / (1 + child["n"])

            move = max(node["prior"], key=urgency)
            value = -DISCOUNT * visit(node["children"].setdefault(move, {}), [*moves, move])
        node["n"], node["w"] = node["n"] + 1, node["w"] + value
        return value

    root = {}
    for _ in range(simulations + 1):
        visit(root, game.moves)
    return [root["children"].get(move, {"n": 0})["n"] for move in root["prior"]]


def test_the_batched_search_visits_what_a_plain_one_does(rules_of):
    rules = rules_of("gardner")
    search = search_with_fake_network(rules)
    positions = [random_game(rules, plies, plies) for plies in (0, 5, 12, 21, 30)]
    about_to_repeat = (["b1a3", "b5c3", "a3b1", "c3b5"] * 2)[:-1]
    positions.append(GeneratorGame(rules).extend(about_to_repeat))
    for game, root in zip(positions, search.search(positions, 50), strict=True):
        assert root.visits.tolist() == plain_puct(search, game, 50)


def test_the_search_knows_mate_and_stalemate(rules_of):
    def searched(name, fen):
        rules = rules_of(name)
        return search_with_fake_network(rules, scale=0).search([GeneratorGame(rules, fen)], 200)[0]

    assert searched("chess", "8/8/8/8/8/1k6/7r/K7 b - - 0 1").best_move() == "h2h1"
    cornered = "k7/P7/2K5/8/8/8/8/8 w - - 0 1"
    assert searched("stalemate-win", cornered).value > 0.8 > 0.1 > searched("chess", cornered).value


def test_root_noise_moves_a_quarter_of_the_prior_and_follows_the_seed(rules_of):
    search = search_with_fake_network(rules_of("gardner"))
    game = GeneratorGame(rules_of("gardner"))
    plain = search.search([game], 1)[0].priors
    first, again, other = (
        root.priors for root in search.search([game] * 3, 1, [stream(s, "") for s in (1, 1, 2)])
    )
    assert first.tolist() == again.tolist() != other.tolist()
    assert first.sum() == pytest.approx(1)
    assert (first >= 0.75 * plain - 1e-6).all()


@pytest.mark.parametrize(
    ("name", "fen"),
    [
        ("chess", "r3k2r/1P4P1/8/3pP3/3Q4/2N5/7P/R3K2R w KQk d6 3 9"),
        ("torpedo", "n3k3/1P6/2P5/8/8/8/8/4K3 w - - 0 1"),
    ],
)
def test_each_move_has_its_own_logit_and_black_sees_what_white_would(rules_of, name, fen):
    rules = rules_of(name)
    mirrored = chess.Board(fen).mirror().fen()
    white, black = search_with_fake_network(rules).search(
        [GeneratorGame(rules, side) for side in (fen, mirrored)], 0
    )
    assert len(set(white.actions)) == len(white.moves)
    flip = str.maketrans("12345678", "87654321")
    seen_by_black = {
        move.translate(flip): action for move, action in zip(black.moves, black.actions, strict=True)
    }
    assert seen_by_black == dict(zip(white.moves, white.actions, strict=True))
    colour = 2 * len(rules.pieces) + 1
    ply = 2 * len(rules.pieces) + 9
    assert np.flatnonzero((white.planes != black.planes).any(axis=0)).tolist() == [colour, ply]


def test_the_last_position_of_a_won_game_is_worth_a_win_and_the_one_before_a_loss(rules_of):
    rules = rules_of("gardner")
    settings = TINY.model_copy(update={"games": 1, "simulations": 40, "max_plies": 200})
    winners = set()
    for iteration in range(8):
        experience, [result] = play_training_games(
            rules, search_with_fake_network(rules, scale=0), settings, iteration
        )
        assert experience.shares.sum(dim=1).tolist() == pytest.approx([1] * len(experience.values))
        if result in ("1-0", "0-1"):
            winners.add(result)
            assert experience.values[-1] > 0.8 > -0.6 > experience.values[-2]
    assert winners == {"1-0", "0-1"}


def test_the_papers_nineteen_blocks_run_on_the_largest_board(rules_of):
    rules = rules_of("grand-12x10")
    network = build_network(rules, AlphaZeroSettings(blocks=19, channels=4))
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in network.body.modules()) == 1 + 2 * 19
    root = TreeSearch(rules, network.evaluate).search([GeneratorGame(rules)], 3)[0]
    assert (root.visits.sum(), len(set(root.actions))) == (3, len(root.moves))


def files_in(folder):
    return folder / "network.safetensors", folder / "training.json"


@pytest.fixture(scope="module")
def trained(rules_of, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results") / "tiny" / "alphazero"
    training.train_alphazero("tiny", rules_of(RULES), *files_in(folder), TINY)
    return folder


def test_training_fits_the_searchs_choices_and_the_results(rules_of):
    rules = rules_of(RULES)
    network = build_network(rules, TINY)
    memory = play_training_games(rules, search_with_fake_network(rules), TINY, 0)[0]
    optimizer = torch.optim.AdamW(network.parameters())
    longer = TINY.model_copy(update={"steps": 40})
    before, _, after = (
        training.train_on_buffer(network, optimizer, memory, s, 0) for s in (TINY, longer, TINY)
    )
    assert all(late < 0.7 * early for early, late in zip(before, after, strict=True))


def test_an_interrupted_run_resumes_to_the_same_weights(rules_of, trained, tmp_path, monkeypatch):
    played = []

    def interrupted(rules, search, settings, iteration):
        played.append(iteration)
        if played == [0, 1, 2]:
            raise KeyboardInterrupt
        return play_training_games(rules, search, settings, iteration)

    monkeypatch.setattr(training, "play_training_games", interrupted)
    with pytest.raises(KeyboardInterrupt):
        training.train_alphazero("tiny", rules_of(RULES), *files_in(tmp_path), TINY)
    assert not (tmp_path / "network.safetensors").exists()
    assert json.loads((tmp_path / "record.json").read_text())["status"] == "KILLED"
    training.train_alphazero("tiny", rules_of(RULES), *files_in(tmp_path), TINY)
    assert played == [0, 1, 2, 2]
    assert (tmp_path / "network.safetensors").read_bytes() == (trained / "network.safetensors").read_bytes()
    assert not list(tmp_path.glob("checkpoint*"))


def test_a_match_credits_the_side_that_won(rules_of):
    rules = rules_of("gardner")
    careless = strength.as_batch_player(random_move)
    careful = strength.as_batch_player(AlphaBetaPlayer(rules, 2000).choose)
    starts = [[], ["b1a3"], ["c2c3"]]
    assert strength.play_match(rules, careful, careless, "random", starts, seed=1).wins == 6
    assert strength.play_match(rules, careless, careful, "alpha-beta", starts, seed=1).losses == 6


def test_the_run_and_its_scores_reach_the_tracker(rules_of, trained, monkeypatch):
    monkeypatch.setattr(strength, "MAX_MATCH_PLIES", 30)
    strength.measure_strength(rules_of(RULES), *files_in(trained), trained / "strength.json", 2, 2)
    matches = json.loads((trained / "strength.json").read_text())["matches"]
    assert matches["depth_4"]["opponent"] == "Daydream alpha-beta, depth 4"
    (build,) = read_local_runs(trained.parents[1])
    assert build.metrics == {f"score_{name}": match["score"] for name, match in matches.items()}
    assert [row["step"] for row in build.history] == [1, 2, 3]


def test_it_plays_a_corpus_and_the_balance_games(rules_of, trained, tmp_path):
    rules = rules_of(RULES)
    weights = trained / "network.safetensors"
    out = tmp_path / "games.parquet"
    game_shards.write_alphazero_corpus_shard(
        rules, weights, out, range(4), SelfPlaySettings(max_plies=30), seed=1
    )
    assert len({tuple(row["moves"]) for row in read_rows(out) if "AlphaZero" in row["white"]}) == 4
    for row in read_rows(out):
        outcome = GeneratorGame(rules).extend(row["moves"]).outcome() or ("ply_cap", "*")
        assert outcome == (row["termination"], row["result"])
    game_shards.write_alphazero_balance_shard(
        rules, weights, out, range(4), BalanceSettings(nodes=4, ladder=[4], max_plies=30)
    )
    assert [row["nodes"] for row in read_rows(out)] == [4, 4, 4, 4, 16]
    idle = tmp_path / "idle.parquet"
    game_shards.write_alphazero_balance_shard(
        rules, weights, idle, range(4, 8), BalanceSettings(precision=0.45), [out]
    )
    assert read_rows(idle) == []
    found = summarise_budget(rules, rules_of("gardner"), read_shards([out])).to_dict()
    assert (found["player"]["kind"], found["opening_diversity"]["measure"]) == ("alphazero", "prior_entropy")
    assert found["special_move"]["share_of_moves"] > 0


def test_a_uniform_prior_over_two_plies_of_chess_has_the_entropy_of_400_lines(rules_of):
    rules = rules_of("chess")
    found = game_shards.estimate_prior_entropies(
        rules, search_with_fake_network(rules, scale=0), [stream(1, "test")], plies=2
    )
    assert found == pytest.approx([np.log(400)])


def test_what_it_cannot_play_is_refused(rules_of, trained, tmp_path):
    with pytest.raises(DaydreamError, match="needs the move generator"):
        training.train_alphazero("hill", rules_of("kingofthehill"), *files_in(tmp_path), TINY)
    with pytest.raises(DaydreamError, match="not trained on"):
        read_network(trained / "network.safetensors", rules_of("gardner"))
    (tmp_path / "cut").write_bytes((trained / "network.safetensors").read_bytes()[:500])
    with pytest.raises(DaydreamError, match="damaged"):
        read_network(tmp_path / "cut", rules_of(RULES))
