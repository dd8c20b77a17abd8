import json
import math
from types import SimpleNamespace

import chess
import pytest

from daydream import DaydreamError
from daydream.balance.game_stats import can_compare, replay_games, replay_in_python
from daydream.balance.ladder import write_balance_shard
from daydream.balance.shards import read_shards, write_shard
from daydream.balance.summary import summarise_budget, write_balance
from daydream.game.games import new_game
from daydream.game.movegen.endings import ENDING_NAMES
from daydream.game.players import outcome_or_ply_cap
from daydream.pipeline.plans import balance as plans
from daydream.pipeline.request import BuildRequest
from daydream.settings import BalanceSettings
from daydream.settings.loading import load_config

pytestmark = pytest.mark.slow

STUDY = [
    "classical",
    "no-castling",
    "no-castling-10",
    "pawn-one-square",
    "stalemate-win",
    "torpedo",
    "semi-torpedo",
    "pawn-back",
    "pawn-sideways",
    "self-capture",
]


@pytest.fixture
def play(rules_of, tmp_path):
    cheap = {"nodes": 100, "ladder": [], "player": "alphabeta"}

    def play(name, games, **settings):
        write_balance_shard(
            rules_of(name), tmp_path / "shard.parquet", games, BalanceSettings(**cheap | settings)
        )
        return read_shards([tmp_path / "shard.parquet"])

    return play


@pytest.mark.parametrize("player", ["alphabeta", "engine"])
def test_games_depend_on_the_seed_and_not_on_the_shards(play, player):
    whole = play("gardner", range(6), player=player)
    assert play("gardner", range(3, 6), player=player) == whole[3:]
    assert len({tuple(row.moves) for row in whole}) > 3
    assert all(row.kind == player and row.depth >= 1 for row in whole)


def test_the_compiled_game_loop_ends_games_as_the_plain_one_does(play, rules_of):
    endings = set()
    for name in ("gardner", "stalemate-win", "pawn-back"):
        for row in play(name, range(30), max_plies=200):
            game = new_game(rules_of(name))
            for move in row.moves:
                assert game.outcome() is None
                game.push(move)
            assert (row.ending, row.result) == outcome_or_ply_cap(game, 200)
            endings.add(row.ending)
    assert endings == {*ENDING_NAMES.values(), "ply_cap"}


def test_rule_sets_that_begin_alike_still_get_independent_games(play):
    chess_games, others = (play(name, range(4), max_plies=8) for name in ("chess", "stalemate-win"))
    assert [row.moves for row in chess_games] != [row.moves for row in others]


def test_the_entropy_of_a_shortlist_that_holds_every_move_is_the_log_of_their_number(play):
    assert play("chess", range(1), max_plies=2, opening_margin=9999)[0].opening_entropy == pytest.approx(
        math.log(400)
    )


def test_the_figures_match_a_count_by_python_chess(play, rules_of):
    games = play("chess", range(12), max_plies=120)
    found = summarise_budget(rules_of("chess"), rules_of("pawn-one-square"), games + games[:3]).to_dict()
    results = []
    choices = []
    double_steps = []
    for row in games:
        board = chess.Board()
        double_steps.append(0)
        for move in map(chess.Move.from_uci, row.moves):
            choices.append(board.legal_moves.count())
            is_pawn = board.piece_type_at(move.from_square) == chess.PAWN
            double_steps[-1] += is_pawn and abs(move.to_square - move.from_square) == 16
            board.push(move)
        results.append("1/2-1/2" if board.is_repetition(3) or board.is_fifty_moves() else board.result())
    counts = [found[name] for name in ("white_wins", "draws", "black_wins", "capped")]
    assert counts == [results.count(result) for result in ("1-0", "1/2-1/2", "0-1", "*")]
    assert 0 < found["capped"] == found["endings"]["ply_cap"] < 12
    assert (found["games"], found["distinct_games"]) == (15, 12)
    assert found["draw_rate"]["mean"] == pytest.approx((found["draws"] + 1) / (12 - found["capped"] + 3))
    assert found["branching_factor"] == pytest.approx(sum(choices) / len(choices))
    assert found["plies"]["mean"] == pytest.approx(len(choices) / 12)
    assert found["special_move"] == pytest.approx(
        {
            "share_of_games": sum(map(bool, double_steps)) / 12,
            "share_of_moves": sum(double_steps) / len(choices),
        }
    )


