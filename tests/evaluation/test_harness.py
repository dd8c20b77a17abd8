import json
import os
import signal

import chess.pgn
import numpy as np
import pandas as pd
import pytest

import daydream
from daydream.evaluation import harness
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import run_harness
from daydream.game.games import new_game
from daydream.game.players import EnginePlayer
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sampling
from daydream.results.statistics import rate_with_interval
from daydream.settings import EngineSettings, GateSettings, HarnessSettings
from daydream.util.seeds import stream

SHORT = HarnessSettings(games=4, max_plies=12, opponent_depth=2)


def play(folder, threads=1, purpose="gate", **changes):
    return harness.play_games(
        daydream.load(folder), SHORT.model_copy(update=changes), EngineSettings(), threads, purpose
    )


def moves(played):
    return [game.moves for game in played]


@pytest.mark.parametrize("name", ["micro", "regular", "grand", "micro-reference"])
@pytest.mark.slow
def test_the_records_tell_the_protocol(built, rules_of, tiny, name):
    games, attempts = (pd.read_parquet(built(name) / f"{table}.parquet") for table in ("games", "attempts"))
    assert games.dreamer_white.tolist() == [number % 2 == 0 for number in games.game]
    for row in games.itertuples():
        game = new_game(rules_of(tiny.tier(name).rules))
        for ply, move in enumerate(row.moves):
            turn = attempts[(attempts.game == row.game) & (attempts.ply == ply)]
            assert len(turn) > 0 if game.white_to_move == row.dreamer_white else turn.empty
            assert turn.attempt.tolist() == list(range(1, len(turn) + 1))
            assert (
                turn.legal.tolist()
                == [attempt in game.legal for attempt in turn.move]
                == turn.reason.isna().tolist()
            )
            if ply in row.forced_plies:
                assert turn.legal.tolist() == [False] * 20
            elif len(turn):
                assert turn[turn.legal].move.tolist() == [move] == turn.move.tolist()[-1:]
            game.push(move)
        assert (row.ending, row.result) == (game.outcome() or ("ply_cap", "*"))
    gate = json.loads((built(name) / "gate.json").read_text())
    firsts = attempts[attempts.attempt == 1]
    assert gate["legal_move_rate"]["rate"] == firsts.legal.mean()
    assert sum(band["legal"] for band in gate["by_ply"]) == firsts.legal.sum()
    assert gate["forced_moves"] == games.forced_plies.map(len).sum()


def test_the_pgn_holds_the_same_games_and_near_misses(built):
    games, attempts = (
        pd.read_parquet(built("regular") / f"{table}.parquet") for table in ("games", "attempts")
    )
    with (built("regular") / "games.pgn").open() as file:
        for row in games.itertuples():
            nodes = list(chess.pgn.read_game(file).mainline())
            assert [node.move.uci() for node in nodes] == list(row.moves)
            misses = attempts[(attempts.game == row.game) & ~attempts.legal]
            assert all(miss.move in " ".join(nodes[miss.ply].comments) for miss in misses.itertuples())
    assert not attempts.legal.all()


@pytest.mark.parametrize("name", ["micro", "grand"])
@pytest.mark.slow
def test_batched_play_from_saved_state_samples_as_a_full_prefix_does(built, name):
    """The same random numbers give the same attempts and probabilities, so the distributions are one."""
    dreamer = daydream.load(built(name))
    turns = 0
    for game in play(built(name), games=6, max_plies=40, opponent_skill=0, opponent_depth=1):
        random = stream(SHORT.seed, "gate dreamer", game.number)
        for turn in game.turns:
            prefix = game.moves[: turn.ply]
            tried = [attempt.move for attempt in turn.attempts]
            plain = dreamer.decode_state(prefix).sample(
                [0], random.random((1, 20, UNIFORMS_PER_ATTEMPT)), Sampling()
            )[0]
            assert [draw.move for draw in plain[: len(tried)]] == tried
            assert dreamer.probabilities(prefix, tried, 0.9) == pytest.approx(
                [a.probability for a in turn.attempts], rel=1e-2
            )
            if turn.forced:
                random.integers(len(new_game(dreamer.rules).extend(prefix).legal))
            turns += 1
    assert turns > 20


