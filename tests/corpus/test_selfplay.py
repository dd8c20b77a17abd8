import chess
import pandas as pd

from daydream.corpus.selfplay import distinct_openings, play_shard
from daydream.game.engine.uci import Engine
from daydream.game.players import EnginePlayer
from daydream.settings import SelfPlaySettings


def play_games(rules, path, games, seed=1):
    with Engine(rules.definition) as engine:
        play_shard(rules, EnginePlayer(engine, 2), path, games, SelfPlaySettings(max_plies=250), seed)
    return pd.read_parquet(path).assign(moves=lambda table: table.moves.map(tuple))


def test_games_depend_on_the_seed_and_not_on_the_shards(rules_of, tmp_path):
    rules = rules_of("gardner")
    path = tmp_path / "shard.parquet"
    one_shard = play_games(rules, path, range(12))
    two_shards = [play_games(rules, path, range(5)), play_games(rules, path, range(5, 12))]
    assert pd.concat(two_shards, ignore_index=True).equals(one_shard)
    other_seed = play_games(rules, path, range(12), seed=2)
    assert not set(other_seed.moves) & set(one_shard.moves)


def test_games_end_as_python_chess_says(rules_of, tmp_path):
    games = play_games(rules_of("chess"), tmp_path / "shard.parquet", range(12))
    for row in games.itertuples():
        board = chess.Board()
        for move in row.moves:
            assert not (board.is_game_over() or board.is_repetition(3) or board.is_fifty_moves())
            board.push_uci(move)
        assert row.result == ("*" if row.termination == "ply_cap" else board.result(claim_draw=True))
    assert "checkmate" in set(games.termination)


def test_openings_are_distinct_and_run_out_where_the_board_has_no_more(rules_of):
    found = [tuple(game.moves) for _, game in distinct_openings(rules_of("gardner"), plies=2, seed=1)]
    assert len(found) == len(set(found)) == 53  # Gardner's minichess has 53 sequences of two plies.