@pytest.mark.parametrize(("name", "baseline"), [("pawn-sideways", "chess"), ("chess", "no-castling")])
def test_the_compiled_replay_matches_the_plain_one(play, rules_of, name, baseline):
    games = [row.moves for row in play(name, range(6), max_plies=60)]
    rules = rules_of(name), rules_of(baseline)
    compiled, plain = (
        [(game.legal_moves, game.special_moves, game.material_leads.tolist()) for game in stats]
        for stats in (replay_games(*rules, games), (replay_in_python(*rules, moves) for moves in games))
    )
    assert compiled == plain
    assert any(special for _, special, _ in plain)


def test_a_game_that_only_the_engine_knows_gets_its_file_and_many_capped_games_a_warning(
    play, rules_of, tmp_path, caplog
):
    games = play("kingofthehill", range(2), max_plies=6, player="auto")
    shards = [tmp_path / "main-0-2.parquet"]
    out = tmp_path / "balance.json"
    write_shard(shards[0], games)
    write_balance("hill", rules_of("kingofthehill"), rules_of("gardner"), shards, out, BalanceSettings())
    found = json.loads(out.read_text())
    assert (found["player"]["kind"], found["capped"], found["draws"]) == ("engine", 2, 0)
    assert found["verdict"]["edge"] == "cannot_tell"
    assert found["engine"]["white_score"] == found["white_score"]
    assert found["special_move"] is found["piece_values"] is found["higher_budget"] is None
    assert "Raise balance.max_plies" in caplog.text


@pytest.mark.parametrize(("name", "player"), [("self-capture", "engine"), ("kingofthehill", "alphabeta")])
def test_a_player_that_does_not_know_the_rules_is_refused(play, name, player):
    with pytest.raises(DaydreamError, match=f"cannot play rule set .{name}"):
        play(name, range(1), player=player)


def test_the_page_builds_the_study_or_else_the_tiers_named_beside_it():
    def built(*targets):
        return [path.split("/")[1] for path in plans.results_to_build(BuildRequest(load_config(), targets))]

    assert built() == STUDY
    assert built("results/torpedo/balance.json") == ["torpedo", "classical"]


def test_the_engine_plays_the_eight_that_it_knows_and_the_baseline_gets_both_players():
    request = BuildRequest(load_config())
    players = {
        name: plans.run_settings(request, SimpleNamespace(tier=name, run="main"))["player"] for name in STUDY
    }
    assert [name for name in STUDY if players[name] != "engine"] == ["no-castling-10", "self-capture"]
    files = {name: " ".join(plans.all_shards(request, SimpleNamespace(tier=name))) for name in STUDY}
    assert [name for name in STUDY if "/alphabeta-" in files[name]] == ["classical"]
    assert not any(word in text for text in files.values() for word in ("model", "corpus", "alphazero"))


def test_shards_wait_for_each_other_only_for_a_precision():
    def planned(**balance):
        request = BuildRequest(load_config({"tiers": {"micro": {"balance": {"games": 2500, **balance}}}}))
        last = SimpleNamespace(tier="micro", run="main", start="2000")
        return plans.all_shards(request, last), plans.earlier_shards(request, last)

    shards, earlier = planned(precision=0.01)
    assert (len(shards), earlier) == (3, shards[:2])
    assert planned()[1] == []
    assert planned(player="alphabeta", engine_games=30)[0][-1] == "results/micro/balance/engine-0-30.parquet"


def test_the_quick_preset_gives_way_to_what_is_written():
    quick = BalanceSettings(preset="quick", book_nodes=7)
    assert quick.games < BalanceSettings().games
    assert quick.book_nodes == 7


@pytest.mark.parametrize(("name", "expected"), [("torpedo", True), ("shatranj", False), ("horde", False)])
def test_special_moves_are_counted_only_against_a_baseline_with_the_same_army(rules_of, name, expected):
    assert can_compare(rules_of(name), rules_of("chess")) == expected


def test_a_misspelled_baseline_is_refused_before_any_work():
    config = load_config({"tiers": {"torpedo": {"balance": {"baseline": "clasical"}}}})
    with pytest.raises(DaydreamError, match='Did you mean "classical"'):
        plans.baseline_rules(BuildRequest(config), SimpleNamespace(tier="torpedo"))