def test_games_depend_on_the_seed_and_purpose_alone(built):
    first = moves(play(built("micro")))
    assert moves(play(built("micro"), threads=2, games=6))[:4] == first
    assert moves(play(built("micro"), seed=2)) != first != moves(play(built("micro"), purpose="sweep"))


@pytest.mark.parametrize(("deaths", "clean"), [(1, 4), (99, 2)])
@pytest.mark.slow
def test_a_game_whose_engine_dies_is_replayed_once_and_then_is_not_clean(
    built, monkeypatch, tmp_path, deaths, clean
):
    unbroken = moves(play(built("micro")))
    choose = EnginePlayer.choose
    left = [deaths]

    def die_as_white(player, game, random):
        if len(game.moves) == 2 and left[0]:
            left[0] -= 1
            os.kill(player.engine._process.pid, signal.SIGKILL)
        return choose(player, game, random)

    monkeypatch.setattr(EnginePlayer, "choose", die_as_white)
    records = [tmp_path / name for name in ("games.parquet", "attempts.parquet", "harness.json")]
    outputs = [*records[:2], tmp_path / "games.pgn", records[2]]
    run_harness(built("micro") / "model", *outputs, SHORT, EngineSettings(), threads=1)
    verdict = write_gate("micro", *records, tmp_path / "gate.json", GateSettings(legal_move_rate=0))
    gate = json.loads((tmp_path / "gate.json").read_text())
    games = pd.read_parquet(records[0])
    assert (gate["clean_completion"]["clean"], gate["passed"], "FAILED" in verdict) == (
        clean,
        clean == 4,
        clean < 4,
    )
    assert ["died" in fault["cause"] for fault in gate["faults"]] == [True] * (4 - clean)
    assert all(list(row.moves) == unbroken[row.game] for row in games[games.fault.isna()].itertuples())


def test_the_interval_resamples_whole_games():
    """Half of 100 games are all legal and half all illegal: 100 coins, not 5,000."""
    rate = rate_with_interval([50, 0] * 50, [50] * 100)
    assert rate.interval == pytest.approx([0.402, 0.598], abs=0.012)


def test_heldout_figures_match_a_plain_count(built):
    dreamer = daydream.load(built("regular"))
    corpus = pd.read_parquet(built("regular") / "corpus.parquet")
    rows = []
    for game in corpus[corpus.split == "validation"].moves:
        board = chess.Board()
        for ply, move in enumerate(game):
            legal = [option.uci() for option in board.legal_moves]
            chances = pd.Series(dreamer.probabilities(game[:ply], legal), legal)
            mass = sum(dreamer.probabilities(game[:ply], legal, temperature=0.9))
            rows.append(
                {
                    "ply": ply,
                    "match": chances.idxmax() == move,
                    "uniform": 1 / len(legal),
                    "p": chances[move],
                    "mass": mass,
                }
            )
            board.push_uci(move)
    table = pd.DataFrame(rows)
    heldout = json.loads((built("regular") / "heldout.json").read_text())
    chosen = table[table.ply >= 6]
    assert heldout["move_match"] == pytest.approx(
        {"model": chosen.match.mean(), "uniform": chosen.uniform.mean()}
    )
    assert heldout["loss"]["model"] == pytest.approx(-np.log(chosen.p).mean(), rel=1e-3)
    assert heldout["legal_rate"]["sampled"] == pytest.approx(table.mass.mean(), abs=0.08)
    assert [band["positions"] for band in heldout["by_ply"]] == table.groupby(table.ply // 20).size().tolist()
