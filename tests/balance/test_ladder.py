"""The engine's book, the ladder of budgets, when play stops, and the verdict."""

import json
from collections import Counter
from itertools import count

import numpy as np
import pyffish
import pytest
from scipy.stats import spearmanr

from daydream import DaydreamError
from daydream.balance.book import write_book
from daydream.balance.ladder import GAMES_PER_ROUND, is_precise_enough, write_balance_shard
from daydream.balance.published import PUBLISHED_RESULTS, agreement_with_paper
from daydream.balance.shards import VALUE_FOR_WHITE, read_shards, tally_results
from daydream.balance.summary import write_balance
from daydream.game.engine.uci import Engine
from daydream.results import outcomes
from daydream.results.balance import OpeningBook
from daydream.results.outcomes import (
    LadderRung,
    ResultTally,
    estimate_results,
    estimate_score_and_draw_rate,
    judge_balance,
)
from daydream.settings import BalanceSettings, EngineSettings


def games_in(shard):
    return read_shards([shard])


@pytest.fixture
def play(tmp_path):
    def play(rules, games, given=None, **settings):
        out = tmp_path / f"main-{games.start}-{games.stop}.parquet"
        write_balance_shard(rules, out, games, BalanceSettings(**{"nodes": 20, **settings}), **given or {})
        return out

    return play


def figures(wins, draws, losses, capped=0, games=None, nodes=1):
    results = estimate_results(
        ResultTally(wins, draws, losses), capped, games or wins + draws + losses + capped
    )
    return LadderRung(nodes=nodes, median_depth=None, **dict(results))


def test_games_follow_the_book_climb_the_ladder_and_do_not_depend_on_threads(play, rules_of, tmp_path):
    rules = rules_of("chess")
    path = tmp_path / "book.json"
    write_book(rules, path, book_positions=6, book_nodes=2000, opening_margin=60)
    book = OpeningBook.read(path).shortlists
    assert len(book) == 6
    games = games_in(play(rules, range(12), {"book": path}, ladder=[4, 2], max_plies=14))
    assert Counter(row.nodes for row in games) == {20: 12, 40: 6, 80: 3}
    for row in games:
        lines = [" ".join(row.moves[:ply]) for ply in range(14)]
        assert all(move in book[line] for line, move in zip(lines, row.moves, strict=True) if line in book)
        assert row.opening_entropy == pytest.approx(sum(np.log(len(book.get(line, "1"))) for line in lines))
    assert len({row.moves[0] for row in games}) > 1
    assert (
        games_in(play(rules, range(12), {"book": path, "threads": 2}, ladder=[2, 4], max_plies=14)) == games
    )


@pytest.mark.slow
def test_play_stops_at_the_first_round_that_is_precise_enough_whatever_the_shards(play, rules_of):
    rules = rules_of("gardner")
    settings = {"player": "alphabeta", "ladder": [], "precision": 0.06}
    whole = games_in(play(rules, range(1000), **settings))
    assert 100 < len(whole) < 1000
    assert is_precise_enough(tally_results(whole), 0.06)
    assert not is_precise_enough(tally_results(whole[:-GAMES_PER_ROUND]), 0.06)
    shards = []
    for games in (range(100), range(100, 1000), range(1000, 2000)):
        shards.append(play(rules, games, {"earlier": list(shards)}, **settings))
    assert [games_in(shard) for shard in shards] == [whole[:100], whole[100:], []]


def test_a_fair_game_is_given_an_edge_one_time_in_twenty(monkeypatch):
    monkeypatch.setattr(outcomes, "POSTERIOR_SAMPLES", 1000)
    random = np.random.default_rng(1)
    edges = Counter()
    for _ in range(400):
        counts = random.multinomial(GAMES_PER_ROUND, [0.4, 0.2, 0.4])
        while not is_precise_enough(ResultTally(*counts), 0.05):
            counts += random.multinomial(GAMES_PER_ROUND, [0.4, 0.2, 0.4])
        found = figures(*counts.tolist())
        edges[judge_balance(found, [found]).edge] += 1
    assert 8 <= edges["white"] + edges["black"] <= 32
    assert edges["neither"] == 0


@pytest.mark.parametrize(
    ("found", "precision", "edge", "words"),
    [
        (figures(560, 0, 440), None, "white", "56.0%"),
        (figures(440, 0, 560), 0.01, "black", "cap on games came before the ±1 points"),
        (figures(520, 0, 480), None, "cannot_tell", "raise balance.games"),
        (figures(500, 0, 500), 0.04, "cannot_tell", "lower balance.precision"),
        (figures(100, 3000, 100), None, "neither", "3,000 drawn"),
        (figures(700, 0, 100, capped=200), None, "cannot_tell", "20% of the games were stopped"),
        (figures(2, 0, 1, games=500), None, "cannot_tell", "repeats"),
    ],
)
def test_the_verdict_says_no_more_than_the_games_do(found, precision, edge, words):
    verdict = judge_balance(found, [found], precision)
    assert verdict.edge == edge
    assert words in verdict.text


def test_the_verdict_tells_when_strength_changes_the_score():
    def text(*strong):
        ladder = [figures(500, 0, 500, nodes=10), figures(*strong, nodes=100)]
        return judge_balance(figures(500, 0, 500), ladder).text

    assert "Stronger play favours Black" in text(25, 0, 75)
    assert "Stronger" not in text(45, 0, 55)


@pytest.mark.parametrize(
    ("fen", "headline"),
    [
        ("rnbqk/ppppp/5/PPPPP/RNB1K w - - 0 1", "Black has the edge"),
        ("4k/5/3K1/5/R4 w - - 0 1", "White wins by force"),
    ],
)
@pytest.mark.slow
def test_a_planted_handicap_reaches_the_verdict(play, invent, tmp_path, fen, headline):
    rules = invent("gardner", startFen=fen)
    out = tmp_path / "balance.json"
    write_balance("odds", rules, None, [play(rules, range(30), nodes=60)], out, BalanceSettings())
    found = json.loads(out.read_text())
    assert found["verdict"]["headline"] == headline
    assert [rung["games"] for rung in found["ladder"]] == [30, 10, 3]
    assert (found["overall"]["games"], found["games"], found["higher_budget"]["games"]) == (43, 30, 3)


@pytest.mark.parametrize("name", ["armageddon", "shatranj", "makruk"])
def test_games_end_when_and_as_the_engines_library_says(play, invent, rules_of, name):
    # From its usual start, makruk takes hundreds of plies to reach the endings in which moves are counted.
    rules = (
        invent(name, startFen="4k3/8/8/3n4/8/8/1S6/R2K4 w - - 0 1") if name == "makruk" else rules_of(name)
    )
    for row in games_in(play(rules, range(2), ladder=[], nodes=10, max_plies=2000)):
        game = name, rules.start_fen, row.moves
        if pyffish.legal_moves(*game):
            ended, value = pyffish.is_optional_game_end(*game)
            if not ended:
                assert all(pyffish.has_insufficient_material(*game))
                value = 0
        else:
            value = pyffish.game_result(*game)
        assert VALUE_FOR_WHITE[row.result] == np.sign(value) * (-1) ** len(row.moves)
        assert not pyffish.is_optional_game_end(name, rules.start_fen, row.moves[:-1])[0]


@pytest.mark.parametrize(("options", "drawn"), [({}, True), ({"nFoldValue": "loss"}, False)])
@pytest.mark.slow
def test_a_repetition_is_a_draw_only_where_the_rules_say_so(play, invent, options, drawn):
    # Each king has two squares, so the game must repeat.
    rules = invent("gardner", startFen="k1*2/***2/4*/**1*p/K1*1P w - - 0 1", **options)
    (row,) = games_in(play(rules, range(1)))
    assert (row.ending, row.result == "1/2-1/2") == ("repetition", drawn)


def test_an_engine_that_dies_once_changes_no_game(play, rules_of, monkeypatch):
    expected = games_in(play(rules_of("gardner"), range(2)))
    search = Engine.search_nodes
    calls = count()

    def mortal(engine, *arguments):
        if next(calls) == 5:
            engine._process.kill()
        return search(engine, *arguments)

    monkeypatch.setattr(Engine, "search_nodes", mortal)
    assert games_in(play(rules_of("gardner"), range(2))) == expected


def test_the_book_and_the_games_use_the_engine_that_is_named(play, rules_of, tmp_path):
    missing = EngineSettings(path=str(tmp_path / "no-engine"))
    with pytest.raises(DaydreamError, match="no-engine"):
        write_book(rules_of("chess"), tmp_path / "book.json", 1, 1, 0, missing)
    with pytest.raises(DaydreamError, match="no-engine"):
        play(rules_of("chess"), range(1), {"engine": missing})


def test_agreement_with_the_paper_is_spearmans_and_is_unsure_of_few_games():
    ours = {
        name: ResultTally(40, 5 + 3 * place % 10, 40 + place) for place, name in enumerate(PUBLISHED_RESULTS)
    }
    draws = [
        [estimate_score_and_draw_rate(tally)[1].mean for tally in study.values()]
        for study in (ours, PUBLISHED_RESULTS)
    ]
    found = agreement_with_paper(ours).by_draw_rate
    assert found.correlation == pytest.approx(spearmanr(*draws).statistic)
    assert found.interval[1] - found.interval[0] > 0.5
    assert agreement_with_paper(PUBLISHED_RESULTS).by_draw_rate.interval[0] > 0.85
    assert agreement_with_paper({"chess": PUBLISHED_RESULTS["chess"]}) is None
